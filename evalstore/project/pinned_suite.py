"""In a store with no project, such as an auditor's, the newest pin stands in for one. Nothing of it is run."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from evalstore.analysis.scored import Scored
from evalstore.cases.dataset import Dataset
from evalstore.gate.decision import GateInputs
from evalstore.project.config import Config
from evalstore.project.current_cases import CurrentCases
from evalstore.project.evaluated_suite import EvaluatedSuite
from evalstore.reports.report import pinned_inputs
from evalstore.runs.record import Run
from evalstore.scorers.cache import ScoreCache
from evalstore.scorers.checks import Finding
from evalstore.scorers.measures import Scores
from evalstore.scorers.protocol import Scorer
from evalstore.scorers.registry import pure_scorer_of
from evalstore.scorers.selection import applicable_scorers, output_scorers
from evalstore.stats.intervals import Method
from evalstore.store.store import Store
from evalstore.systems.calls import TrialResult
from evalstore.values import Row


class PinnedSuite(EvaluatedSuite):
    """It speaks for the pin's runs. Any other run is treated as in a project with no scorers.

    Making one raises DamagedObject or ValidationError where the pin cannot be read.
    """

    def __init__(self, root: Path, store: Store, config: Config, cases: CurrentCases) -> None:
        super().__init__(root, store, config, cases)
        newest = max(store.pins.entries(), key=lambda entry: entry.time)
        self._name, self._inputs = newest.name, pinned_inputs(store, newest.target)
        scores = [store.objects.load(name, "scores", Scores) for name in self._inputs.scores]
        self._scores = {own.run: own for own in scores}
        self._dataset = Dataset(store.objects, scores[0].dataset)
        pure = {each.name: scorer for each in scores[-1].measures if (scorer := pure_scorer_of(each))}
        self._scorers = output_scorers(pure)
        self._candidate = Run(store.objects, scores[-1].run)
        self.default_runs = [Run(store.objects, own.run).id for own in (scores[0], scores[-1])]

    def _covers(self, runs: Sequence[Run]) -> bool:
        return bool(runs) and all(run.hash in self._scores for run in runs)

    def _speaks_for(self, runs: Sequence[Run]) -> bool:
        """The pin holds its baseline to the candidate's scorers and cases. From Python, it may have had others."""
        if not self._covers(runs):
            return False
        own, candidates = self._noted(runs[-1]), self._noted(self._candidate)
        return own is None or candidates is None or own.is_like(candidates)

    def scorers_for(self, run: Run, dataset: Dataset) -> dict[str, Scorer]:
        """The pin's built-in ones apply to a run that was made from one of its own, too."""
        if run.hash in self._scores or run.record.parent in self._scores:
            return applicable_scorers(run, dataset, self._scorers)
        return super().scorers_for(run, dataset)

    def _scored(self, runs: Sequence[Run], split: str | None, method: Method, cache: ScoreCache) -> Scored:
        if self._speaks_for(runs):
            pinned = set(self._inputs.splits)
            splits = self._dataset.splits_for(split) if split else pinned
            # Only the pin's own cases are sure to have been scored by a judge or by the project's code.
            if splits <= pinned:
                scores = [self._scores[run.hash] for run in runs]
                return Scored(runs, scores, self._dataset, splits, method, self._inputs.cluster, self.annotations)
        return super()._scored(runs, split, method, cache)

    def _counting_looks(self, scored: Scored, record: Callable[[Store, Run, Dataset], None]) -> Scored:
        """What the pin shows was counted when it was made."""
        return scored if scored.dataset is self._dataset else super()._counting_looks(scored, record)

    def case(self, case_id: str, runs: Sequence[Run]) -> Row | None:
        return self._dataset.case(case_id) if self._speaks_for(runs) else super().case(case_id, runs)

    def findings(self, run: Run, case: Row, trials: Sequence[TrialResult]) -> list[dict[str, Finding]]:
        found = super().findings(run, case, trials)
        if self._covers([run]) and case["id"] in self._dataset.ids:
            for trial, own in enumerate(found, self._dataset.ids.index(case["id"]) * run.repeats):
                own.update(self._as_pinned(self._scores[run.hash], trial))
        return found

    def _as_pinned(self, scores: Scores, trial: int) -> Iterator[tuple[str, Finding]]:
        """The values of the scorers that cannot be applied here, or that a person has overruled."""
        for measure in scores.measures:
            is_overruled = any(each.trial == trial for each in measure.overruled)
            if measure.values[trial] is not None and (measure.name not in self._scorers or is_overruled):
                yield measure.name, Finding(measure.values[trial], f"as the pin {self._name} records it", None)

    def gate_inputs(self, scored: Scored) -> GateInputs:
        return self._inputs.terms if self._speaks_for(scored.runs) else super().gate_inputs(scored)

    def notices(self, runs: Sequence[Run]) -> list[str]:
        if not self._speaks_for(runs):
            return super().notices(runs)
        return [f"there is no project here, so the cases, scorers and rules are those of the pin {self._name}"]
