"""Asks a system every selected case, journals each answer, and seals the run."""

import contextlib
import heapq
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from blake3 import blake3

from evalstore.cases.dataset import Dataset
from evalstore.runs.journal import Header, Journal, Selection, read_lines
from evalstore.runs.outputs import write_outputs
from evalstore.runs.pool import Pool
from evalstore.runs.provenance import current_environment, git_state, now
from evalstore.runs.record import MAX_REPEATS, OUTPUT_COLUMNS, Run, RunRecord, Settings, configuration_hash, seal
from evalstore.runs.redaction import Redactor
from evalstore.runs.resuming import find_resumable
from evalstore.runs.thread_pool import ThreadPool
from evalstore.systems.loading import LoadedSystem, load_system
from evalstore.systems.modules import describe_error, describe_traceback
from evalstore.systems.snapshot import Tree, edited_since, project_path
from evalstore.systems.system import CaseError, Question, System
from evalstore.text import natural_key, quoted
from evalstore.values import MAX_VALUE_BYTES, to_json
from evalstore.version import VERSION
from evalstore.workspace import Workspace
from evalstore_objects import Columns, EvalstoreError, Hash, InputError, Partitions, canonical

if TYPE_CHECKING:
    import asyncio

_SYNC_SECONDS = 1.0


class RunStopped(EvalstoreError):
    """The run could not finish. Its answers so far are kept."""

    status = 4


class Progress(NamedTuple):
    done: int
    total: int
    errors: int


class Control(NamedTuple):
    """How the caller follows a run, stops it, and lends its event loop to it."""

    progress: Callable[[Progress], None] | None = None
    stop: threading.Event | None = None
    loop: "asyncio.AbstractEventLoop | None" = None


class Recorded(NamedTuple):
    run: Run
    selection: Selection
    resumed: int | None
    # None for a try on a few cases.
    ref: str | None


def record_run(
    space: Workspace, name: str, system: System, selection: Selection, resume: bool, control: Control
) -> Recorded:
    dataset = space.dataset()
    with load_system(space.store.objects, space.root, name, system) as loaded:
        earlier = find_resumable(space.store, space.root, name, system.definition(), loaded) if resume else None
        if earlier:
            selection = selection.over(earlier[1].selection)
        recording = _Recording(space, dataset, name, system, loaded, selection)
        header = earlier[1] if earlier else recording.header()
        with contextlib.closing(
            Journal(earlier[0]) if earlier else Journal.create(space.store.journals, header)
        ) as journal:
            try:
                recording.ask(journal, control)
                run = recording.seal(journal, header)
            except (KeyboardInterrupt, OSError) as error:
                with contextlib.suppress(OSError):
                    journal.sync()
                cause = "was stopped" if isinstance(error, KeyboardInterrupt) else f"could not go on ({error})"
                raise RunStopped(
                    f"the run of {name} {cause}; {recording.done:,} of {recording.total:,} answers are saved",
                    f"go on with: evalstore run {name} --resume",
                ) from error
            journal.path.unlink()
    return Recorded(run, selection, len(recording.kept) if earlier else None, recording.ref)


def _select(dataset: Dataset, selection: Selection) -> tuple[list[bool], str]:
    """A flag for each case that is to be asked, and the name of the split."""
    splits = dataset.splits_for(selection.split)
    asked, split = dataset.flags(splits), dataset.describe(splits)
    if selection.cases is None and selection.limit is None:
        return asked, split
    chosen = {case for case, flag in zip(dataset.ids, asked, strict=True) if flag}
    for case in selection.cases or ():
        if case not in chosen:
            hint = (
                "choose its split with --split" if case in dataset.ids else "list the ids with `evalstore cases --dump`"
            )
            raise InputError(f"there is no case {quoted(case)} in {split}", hint)
    chosen = set(heapq.nsmallest(selection.limit or len(chosen), set(selection.cases or chosen), key=natural_key))
    return [case in chosen for case in dataset.ids], split


class _Recording:
    def __init__(
        self, space: Workspace, dataset: Dataset, name: str, system: System, loaded: LoadedSystem, selection: Selection
    ) -> None:
        self._space, self._dataset, self._name, self._system, self._loaded = space, dataset, name, system, loaded
        self._selection = selection
        self._repeats = 1 if selection.repeats is None else selection.repeats
        if not 1 <= self._repeats <= MAX_REPEATS or (selection.limit is not None and selection.limit < 1):
            raise InputError(f"repeats must be from 1 to {MAX_REPEATS:,}, and a limit at least 1")
        self._asked, self._split = _select(dataset, selection)
        self._partial = selection.limit is not None or selection.cases is not None
        self.ref = selection.ref or (None if self._partial else name)
        if self.ref:
            space.store.check_ref_name(self.ref)
        self.total = sum(self._asked) * self._repeats
        self.done = self._errors = self._earlier_lines = 0
        # The numbers of the earlier lines of the journal that still answer a question.
        self.kept: set[int] = set()
        self._late_modules: dict[str, Hash] = {}
        self._redactor = Redactor()

    def header(self) -> Header:
        loaded = self._loaded
        with self._space.store.objects.writing() as writer:
            environment = writer.save("environment", current_environment())
        return Header(
            system=self._name,
            started=now(),
            definition=self._system.definition(),
            prompt=loaded.prompt,
            code=loaded.code,
            environment=environment,
            git=git_state(
                self._space.root, [path for path in loaded.prompt.files | loaded.code.stored() if path[0] != "<"]
            ),
            selection=self._selection,
            split=self._split,
            trials=self.total,
        )

    def ask(self, journal: Journal, control: Control) -> None:
        self._journal = journal
        self._loaded.modules.on_new = self._note_module
        next_sync = time.monotonic() + _SYNC_SECONDS

        def on_tick() -> None:
            nonlocal next_sync
            if control.stop and control.stop.is_set():
                raise KeyboardInterrupt
            if time.monotonic() > next_sync:
                journal.sync()
                next_sync = time.monotonic() + _SYNC_SECONDS
            if control.progress:
                control.progress(Progress(self.done, self.total, self._errors))

        pool: type[Pool] = ThreadPool
        if self._loaded.is_async:
            from evalstore.runs.task_pool import TaskPool  # Brings asyncio, which is slow to import.

            pool = TaskPool
        concurrency = min(self._system.concurrency, self.total)
        try:
            pool(
                self._loaded.call, self._open_questions(), self._record, concurrency, self._system.timeout, control.loop
            ).run(on_tick)
        finally:
            self._loaded.modules.on_new = lambda path, source: None
        on_tick()

    def _questions(self) -> Iterator[Question]:
        trials = range(1, self._repeats + 1)
        for chunk in self._dataset.select(self._asked, ("id", "input")):
            for case, value in zip(chunk["id"], chunk["input"], strict=True):
                key = blake3(canonical.encode(value)).hexdigest(8)
                for trial in trials:
                    yield Question(case, trial, value, key)

    def _open_questions(self) -> Iterator[Question]:
        """An earlier answer counts only for the same id, input and trial."""
        answered: dict[tuple[str, int, str], int] = {}
        for number, line in enumerate(line for batch in read_lines(self._journal.path) for line in batch):
            self._earlier_lines = number + 1
            if "module" in line:
                self._late_modules[line["module"]] = line["hash"]
            else:
                answered[line["id"], line["trial"], line["input"]] = number
        if not answered:
            return self._questions()
        found = (answered.get((case, trial, key)) for case, trial, _, key in self._questions())
        self.kept = {number for number in found if number is not None}
        self.done = len(self.kept)
        return (
            question
            for question in self._questions()
            if (question.case, question.trial, question.input_key) not in answered
        )

    def _note_module(self, path: Path, source: bytes) -> None:
        name = project_path(self._space.root, path)
        with self._space.store.objects.writing() as writer:
            self._late_modules[name] = writer.put("file", source)
        self._journal.append(canonical.encode({"module": name, "hash": self._late_modules[name]}))

    def _record(self, question: Question, output: Any, failure: BaseException | None, latency: float) -> None:
        line = {"id": question.case, "trial": question.trial, "input": question.input_key, "latency": round(latency, 4)}
        result = self._result(output, failure)
        encoded = canonical.encode(line | result)
        if len(encoded) > MAX_VALUE_BYTES:
            result = {"error": "the output is past the limit of 64 MiB"}
            encoded = canonical.encode(line | result)
        if self._redactor.finds_any(encoded) and (clean := self._redactor.redact(result)) != result:
            encoded = canonical.encode(line | clean | {"redacted": True})
        self._journal.append(encoded)
        self.done += 1
        self._errors += "error" in result

    def _result(self, output: Any, failure: BaseException | None) -> dict[str, Any]:
        if failure is None:
            try:
                return {"output": to_json(output)}
            except Exception as error:
                return {"error": f"the output cannot be stored: {error}"}
        if isinstance(failure, CaseError):
            return {"error": str(failure), "traceback": failure.detail}
        return {"error": describe_error(failure), "traceback": describe_traceback(failure, self._space.root)}

    def seal(self, journal: Journal, header: Header) -> Run:
        store, dataset, loaded = self._space.store, self._dataset, self._loaded
        with store.objects.writing() as writer, Partitions() as answers:
            for columns in self._answers(journal.path):
                answers.add(columns)
            bits = dataset.table.bits
            asked = (chunk["id"] for chunk in dataset.select(self._asked, ["id"]))
            trials = list(range(1, self._repeats + 1))
            damaged = InputError(f"{journal.path} does not hold one answer for each case and trial", "run again")
            if answers.rows != self.total:
                raise damaged
            outputs, _ = write_outputs(
                writer, bits, zip(asked, answers.chunks(bits), strict=True), trials, lambda *_: damaged
            )
            code = Tree(loaded.code.files | self._late_modules, loaded.code.unstored)
            settings = Settings(
                system=self._name,
                origin="recorded",
                inputs=dataset.inputs_version_of(self._asked),
                repeats=self._repeats,
                definition=header.definition,
                prompt=writer.save("tree", loaded.prompt) if loaded.prompt.files else None,
                code=writer.save("tree", code) if code.files else None,
                started=header.started,
            )
            hashes = loaded.prompt.files | code.files
            record = RunRecord(
                id=settings.run_id(),
                settings=settings,
                dataset=dataset.hash,
                outputs=outputs,
                cases=sum(self._asked),
                split=self._split,
                partial=self._partial,
                note=self._selection.note,
                configuration=configuration_hash(header.definition),
                environment=header.environment,
                git=header.git,
                evalstore=VERSION,
                timeout=float(self._system.timeout),
                concurrency=self._system.concurrency,
                finished=now(),
                edited_while_running=edited_since(self._space.root, {path: hashes[path] for path in loaded.live}),
            )
            run = seal(store, writer, record, "run")
            if self.ref:
                store.refs.move(self.ref, run.hash, "run")
        return run

    def _answers(self, path: Path) -> Iterator[Columns]:
        first = 0
        for batch in read_lines(path):
            numbered = enumerate(batch, first)
            lines = [line for at, line in numbered if "id" in line and (at >= self._earlier_lines or at in self.kept)]
            first += len(batch)
            yield {name: [line.get(name) for line in lines] for name in ("id", "trial", *OUTPUT_COLUMNS)}
