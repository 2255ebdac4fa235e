"""Carries out a plan, and seals its journal as a run."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalstore.project.workspace import Workspace
from evalstore.runner.journal import Journal, read_lines
from evalstore.runner.runner import Control, Runner, RunStopped, stopped
from evalstore.runner.stop_rules import CircuitBreaker
from evalstore.runs.benchmarks import benchmark_fault
from evalstore.runs.outputs import write_outputs
from evalstore.runs.plan import Plan
from evalstore.runs.provenance import current_environment, git_state, now
from evalstore.runs.record import OUTPUT_COLUMNS, Git, Run, RunRecord, Settings, configuration_hash, seal
from evalstore.runs.unfinished import RunHeader
from evalstore.systems.calls import Halt
from evalstore.systems.snapshot import Tree, edited_since, project_path, store_files
from evalstore.version import VERSION
from evalstore_objects import Columns, InputError, Partitions, canonical


def record_runs(space: Workspace, plans: Sequence[Plan], control: Control, resuming: str) -> list[Run]:
    """`resuming` is the command that goes on after a stop."""
    runners = [Runner(plan.loaded, control) for plan in plans]
    if control.notify:
        for note in (note for plan in plans for note in plan.notes):
            control.notify(note)
    headers = [plan.earlier[1] if plan.earlier else _header(space, plan) for plan in plans]
    runs = []
    with contextlib.ExitStack() as stack:
        journals = [
            stack.enter_context(
                contextlib.closing(
                    Journal(plan.earlier[0])
                    if plan.earlier
                    else Journal.create(space.store.journals / f"{header.system}-{os.urandom(6).hex()}.jsonl", header)
                )
            )
            for plan, header in zip(plans, headers, strict=True)
        ]
        try:
            with contextlib.ExitStack() as asking:
                for plan, runner, journal in zip(plans, runners, journals, strict=True):
                    asking.enter_context(_begun(space, plan, runner, journal))
                Runner.ask(runners, sum(plan.spent for plan in plans))
            for plan, journal, header in zip(plans, journals, headers, strict=True):
                runs.append(_Sealing(space, plan).seal(journal.path, header))
                journal.remove()
        except (KeyboardInterrupt, OSError, Halt) as error:
            for journal in journals[len(runs) :]:
                with contextlib.suppress(OSError):
                    journal.sync()
            raise _stopped(plans, runners, error, resuming) from None
    return runs


def _header(space: Workspace, plan: Plan) -> RunHeader:
    loaded = plan.loaded
    with space.store.objects.writing() as writer:
        environment = writer.save("environment", current_environment())
    files = [path for path in loaded.prompt.files | loaded.code.stored() if path[0] != "<"]
    return RunHeader(
        system=loaded.name,
        started=now(),
        definition=loaded.definition,
        prompt=loaded.prompt,
        code=loaded.code,
        environment=environment,
        git=Git(at, None, False) if (at := plan.selection.at) else git_state(space.root, files),
        selection=plan.selection,
        split=plan.split,
        trials=plan.total,
    )


@contextlib.contextmanager
def _begun(space: Workspace, plan: Plan, runner: Runner, journal: Journal) -> Iterator[None]:
    loaded = plan.loaded

    def note_module(path: Path, source: bytes) -> None:
        name = project_path(loaded.root, path)
        with space.store.objects.writing() as writer:
            plan.late_modules |= store_files(writer, loaded.root, [], {name: source}, loaded.redactor).files
        journal.append(canonical.encode({"module": name, "hash": plan.late_modules[name]}))

    for line in plan.take_over():
        journal.append(canonical.encode(line))
    runner.done = len(plan.settled)
    breaker = CircuitBreaker(plan.total - runner.done, has_answers=plan.has_answers, failed_before=plan.failed_before)
    loaded.modules.on_new = note_module
    runner.begin(journal, plan.open_questions(), plan.total, breaker)
    try:
        yield
    finally:
        loaded.modules.on_new = lambda path, source: None


def _stopped(plans: Sequence[Plan], runners: Sequence[Runner], error: BaseException, resuming: str) -> RunStopped:
    subject = "the sweep" if plans[1:] else f"the run of {plans[0].loaded.name}"
    saved, total = sum(runner.saved for runner in runners), sum(plan.total for plan in plans)
    return stopped(subject, error, f"{saved:,} of {total:,} answers are saved", resuming)


class _Sealing:
    def __init__(self, space: Workspace, plan: Plan) -> None:
        self._space, self._plan = space, plan
        self._models: set[str] = set()
        self._reused = 0

    def seal(self, journal: Path, header: RunHeader) -> Run:
        plan, store = self._plan, self._space.store
        dataset, loaded, parent = plan.dataset, plan.loaded, plan.parent
        damaged = InputError(f"{journal} does not hold one answer for each case and trial", "run again")
        with store.objects.writing() as writer, Partitions() as answers:
            for columns in self._answers(journal):
                answers.add(columns)
            if answers.rows != plan.total:
                raise damaged
            bits, trials = dataset.table.bits, list(range(1, plan.repeats + 1))
            asked = (chunk["id"] for chunk in dataset.select(plan.asked, ["id"]))
            chunks = zip(asked, answers.chunks(bits), strict=True)
            outputs, _ = write_outputs(writer, bits, chunks, trials, lambda *_: damaged)
            code = self._code()
            settings = Settings(
                system=loaded.name,
                origin="recorded",
                inputs=dataset.inputs_version_of(plan.asked),
                repeats=plan.repeats,
                definition=header.definition,
                prompt=writer.save("tree", loaded.prompt) if loaded.prompt.files else None,
                code=writer.save("tree", code) if code.files else None,
                started=header.started,
                parent=parent.id if parent else None,
            )
            hashes = loaded.prompt.files | code.files
            record = RunRecord(
                id=settings.run_id(),
                settings=settings,
                dataset=dataset.hash,
                outputs=outputs,
                cases=sum(plan.asked),
                split=plan.split,
                partial=plan.partial,
                note=plan.selection.note,
                parent=parent.hash if parent else None,
                reused=self._reused,
                resolved_models=sorted(self._models),
                configuration=configuration_hash(header.definition),
                environment=header.environment,
                git=header.git,
                at=plan.selection.at,
                evalstore=VERSION,
                timeout=float(loaded.system.timeout),
                concurrency=loaded.system.concurrency,
                finished=now(),
                edited_while_running=edited_since(loaded.root, {path: hashes[path] for path in loaded.live}),
            )
            run = seal(store, writer, record, "run")
            if benchmark_fault(run):
                plan.ref = None
            if plan.ref:
                store.refs.move(plan.ref, run.hash, "run")
        return run

    def _code(self) -> Tree:
        """With the modules that were imported only while answering, here or in the run that is reused."""
        plan, objects = self._plan, self._space.store.objects
        late = (plan.parent.code.files if plan.parent else {}) | plan.late_modules
        unstored = {path for path, name in late.items() if not objects.is_whole(name)}
        return Tree(late | plan.loaded.code.files, sorted({*plan.loaded.code.unstored, *unstored}))

    def _answers(self, journal: Path) -> Iterator[Columns]:
        first, kept, earlier = 0, set(self._plan.kept.values()), self._plan.earlier_lines
        for batch in read_lines(journal):
            lines = [line for at, line in enumerate(batch, first) if "id" in line and (at >= earlier or at in kept)]
            first += len(batch)
            names = set[str]().union(*lines).intersection(OUTPUT_COLUMNS)
            columns = {name: [line.get(name) for line in lines] for name in ("id", "trial", *names)}
            self._models.update(filter(None, columns.get("model", ())))
            self._reused += columns.get("reused", []).count(True)
            yield columns
