"""Which objects an object names, and whether all that it reaches is whole."""

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from msgspec import Struct

from evalstore.cases.dataset import DatasetRecord
from evalstore.gate.stopped import DecisionRecord
from evalstore.reports.report import ReportInputs, ReportRecord
from evalstore.runs.notes import DECISION, Evaluation, Judgements, Labels, Look, PastLook, SweepRecord, Tags, Verdicts
from evalstore.runs.record import RunRecord
from evalstore.scorers.measures import Scores
from evalstore.systems.snapshot import Tree
from evalstore_objects import DamagedObject, Hash, ObjectStore, Table
from evalstore_objects.objects import HASH


class Signature(Struct, frozen=True):
    """`signature` is ssh-keygen's, over the name and the target."""

    name: str
    target: Hash
    signature: str


_THREADS = 4
_LINKS: dict[str, tuple[type, Callable[[Any], Iterable[Hash | None]]]] = {
    "table": (Table, lambda table: (chunk for column in table.columns.values() for chunk in column.chunks)),
    "dataset": (DatasetRecord, lambda dataset: [dataset.table, *dataset.attachments.values()]),
    "tree": (Tree, lambda tree: tree.stored().values()),
    "run": (
        RunRecord,
        lambda run: (
            run.dataset,
            run.outputs,
            run.parent,
            run.environment,
            run.source_files,
            run.settings.prompt,
            run.settings.code,
            run.settings.edits,
        ),
    ),
    "scores": (
        Scores,
        lambda scores: (scores.run, scores.dataset, *(note for each in scores.measures for note in each.notes)),
    ),
    "look": (Look, lambda note: [note.run]),
    "past-look": (PastLook, lambda note: []),
    "verdicts": (Verdicts, lambda note: [note.run]),
    "judgements": (Judgements, lambda note: [note.run, *note.files()]),
    "labels": (Labels, lambda note: [note.run]),
    "overrulings": (Labels, lambda note: [note.run]),
    "tags": (Tags, lambda note: [note.run]),
    "evaluation": (Evaluation, lambda note: [note.run]),
    "sweep": (SweepRecord, lambda note: [note.run]),
    DECISION: (DecisionRecord, lambda note: [note.run, *note.first, *note.latest]),
    "signature": (Signature, lambda signature: [signature.target]),
    "report-inputs": (ReportInputs, lambda inputs: inputs.scores),
    "report": (ReportRecord, lambda report: (report.inputs, report.text)),
}


class Reach:
    """Reads each object once, and remembers its kind, its links and its damage."""

    def __init__(self, objects: ObjectStore, is_intact: Callable[[Hash, Table], bool] = lambda *_: False) -> None:
        """The chunks of a table that `is_intact` are not read."""
        self._objects, self._is_intact = objects, is_intact
        self.kinds: dict[Hash, str] = {}
        self.damage: dict[Hash, DamagedObject] = {}
        self._links: dict[Hash, list[Hash]] = {}

    def read(self, names: Iterable[Hash]) -> None:
        """These objects and all that they reach."""
        waiting = set(names) - self._links.keys()
        with ThreadPoolExecutor(_THREADS) as threads:
            while waiting:
                found = (link for links in threads.map(self._read_one, waiting) for link in links)
                waiting = {link for link in list(found) if link not in self._links}

    def read_again(self, names: Collection[Hash]) -> None:
        """After they have been mended."""
        for name in names:
            del self._links[name], self.damage[name]
        self.read(names)

    def read_shallow(self, names: Iterable[Hash]) -> None:
        """These objects alone."""
        for name in names:
            self._read_one(name)

    def _read_one(self, name: Hash) -> list[Hash]:
        links: list[Hash] = []
        try:
            kind, _ = self._objects.read(name)
            if kind in _LINKS:
                shape, links_of = _LINKS[kind]
                value: Any = self._objects.load(name, kind, shape)
                if kind != "table" or not self._is_intact(name, value):
                    links = list(filter(None, links_of(value)))
            if not all(isinstance(link, str) and HASH.fullmatch(link) for link in links):
                links = []
                raise DamagedObject(name, "the object names something that is no hash")
            self.kinds[name] = kind
        except DamagedObject as error:
            self.damage[name] = error
        except OSError as error:
            self.damage[name] = DamagedObject(name, f"the object cannot be read: {error.strerror}")
        self._links[name] = links
        return links

    def closure(self, name: Hash) -> set[Hash]:
        seen, waiting = {name}, [name]
        while waiting:
            fresh = set(self._links[waiting.pop()]) - seen
            seen |= fresh
            waiting += fresh
        return seen

    def damage_under(self, name: Hash) -> list[Hash]:
        return sorted(self.damage.keys() & self.closure(name)) if self.damage else []

    def links_of(self, name: Hash) -> list[Hash]:
        return self._links[name]

    def of_kind(self, kind: str) -> list[Hash]:
        return sorted(name for name, found in self.kinds.items() if found == kind)
