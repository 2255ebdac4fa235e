"""Carries out a plan, and seals its journal as a run."""

import contextlib
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

import msgspec

from evalstore.runner.control import Control, stopped
from evalstore.runner.journal import Journal, ModuleLine, each_result, read_results
from evalstore.runner.journal_reads import journalling_reads
from evalstore.runner.runner import Job, run_jobs
from evalstore.runner.stop_rules import CircuitBreaker
from evalstore.runner.system_targets import system_target
from evalstore.runner.targets import Target
from evalstore.runs.benchmarks import benchmark_fault
from evalstore.runs.identity import observed
from evalstore.runs.ledgers import Ledger
from evalstore.runs.outputs import bits_for_outputs, write_outputs
from evalstore.runs.plan import Plan
from evalstore.runs.provenance import now
from evalstore.runs.record import OUTPUT_COLUMNS, Run, RunRecord, Settings, configuration_hash, has_steps
from evalstore.runs.resuming import drop_empty_attempts
from evalstore.runs.run_journal import RunJournal
from evalstore.runs.sealing import seal
from evalstore.runs.unfinished import RunHeader
from evalstore.store.store import Store
from evalstore.systems.call_counts import has_several_calls
from evalstore.systems.calls import Halt
from evalstore.systems.snapshot import project_path, store_files
from evalstore.systems.watching.reads import merged
from evalstore.version import VERSION
from evalstore_objects import Columns, InputError, Partitions, canonical


def record_runs(
    store: Store, plans: Sequence[Plan], ledgers: Sequence[Ledger], control: Control, resume_command: str
) -> list[Run]:
    """Asks the plans' systems in turns, and gives a run for each. Raises RunStopped, with the journals kept."""
    due = [(plan, ledger) for plan, ledger in zip(plans, ledgers, strict=True) if not plan.finished]
    targets = [system_target(plan.loaded, control) for plan, _ in due]
    if control.notify:
        for plan in plans:
            for notice in plan.notices:
                control.notify(notice)
    jobs: list[Job] = []
    with contextlib.ExitStack() as stack:
        journals = [stack.enter_context(contextlib.closing(RunJournal(store, plan))) for plan, _ in due]
        try:
            with contextlib.ExitStack() as asking:
                for (plan, ledger), target, opened in zip(due, targets, journals, strict=True):
                    jobs.append(_job(plan, target, opened.journal, ledger, control))
                    asking.enter_context(_journalling_imports(store, plan, opened.journal))
                    asking.enter_context(journalling_reads(plan.loaded.watcher, opened.journal))
                if jobs:
                    run_jobs(jobs, control)
            sealed = []
            for (plan, ledger), opened in zip(due, journals, strict=True):
                sealed.append(Recording(store, plan).seal(opened.journal.path, opened.header))
                ledger.advance(run=sealed[-1].id)
                opened.finish()
                drop_empty_attempts(store, plan.loaded, plan.selection)
        except (KeyboardInterrupt, OSError, Halt) as error:
            for opened in journals:
                # One that was finished is closed.
                with contextlib.suppress(OSError, ValueError):
                    opened.journal.sync()
            subject = "the sweep" if len(plans) > 1 else f"the run of {plans[0].loaded.name}"
            total = sum(plan.total for plan in plans)
            saved = sum(job.saved for job in jobs) + sum(plan.total for plan in plans if plan.finished)
            raise stopped(subject, error, f"{saved:,} of {total:,} answers are saved", resume_command) from None
    return [
        _taken_over(store, plan, plan.finished, ledger) if plan.finished else sealed.pop(0)
        for plan, ledger in zip(plans, ledgers, strict=True)
    ]


def _taken_over(store: Store, plan: Plan, run: Run, ledger: Ledger) -> Run:
    """For a run that was finished before the stop. Its ref is not sent back from an amendment or a newer attempt."""
    if benchmark_fault(run):
        plan.ref = None
    if plan.ref and (target := store.refs.get(plan.ref)) != run.hash:
        current = Run(store.objects, target).settings if target else None
        has_moved_on = any(entry.target == run.hash for entry in store.refs.log(plan.ref))
        if has_moved_on and current and (current.inputs, current.repeats) == (run.settings.inputs, run.repeats):
            plan.ref = None
        else:
            store.refs.move(plan.ref, run.hash, "run")
    ledger.advance(run=run.id, is_done=False)
    return run


def _job(plan: Plan, target: Target, journal: Journal, ledger: Ledger, control: Control) -> Job:
    account = ledger.charging(control).account(plan.loaded.name)
    if plan.earlier and ledger.stage.journal != journal.path.name:
        for line in each_result(journal.path):
            if not line.reused:
                account.add_earlier(line)
    ledger.advance(journal=journal.path.name, is_done=False)
    if plan.parent:
        # They belong to the reused answers, which outlast the parent if that is forgotten.
        for path in sorted(plan.parent.code.files.keys() - plan.loaded.code.files.keys() - plan.late_modules.keys()):
            journal.append(canonical.encode(ModuleLine(path, plan.parent.code.files[path])))
    journal.extend(map(canonical.encode, plan.take_over()))
    done = len(plan.settled)
    breaker = CircuitBreaker(
        plan.total - done,
        has_answers=plan.has_answers,
        failed_before=plan.failed_before,
        rejected_before=plan.rejected_before,
    )
    questions = plan.open_questions()
    count = plan.count_calls if has_several_calls(plan.loaded.system) else None
    return Job(
        target, questions, journal, total=plan.total, done=done, stop_rules=[breaker], account=account, on_result=count
    )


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


class Recording:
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
            bits, trials = bits_for_outputs(dataset, answers), list(range(1, plan.repeats + 1))
            asked = (chunk["id"] for chunk in dataset.select_in_parts(plan.asked, ["id"], bits))
            chunks = zip(asked, answers.chunks(bits), strict=True)
            outputs, table = write_outputs(writer, bits, chunks, trials, lambda *_: damaged)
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
            # A resume that asked for less may have sealed this ID before, with an unknown that is answered now.
            if bound := store.runs.get(settings.run_id()):
                sealed = Run(store.objects, bound).record
                if (sealed.outputs, sealed.settings.reads) != (outputs, reads):
                    settings = msgspec.structs.replace(settings, started=now())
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
                labels_cover_steps=has_steps(table),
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
            # The plan keeps a reused line only where the run's parent no longer stands for it.
            for line in batch[: max(0, earlier - first)]:
                line.reused = None
            first += len(batch)
            names = set[str]().union(*msgspec.to_builtins(lines)).intersection(OUTPUT_COLUMNS)
            columns = {name: list(map(attrgetter(name), lines)) for name in ("id", "trial", *names)}
            self._models.update(filter(None, columns.get("model", ())))
            self._reused += columns.get("reused", []).count(True)
            yield columns
