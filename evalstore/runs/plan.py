"""What a run will ask: the selected cases, less what a journal or an earlier run has answered."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, compress, takewhile
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.runner.journal import ResultLine, each_result, input_key, read_modules
from evalstore.runs.benchmarks import fewest_repeats
from evalstore.runs.record import MAX_REPEATS, Run
from evalstore.runs.resuming import Resume, journals_to_resume, notices_of_unfinished, resume_command
from evalstore.runs.reuse import reason_not_to_reuse, reusable_lines
from evalstore.runs.scope import Scope, select_cases, selection_of
from evalstore.runs.time_limits import holding_under, timed_out_sooner
from evalstore.runs.unfinished import Selection
from evalstore.store.store import Store
from evalstore.systems.call_counts import CallRange, calls_due, calls_made, has_several_calls
from evalstore.systems.calls import Question, TrialResult
from evalstore.systems.estimates import CostEstimate
from evalstore.systems.loading import LoadedSystem
from evalstore.text import natural_key
from evalstore_objects import Hash, InputError

# Of a ref's log, where runs of other splits or repeats may have followed the one that is wanted.
_RUNS_LOOKED_AT = 5


class DryRun(msgspec.Struct, frozen=True, kw_only=True):
    system: str
    split: str
    cases: int
    repeats: int
    resumed: int
    reused: int
    # The fewest and the most, which differ for a tool loop or a simulated user.
    calls: int
    most_calls: int
    # The first case that would be asked, in the natural order of ids.
    case: str | None
    request: dict[str, Any] | None
    notes: list[str]
    # In dollars, with the judges. None if the cost of any of the `estimates` is unknown.
    estimated_cost: float | None = None
    estimates: list[CostEstimate] = []


class Plan:
    """Making one calls no system, and finds every question that no request can be made from."""

    def __init__(
        self,
        store: Store,
        dataset: Dataset,
        loaded: LoadedSystem,
        selection: Selection,
        run_named: Callable[[str], Run],
        *,
        resume: Resume | None,
    ) -> None:
        """`run_named` finds the run that the selection, or that of the resumed run, says to reuse."""
        self.dataset, self.loaded = dataset, loaded
        # The calls that have been made beyond one for each trial.
        self.further_calls = 0
        self.notices = [*loaded.caller.notices, *(loaded.simulator.caller.notices if loaded.simulator else ())]
        journals = journals_to_resume(store, loaded, selection, resume) if resume else []
        # The journal that it goes on with, and those that are to be joined to that one.
        self.earlier, self.joined = journals[0] if journals else None, journals[1:]
        self.parent: Run | None = None
        sealed = None
        if resume and self.earlier:
            selection = _over_journal(selection, self.earlier.header.selection)
            # A journal that began after the system had finished lacks the answers of that run.
            before = [run for run in resume.runs if (run.settings.started or "") < self.earlier.header.started]
            if before and not selection.retry and (parent := self._sealed(store, selection, Resume(runs=before))):
                selection, self.parent = replace(selection, reuse=parent.id), parent
        elif resume and (sealed := self._sealed(store, selection, resume)) and resume.runs:
            if selection.retry:
                selection = selection.over(selection_of(sealed, _ref_in(store, selection.retry)))
            selection, self.parent = replace(selection, reuse=sealed.id, retry=None), sealed
        if (named := selection.retry or selection.reuse) and not self.parent:
            try:
                run = run_named(named)
            except InputError:
                if not self.earlier and not sealed and (selection.retry or not resume or resume.is_unknown):
                    raise
                # It was forgotten after the stop. What the journal has of its answers counts as this run's own.
                self.notices.append(f"nothing more is reused from {named}, which is gone")
                selection = replace(selection, reuse=None, retry=None)
            else:
                selection = self._with_parent(selection, run, _ref_in(store, named))
        self.selection = selection
        fewest = fewest_repeats(loaded.system)
        self.repeats = fewest if selection.repeats is None else selection.repeats
        if not fewest <= self.repeats <= MAX_REPEATS or (selection.limit is not None and selection.limit < 1):
            raise InputError(
                f"repeats must be from {fewest} to {MAX_REPEATS:,}, and a limit at least 1",
                "change --repeats or --limit",
            )
        self.asked, self.split = select_cases(self.dataset, selection)
        # What the stopped command was going to ask, which stays to be done where this asks for less.
        self.owed = replace(selection, **resume.owed) if resume and resume.owed else selection
        self.total = sum(self.asked) * self.repeats
        self.partial = selection.limit is not None or selection.cases is not None
        self.ref = selection.ref or (None if self.partial else loaded.name)
        if self.ref:
            store.check_ref_name(self.ref)
        if check := loaded.check:
            for question in self.questions(repeats=1):
                check(question)
        self.late_modules: dict[str, Hash] = {}
        self.failed_before: set[tuple[str, int]] = set()
        self.rejected_before: set[tuple[str, int]] = set()
        self.earlier_lines, self.has_answers = 0, bool(self.parent)
        # For each trial that the journals answer, the number of that line.
        self.kept = self._read_journals([journal.path for journal in journals]) if journals else {}
        self.settled = set(self.kept)
        # The run that has all the answers already, where a command was stopped after it.
        self.finished = sealed if sealed and self._is_all_of(sealed) else None
        if self.finished:
            self.settled = {question[:2] for question in self.questions()}
            self.notices.append(f"{loaded.name} has already finished, as {self.finished.id}")
        elif not self.earlier:
            if resume and resume.is_unknown:
                self.notices.append(f"{loaded.name} has no unfinished run, so this is a new one")
            self.notices += notices_of_unfinished(store, loaded, selection.at)
        for left in self.left_unfinished(self.earlier.header.selections if self.earlier else [self.owed]):
            command = resume_command([loaded.name], left)
            self.notices.append(f"the stopped run of {loaded.name} is still unfinished; resume with: {command}")

    @property
    def is_changed(self) -> bool:
        """Whether it goes on with a journal under other options than that had."""
        return self.earlier is not None and self.selection != self.earlier.header.selection

    def left_unfinished(self, selections: list[Selection]) -> list[Selection]:
        own = Scope(self.asked, self.split, self.repeats)
        return [each for each in selections if each != self.selection and not own.covers(self.scope_of(each))]

    def _sealed(self, store: Store, selection: Selection, resume: Resume) -> Run | None:
        """The run that the stopped command made of this system or, with none known, one of its ref's latest."""
        if not resume.runs and not resume.is_unknown:
            return None
        asked, _, repeats = self.scope_of(selection)
        cases = set(compress(self.dataset.ids, asked))

        def usefulness(run: Run) -> tuple[int, int]:
            answered = len(cases.intersection(compress(run.dataset.ids, run.asked())))
            return answered * min(repeats, run.repeats), -run.record.cases * run.repeats

        if resume.is_unknown and not selection.retry:
            log = store.refs.log(selection.ref or self.loaded.name)[:_RUNS_LOOKED_AT]
            latest = (Run(store.objects, entry.target) for entry in log)
            return max(takewhile(self._is_of_this_system, latest), key=usefulness, default=None)
        run = max(resume.runs, key=usefulness, default=None)
        if run and (reason := reason_not_to_reuse(run, self.loaded, needs_version=False)):
            self.notices.append(f"{run.id} was finished, but this is a new run: {reason}")
            return None
        return run

    def _is_of_this_system(self, run: Run) -> bool:
        is_named_alike = run.settings.system == self.loaded.name
        return is_named_alike and not reason_not_to_reuse(run, self.loaded, needs_version=True)

    def _is_all_of(self, run: Run) -> bool:
        asked = self.dataset.inputs_version_of(self.asked), self.repeats, self.partial
        return (run.settings.inputs, run.repeats, run.record.partial) == asked

    def scope_of(self, selection: Selection) -> Scope:
        """What a selection asks of today's cases. One that names what is gone is taken to ask for nothing."""
        repeats = selection.repeats or fewest_repeats(self.loaded.system)
        try:
            return Scope(*select_cases(self.dataset, selection), repeats)
        except InputError:
            return Scope([False] * len(self.asked), self.split, 0)

    def _with_parent(self, selection: Selection, run: Run, ref: str | None) -> Selection:
        """Takes `run` for the parent, where its answers still hold. `ref` is the ref that it was named by."""
        is_going_on = self.earlier and self.earlier.header.selection.reuse == run.id
        reason = reason_not_to_reuse(run, self.loaded, needs_version=not (selection.retry or is_going_on))
        if reason and selection.retry:
            raise InputError(f"the errors of {run.id} cannot be retried: {reason}", "make a new run")
        if reason:
            self.notices.append(f"nothing is reused from {run.id}: {reason}")
            return replace(selection, reuse=None)
        self.parent = run
        if not selection.retry:
            return replace(selection, reuse=run.id)
        if "error" not in run.outputs:
            raise InputError(f"{run.id} has no errors to retry", "see its score with `evalstore score`")
        return replace(selection.over(selection_of(run, ref)), retry=run.id)

    def questions(self, repeats: int | None = None) -> Iterator[Question]:
        return self._questions_of(self.asked, repeats or self.repeats)

    def _questions_of(self, cases: list[bool], repeats: int) -> Iterator[Question]:
        trials = range(1, repeats + 1)
        for chunk in self.dataset.select(cases, ("id", "input")):
            for case, value in zip(chunk["id"], chunk["input"], strict=True):
                key = input_key(value)
                for trial in trials:
                    yield Question(case, trial, value, key)

    def _read_journals(self, paths: list[Path]) -> dict[tuple[str, int], int]:
        """An earlier answer counts only for the same id, input and trial. A server's failure to answer is none."""
        for path in paths:
            self.late_modules |= read_modules(path)
        # What the parent gives is taken from it again. Any other line counts as the run's own.
        offered = {(line.id, line.trial) for line in self._reusable()}
        numbers: dict[tuple[str, int, str], int] = {}
        refused = set()
        for number, line in enumerate(chain.from_iterable(map(each_result, paths))):
            self.earlier_lines += 1
            if line.fault == "network":
                self.failed_before.add((line.id, line.trial))
                continue
            if line.error and timed_out_sooner(line, self.loaded.system.timeout):
                continue
            if line.reused and (line.id, line.trial) in offered:
                continue
            numbers[line.id, line.trial, line.input] = number
            if line.fault:
                refused.add(number)
            else:
                self.has_answers = True
        kept = {}
        for question in self.questions():
            found = numbers.get((question.case, question.trial, question.input_key))
            # Refusals stand once the server has answered anything.
            if found is not None and (self.has_answers or found not in refused):
                kept[question.case, question.trial] = found
            elif found is not None:
                self.rejected_before.add((question.case, question.trial))
        return kept

    def _reusable(self) -> Iterator[ResultLine]:
        if self.parent:
            inputs = {question.case: question.input_key for question in self.questions(repeats=1)}
            lines = reusable_lines(self.parent, self.dataset, inputs, self.repeats)
            # A retry asks for the errors and nothing else.
            yield from holding_under(None if self.selection.retry else self.loaded.system.timeout, self.parent, lines)

    def take_over(self) -> Iterator[ResultLine]:
        """The parent's answers that are still open, as journal lines. Each is settled as it is given."""
        for line in self._reusable():
            if (line.id, line.trial) not in self.settled:
                self.settled.add((line.id, line.trial))
                yield line

    def open_questions(self) -> Iterator[Question]:
        if not self.settled:
            return self.questions()
        # The input of a case that has all its trials need not be read.
        settled = Counter(case for case, trial in self.settled if trial <= self.repeats)
        is_open = [
            is_asked and settled.get(case) != self.repeats
            for case, is_asked in zip(self.dataset.ids, self.asked, strict=True)
        ]
        return (each for each in self._questions_of(is_open, self.repeats) if each[:2] not in self.settled)

    def reused_trials(self) -> set[tuple[str, int]]:
        return set(self.settled) if self.finished else {(line.id, line.trial) for line in self._reusable()}

    def trials_due(self) -> int:
        return self.total - len(self.settled | self.reused_trials())

    def calls(self) -> CallRange:
        """How many calls the run will make."""
        if not has_several_calls(self.loaded.system):
            return CallRange(due := self.trials_due(), due)
        taken = self.reused_trials()
        return calls_due(self.loaded.system, (each for each in self.open_questions() if each[:2] not in taken))

    def count_calls(self, result: TrialResult) -> None:
        self.further_calls += calls_made(self.loaded.system, result) - 1

    def dry_run(self) -> DryRun:
        reused = sum(1 for _ in self.take_over())
        first = min(self.open_questions(), key=lambda question: natural_key(question.case), default=None)
        calls = self.calls()
        return DryRun(
            system=self.loaded.name,
            split=self.split,
            cases=sum(self.asked),
            repeats=self.repeats,
            resumed=self.total if self.finished else len(self.kept),
            reused=reused,
            calls=calls.fewest,
            most_calls=calls.most,
            case=first.case if first else None,
            request=self.loaded.preview(first) if first else None,
            notes=self.notices,
        )


def _over_journal(given: Selection, earlier: Selection) -> Selection:
    """The journal's options fill in for those that are not given."""
    if given.retry or given.reuse:
        earlier = replace(earlier, reuse=None, retry=None)
    # A try on a few cases does not take the ref that is meant for the whole run.
    if (given.limit or given.cases) and given.over(earlier) != earlier:
        earlier = replace(earlier, ref=None)
    return given.over(earlier)


def _ref_in(store: Store, name: str) -> str | None:
    return name if store.refs.get(name) else None
