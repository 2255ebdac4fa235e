"""One side of a decision: a system that is asked step by step, or a run that cannot be asked again."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.project.opened import OpenProject
from evalstore.project.planning import system_loaded
from evalstore.remotes.gc import forget
from evalstore.runner.control import Control, Progress
from evalstore.runs.estimates import estimate_system, first_trials
from evalstore.runs.ledgers import Ledger
from evalstore.runs.notes import hand_on_notes
from evalstore.runs.record import Run
from evalstore.runs.recording import record_runs
from evalstore.runs.reuse import reason_not_to_reuse
from evalstore.runs.stored_answers import StepPlan, StoredAnswers
from evalstore.runs.unfinished import Selection
from evalstore.stats.arrays import Flags
from evalstore.systems.call_counts import calls_due, has_several_calls
from evalstore.systems.estimates import CostEstimate
from evalstore.systems.loading import LoadedSystem
from evalstore_objects import InputError, canonical

PARTIAL_NOTE = "only the cases that `decide` needed"


class Shared(NamedTuple):
    """What both sides of a decision work with."""

    project: OpenProject
    dataset: Dataset
    split: str | None
    # The cases of the split, and each one's input key.
    selected: Flags
    inputs: dict[str, str]
    # The models that no longer answer to their name. It grows when a call shows one.
    retired_models: set[str]
    control: Control
    ledger: Ledger
    command: str


class Contender:
    """`stored` are the runs whose answers it takes. Without a `system` it is the first of them, and asks nothing."""

    def __init__(
        self,
        shared: Shared,
        name: str,
        stored: list[Run],
        system: str | None,
        timeout: float | None,
        at: str | None = None,
    ) -> None:
        self._shared, self.name, self.stored, self.system, self._at = shared, name, stored, system, at
        self._timeout = timeout
        self.calls = 0
        # The runs that it has recorded and still has.
        self.recorded: list[Run] = []
        # The other side, as long as what that has read shows no difference from this one.
        self.twin: Contender | None = None
        self._rows = dict(zip(shared.dataset.ids, range(len(shared.dataset)), strict=True))
        # The cases of each run that it has given.
        self._cases_of: dict[str, Flags] = {}
        self.count_stored()

    def count_stored(self) -> None:
        """Finds how many trials of each case it has, and which of its runs give any of them."""
        has: set[tuple[str, int]] = set()
        self.given: Counter[Run] = Counter()
        for run, line in self._answers(self.runs).lines(max((run.repeats for run in self.runs), default=0)):
            has.add((line.id, line.trial))
            self.given[run] += 1
        self.trials = np.zeros(len(self._rows), np.intp)
        for case, trial in sorted(has, key=lambda each: each[1]):
            # A trial after a gap does not count.
            if self.trials[row := self._rows[case]] == trial - 1:
                self.trials[row] = trial

    @property
    def runs(self) -> list[Run]:
        return [*self.stored, *self.recorded]

    def _answers(self, runs: list[Run]) -> StoredAnswers:
        shared = self._shared
        return StoredAnswers(runs, shared.dataset, shared.inputs, shared.retired_models, self._timeout)

    def estimate(self, calls: int) -> CostEstimate:
        shared = self._shared
        with self._loaded() as loaded:
            # One trial of each case stands for the others.
            questions = first_trials(shared.dataset, shared.selected.tolist())
            return estimate_system(shared.project.store, loaded, questions, len(shared.inputs), calls).cost

    def most_calls(self, trials: Sequence[int]) -> int:
        """For this many more trials of each case that is selected."""
        shared = self._shared
        known = shared.project.config.systems.get(self.system or "")
        if known and not self._at and not has_several_calls(known):
            return sum(trials)
        with self._loaded() as loaded:
            questions = first_trials(shared.dataset, shared.selected.tolist())
            most = (calls_due(loaded.system, [question]).most for question in questions)
            return sum(count * calls for count, calls in zip(trials, most, strict=True))

    def run_of(self, cases: Flags, repeats: int) -> Run:
        """A run with this many trials of these cases, and of any others that need no call."""
        if self.system is None:
            return self.stored[0]
        cases = cases | (self.trials >= repeats)
        return self._whole_run(cases, repeats) or self._record(cases, repeats)

    def _whole_run(self, cases: Flags, repeats: int) -> Run | None:
        """One that is exactly what would be recorded."""
        for run in reversed(self.runs):
            if run.repeats == repeats and np.array_equal(self._cases_of.get(run.id, ()), cases):
                return None if self._shared.retired_models.intersection(run.record.resolved_models) else run
        alike = [run for run in self.stored if (run.repeats, run.record.cases) == (repeats, cases.sum())]
        if not alike or not (self.trials[cases] >= repeats).all():
            return None
        version = self._shared.dataset.inputs_version_of(cases.tolist())
        for run in alike:
            gives_all = self.given[run] == run.record.cases * repeats
            if run.settings.inputs == version and (
                gives_all or self._results([run], repeats) == self._results(self.runs, repeats)
            ):
                self._cases_of[run.id] = cases
                return run
        return None

    def _results(self, runs: list[Run], repeats: int) -> dict[tuple[str, int], int]:
        lines = self._answers(runs).lines(repeats)
        return {(line.id, line.trial): hash(canonical.encode(replace(line, reused=None))) for _, line in lines}

    def _record(self, cases: Flags, repeats: int) -> Run:
        shared = self._shared
        is_partial = not cases[shared.selected].all()
        with self._loaded() as loaded:
            selection = Selection(
                split=shared.split,
                repeats=repeats,
                cases=list(compress(shared.dataset.ids, cases.tolist())) if is_partial else None,
                note=PARTIAL_NOTE if is_partial else None,
                at=self._at,
            )
            parent = next((run for run in self.stored if self.given[run]), None)
            answers = self._answers([*self.runs, *self._runs_of_twin(loaded)])
            plan = StepPlan(shared.project.store, shared.dataset, loaded, selection, answers, parent)
            [run] = record_runs(shared.project.store, [plan], [shared.ledger], self._counting(plan), shared.command)
        for each in self.stored:
            if each is not parent:
                hand_on_notes(shared.project.store, each, run, ["overrulings"])
        self._cases_of[run.id] = cases
        earlier, self.recorded = self.recorded, [*self.recorded, run]
        self.trials[cases] = self.trials[cases].clip(repeats)
        for each in earlier:
            # So that no verifier or command grades an answer again.
            hand_on_notes(shared.project.store, each, run, ["verdicts", "judgements"])
            # The run of first trials is kept, since blockers and max_worse go by it.
            if each.repeats <= repeats and (each.repeats > 1 or repeats == 1) and cases[self._cases_of[each.id]].all():
                forget(shared.project.store, each, lambda: None, force=False)
                self.recorded.remove(each)
        return run

    def _counting(self, plan: StepPlan) -> Control:
        control, before = self._shared.control, self.calls

        def follow(progress: Progress) -> None:
            self.calls = before + progress.done - len(plan.settled) + plan.further_calls
            if control.progress:
                control.progress(progress)

        return control._replace(progress=follow)

    @contextmanager
    def _loaded(self) -> Iterator[LoadedSystem]:
        """Anew for each step, since the two sides may have modules of the same name."""
        with system_loaded(self._shared.project, self.system, self._at) as loaded:
            if self.recorded and (reason := reason_not_to_reuse(self.recorded[-1], loaded, needs_version=False)):
                raise InputError(
                    f"the decision on {self.name} cannot continue: {reason}",
                    f"start again with: {self._shared.command}",
                )
            yield loaded

    def _runs_of_twin(self, loaded: LoadedSystem) -> list[Run]:
        runs = self.twin.runs if self.twin else []
        if any(reason_not_to_reuse(run, loaded, needs_version=True) for run in runs):
            self.twin, runs = None, []
        return runs
