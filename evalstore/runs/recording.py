"""Carries out a plan, and seals its journal as a run."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

import msgspec

from evalstore.runner.control import Control, stopped
from evalstore.runner.journal import Journal, ModuleLine, read_results
from evalstore.runner.journal_reads import journalling_reads
from evalstore.runner.runner import Job, run_jobs
from evalstore.runner.stop_rules import CircuitBreaker, StopRule, cost_rules
from evalstore.runner.targets import Target, system_target
from evalstore.runs.benchmarks import benchmark_fault
from evalstore.runs.identity import observed
from evalstore.runs.outputs import write_outputs
from evalstore.runs.plan import Plan
from evalstore.runs.provenance import git_state, now
from evalstore.runs.record import OUTPUT_COLUMNS, Git, Run, RunRecord, Settings, configuration_hash
from evalstore.runs.sealing import seal
from evalstore.runs.unfinished import RunHeader
from evalstore.store.store import Store
from evalstore.systems.calls import Halt
from evalstore.systems.packages import current_environment
from evalstore.systems.reads import merged
from evalstore.systems.snapshot import project_path, store_files
from evalstore.version import VERSION
from evalstore_objects import Columns, InputError, Partitions, canonical


def record_runs(store: Store, plans: Sequence[Plan], control: Control, resume_command: str) -> list[Run]:
    """Asks the plans' systems in turns, and seals a run for each. Raises RunStopped, with the journals kept."""
    targets = [system_target(plan.loaded, control) for plan in plans]
    if control.notify:
        for plan in plans:
            for notice in plan.notices:
                control.notify(notice)
    headers = [plan.earlier.header if plan.earlier else _header(store, plan) for plan in plans]
    budget = cost_rules(control.max_cost, sum(plan.spent for plan in plans))
    jobs: list[Job] = []
    runs = []
    with contextlib.ExitStack() as stack:
        journals = [
            stack.enter_context(contextlib.closing(_journal(store, plan, header)))
            for plan, header in zip(plans, headers, strict=True)
        ]
        try:
            with contextlib.ExitStack() as asking:
                for plan, target, journal in zip(plans, targets, journals, strict=True):
                    jobs.append(_job(plan, target, journal, budget))
                    asking.enter_context(_journalling_imports(store, plan, journal))
                    asking.enter_context(journalling_reads(plan.loaded.watcher, journal))
                run_jobs(jobs, control)
            for plan, journal, header in zip(plans, journals, headers, strict=True):
                runs.append(_Recording(store, plan).seal(journal.path, header))
                journal.remove()
        except (KeyboardInterrupt, OSError, Halt) as error:
            for journal in journals[len(runs) :]:
                with contextlib.suppress(OSError):
                    journal.sync()
            subject = "the sweep" if len(plans) > 1 else f"the run of {plans[0].loaded.name}"
            saved, total = sum(job.saved for job in jobs), sum(plan.total for plan in plans)
            raise stopped(subject, error, f"{saved:,} of {total:,} answers are saved", resume_command) from None
    return runs


def _journal(store: Store, plan: Plan, header: RunHeader) -> Journal:
    if plan.earlier:
        return Journal(plan.earlier.path)
    return Journal.create(store.journals / f"{header.system}-{os.urandom(6).hex()}.jsonl", header)


def _job(plan: Plan, target: Target, journal: Journal, budget: Sequence[StopRule]) -> Job:
    for line in plan.take_over():
        journal.append(canonical.encode(line))
    done = len(plan.settled)
    breaker = CircuitBreaker(plan.total - done, has_answers=plan.has_answers, failed_before=plan.failed_before)
    return Job(target, plan.open_questions(), journal, total=plan.total, done=done, stop_rules=[*budget, breaker])


@contextlib.contextmanager
def _journalling_imports(store: Store, plan: Plan, journal: Journal) -> Iterator[None]:
    """Inside, each module of the project that the system imports is stored, and named in the journal."""
    loaded = plan.loaded

    def add_module(path: Path, source: bytes) -> None:
        name = project_path(loaded.root, path)
        with store.objects.writing() as writer:
            plan.late_modules |= store_files(writer, loaded.root, [], {name: source}, loaded.redactor).files
        journal.append(canonical.encode(ModuleLine(name, plan.late_modules[name])))

    if loaded.watcher and plan.parent and plan.parent.settings.reads:
        loaded.watcher.add(merged([plan.parent.settings.reads, loaded.watcher.reads()]))
    loaded.modules.on_new = add_module
    try:
        yield
    finally:
        loaded.modules.on_new = lambda path, source: None


def _header(store: Store, plan: Plan) -> RunHeader:
    loaded = plan.loaded
    with store.objects.writing() as writer:
        environment = writer.save("environment", current_environment())
    files = [path for path in loaded.prompt.files | loaded.code.stored() if path[0] != "<"]
    return RunHeader(
        system=loaded.name,
        started=now(),
        definition=loaded.definition,
        prompt=loaded.prompt,
        code=loaded.code,
        environment=environment,
        git=Git(at, None, False) if (at := plan.selection.at) else git_state(loaded.root, files),
        selection=plan.selection,
        split=plan.split,
        trials=plan.total,
    )


class _Recording:
    """Makes a run of a journal that has every result."""

    def __init__(self, store: Store, plan: Plan) -> None:
        self._store, self._plan = store, plan
        self._models: set[str] = set()
        self._reused = 0

    def seal(self, journal: Path, header: RunHeader) -> Run:
        plan, store = self._plan, self._store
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
            code, reads, environment, edited = observed(store.objects, writer, plan, journal)
            settings = Settings(
                system=loaded.name,
                origin="recorded",
                inputs=dataset.inputs_version_of(plan.asked),
                repeats=plan.repeats,
                definition=header.definition,
                prompt=writer.save("tree", loaded.prompt) if loaded.prompt.files else None,
                code=writer.save("tree", code) if code.files else None,
                reads=reads,
                started=header.started,
                parent=parent.id if parent else None,
            )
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
                environment=environment or header.environment,
                git=header.git,
                at=plan.selection.at,
                evalstore=VERSION,
                timeout=float(loaded.system.timeout),
                concurrency=loaded.system.concurrency,
                finished=now(),
                edited_while_running=edited,
            )
            run = seal(store, writer, record, "run")
            if benchmark_fault(run):
                plan.ref = None
            if plan.ref:
                store.refs.move(plan.ref, run.hash, "run")
        return run

    def _answers(self, journal: Path) -> Iterator[Columns]:
        """The lines that count: all new ones, and those of an earlier attempt that the plan kept."""
        first, kept, earlier = 0, set(self._plan.kept.values()), self._plan.earlier_lines
        for batch in read_results(journal):
            lines = [line for number, line in enumerate(batch, first) if number >= earlier or number in kept]
            first += len(batch)
            names = set[str]().union(*msgspec.to_builtins(lines)).intersection(OUTPUT_COLUMNS)
            columns = {name: list(map(attrgetter(name), lines)) for name in ("id", "trial", *names)}
            self._models.update(filter(None, columns.get("model", ())))
            self._reused += columns.get("reused", []).count(True)
            yield columns
