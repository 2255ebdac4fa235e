"""A run: its settings, the ID that they give, and all else that it records."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.store.store import Store
from evalstore.systems.calls import TrialResult
from evalstore.systems.snapshot import Tree
from evalstore.systems.watching.packages import Environment
from evalstore.systems.watching.reads import Reads
from evalstore_objects import Hash, ObjectStore, Table, TableReader, canonical, hash_of
from evalstore_objects.tables import combine_digests

Origin: TypeAlias = Literal["recorded", "imported", "amended"]

STEP_COLUMNS = ("events", "tool_calls")
NO_ROW = "the imported file has no row for this"
OUTPUT_COLUMNS = TrialResult.__struct_fields__
MAX_REPEATS = 10_000
# The `tool` of a log that an app wrote in production. No one has scored those answers, so it lacks nothing.
CHAT_LOG = "a chat log"
TRACES = "OpenTelemetry"
# The `tool` of a log that is the output of OpenAI's Batch API.
BATCH_TOOL = "OpenAI Batch"


class LogInfo(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a log says of its run."""

    tool: str
    # Tells it from the log's other runs.
    part: str | None = None
    model: str | None = None
    prompt: str | None = None
    params: dict[str, Any] = {}
    started: str | None = None
    finished: str | None = None
    # Why it is not all of its run.
    incomplete: list[str] = []
    lower_is_better: list[str] = []
    # Whether a case that lacks a score simply has no such check.
    scores_vary: bool = False
    # For each score that the tool did not give to every answer, how many lack it. Its mean leaves those out.
    skipped: dict[str, int] = {}
    # The tool's figures for the whole run that are not the mean of a score, such as BLEU.
    totals: dict[str, float] = {}
    # False where they are all the project's, so that it is scored on those.
    has_own_cases: bool = True
    # The identity of the plug-in that read it, if one did.
    plugin: str | None = None


class Settings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a run was made with. Its ID is derived from all of it but `reads`."""

    system: str
    origin: Origin
    inputs: Hash
    repeats: int
    definition: dict[str, Any] = {}
    prompt: Hash | None = None
    code: Hash | None = None
    # None where nothing was watched: a model, a service, or a run from before reads were recorded.
    reads: Reads | None = None
    started: str | None = None
    source: Hash | None = None
    parent: str | None = None
    edits: Hash | None = None
    log: LogInfo | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise ValueError(f"repeats must be from 1 to {MAX_REPEATS}")

    @property
    def model(self) -> str | None:
        return self.log.model if self.log else self.definition.get("model")

    def run_id(self) -> str:
        model = re.sub(r"[^a-z0-9]+", "-", (self.model or "").rpartition("/")[2].lower())[:40].strip("-")
        # Format 1 fixes what an ID covers: a reader that derives another one takes the run for a forgery.
        digest = hash_of("settings", canonical.encode(replace(self, reads=None)))
        return "-".join(filter(None, (self.system, model, digest[:12])))


class Git(Struct, frozen=True, omit_defaults=True):
    commit: str | None
    branch: str | None
    dirty: bool
    # The tracked files that differed from the commit, by their paths in the repository.
    edited: list[str] | None = None


class RunRecord(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    settings: Settings
    dataset: Hash
    outputs: Hash
    cases: int
    split: str
    # A try on chosen cases, which stands for no whole split.
    partial: bool = False
    trials: list[str] = []
    note: str | None = None
    # The run that this one amends, or took `reused` answers from.
    parent: Hash | None = None
    reused: int = 0
    # The log that it was imported from.
    source_files: Hash | None = None
    resolved_models: list[str] = []
    configuration: Hash | None = None
    environment: Hash | None = None
    git: Git | None = None
    # The commit that the system was taken from, where it was not the working copy.
    at: str | None = None
    evalstore: str | None = None
    timeout: float | None = None
    concurrency: int | None = None
    finished: str | None = None
    edited_while_running: list[str] = []
    # Its labels are filed under a trial's tool calls and retrievals too. In 0.1.0, the output alone counted.
    labels_cover_steps: bool = False


def has_steps(outputs: Table) -> bool:
    return not outputs.columns.keys().isdisjoint(STEP_COLUMNS)


class Edit(Struct, frozen=True, omit_defaults=True):
    id: str
    trial: int
    output: Any
    # The provider had refused. An amendment that 0.1.0 made keeps that refusal.
    clears_refusal: bool = False


class Edits(Struct, frozen=True):
    note: str
    edits: list[Edit]


def outputs_digest(outputs: Table) -> Hash:
    """Stands for a run's outputs in its ID. Explanations are left out, as a log's kept file is: they decide nothing."""
    return combine_digests({name: column.digest for name, column in outputs.columns.items() if name != "explanations"})


def configuration_hash(definition: dict[str, Any]) -> Hash:
    return hash_of("configuration", canonical.encode(definition))


class Run:
    """A stored run, whose parts are read when they are first needed."""

    def __init__(self, objects: ObjectStore, name: Hash) -> None:
        self.objects = objects
        self.hash = name
        self.record = objects.load(name, "run", RunRecord)
        self.id = self.record.id
        self.settings = self.record.settings
        self.repeats = self.settings.repeats

    @cached_property
    def outputs(self) -> TableReader:
        """A row for each trial of each case that was asked, in its dataset's order, and at least as many chunks."""
        return TableReader(self.objects, self.record.outputs)

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset(self.objects, self.record.dataset)

    @cached_property
    def prompt(self) -> Tree:
        return self._tree(self.settings.prompt)

    @cached_property
    def code(self) -> Tree:
        return self._tree(self.settings.code)

    @property
    def files(self) -> Tree:
        """The prompt, the code and the source together."""
        trees = self.prompt, self.code, self.source
        return Tree(
            {path: name for tree in trees for path, name in tree.files.items()},
            [path for tree in trees for path in tree.unstored],
        )

    @cached_property
    def source(self) -> Tree:
        return self._tree(self.record.source_files)

    def _tree(self, name: Hash | None) -> Tree:
        return self.objects.load(name, "tree", Tree) if name else Tree()

    @cached_property
    def environment(self) -> Environment | None:
        return (
            self.objects.load(self.record.environment, "environment", Environment) if self.record.environment else None
        )

    @cached_property
    def edits(self) -> Edits | None:
        return self.objects.load(self.settings.edits, "edits", Edits) if self.settings.edits else None

    @cached_property
    def parent(self) -> "Run | None":
        return Run(self.objects, self.record.parent) if self.record.parent else None

    def lineage(self) -> Iterator["Run"]:
        """This run, then each that it was made from."""
        run: Run | None = self
        while run:
            yield run
            run = run.parent

    @property
    def is_benchmark(self) -> bool:
        return "benchmark" in self.settings.definition

    @property
    def has_own_cases(self) -> bool:
        return self.is_benchmark or bool(self.settings.log and self.settings.log.has_own_cases)

    @property
    def has_only_scores(self) -> bool:
        """It has no answers that a scorer could check."""
        return self.is_benchmark or ("scores" in self.outputs and "output" not in self.outputs)

    def unseen(self, root: Path) -> str | None:
        """What could have changed in its system without a trace."""
        from evalstore.systems.watching.unseen import unseen_part  # Slow to import.

        return unseen_part(root, self.settings.definition, self.code.files, self.settings.reads)

    def trials_of(self, case: str) -> list[TrialResult]:
        """A result for each trial of the case, or none where the run was not asked it."""
        rows = self.outputs.find(case)
        return [TrialResult(**{name: row.get(name) for name in OUTPUT_COLUMNS}) for row in rows]

    @property
    def trial_labels(self) -> list[str]:
        return self.record.trials or [str(trial) for trial in range(1, self.repeats + 1)]

    def asked(self) -> list[bool]:
        """A flag for each row of the run's dataset."""
        if self.outputs.table.columns["id"] == self.dataset.table.table.columns["id"]:
            return [True] * len(self.dataset)
        flags: list[bool] = []
        for number in self.dataset.table.chunk_numbers:
            ids = set(self.outputs.covering(number, self.dataset.table.bits, ["id"])["id"])
            flags += map(ids.__contains__, self.dataset.table.read("id", number))
        return flags


def newest_runs(store: Store) -> Iterator[tuple[Run, str]]:
    """Every run, with the time at which it reached this store."""
    for entry in sorted(store.runs.entries(), key=lambda entry: entry.time, reverse=True):
        yield Run(store.objects, entry.target), entry.time
