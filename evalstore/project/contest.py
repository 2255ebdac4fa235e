"""The two sides of a decision, asked, graded and scored together."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from evalstore.analysis.scored import Scored
from evalstore.gate.forecast import noise_of
from evalstore.gate.stopped import Noise
from evalstore.project.contender import Contender, Shared
from evalstore.project.judging import GradingJob, has_graders
from evalstore.runs.model_versions import model_versions
from evalstore.runs.record import Run
from evalstore.runs.reuse import results_of
from evalstore.scorers.cache import ScoreCache
from evalstore.scorers.measures import Scores
from evalstore.scorers.steps import step_row, steps_of
from evalstore.stats.arrays import Flags
from evalstore.text import some
from evalstore_objects import canonical

# The share of the cases that must have a round of trials in the store for all to be brought up to it.
_MOSTLY = 0.8


class ModelChanged(Exception):
    """Stored answers are of a model that no longer answers to its name, so the decision starts again without them."""


class Contest:
    """The candidate is the last of the `sides`. It is asked first, and so shows what the baseline needs."""

    def __init__(
        self, shared: Shared, sides: Sequence[Contender], max_repeats: int, notify: Callable[[str], None]
    ) -> None:
        self._shared, self.sides, self._max_repeats, self._notify = shared, sides, max_repeats, notify
        self.names: Sequence[str] = [side.name for side in sides]
        self._is_repeated = [False] * len(sides)
        self._firsts: Sequence[Run] = ()
        # By run: the cases that it has been graded on, and its scores since then.
        self._graded: dict[str, Flags] = {}
        self._scores: dict[str, Scores] = {}

    def stored_cases(self) -> Flags:
        stored = self._shared.selected
        for side in self.sides:
            if side.system:
                stored = stored & (side.trials > 0)
        return stored

    def stored_rounds(self) -> int:
        repeated = compress(self.sides, self._is_repeated)
        trials = np.minimum.reduce([side.trials[self._shared.selected] for side in repeated])
        return max(1, int(np.quantile(trials, 1 - _MOSTLY, method="lower")))

    def ask(self, cases: Flags) -> Scored:
        self._firsts = [self._run_of(side, cases, 1) for side in reversed(self.sides)][::-1]
        return self._scored(self._firsts, cases)

    def measure_noise(self, sample: Flags, *, must_repeat: bool) -> list[Noise | None]:
        tried: list[Run | None] = [None] * len(self.sides)
        if must_repeat or not self.sides[0].twin:
            for place, side in enumerate(self.sides):
                has_two = self._shared.selected & (side.trials > 1)
                # A new case in the sample is no reason to measure again.
                is_enough = has_two.any() and has_two.sum() >= _MOSTLY * sample.sum()
                run = self._run_of(side, has_two if is_enough else sample, 2)
                tried[place] = run if run.repeats > 1 else None
                self._is_repeated[place] = bool(side.system) and _varies(run)
        self._is_repeated[-1] |= must_repeat
        return self._noises(tried)

    def repeat(self, rounds: int) -> tuple[Scored, list[Noise | None]]:
        runs = [
            self._run_of(side, self._shared.selected, rounds) if is_repeated else first
            for side, is_repeated, first in zip(self.sides, self._is_repeated, self._firsts, strict=True)
        ]
        return self._scored(runs, self._shared.selected), self._noises(runs)

    def _noises(self, runs: Sequence[Run | None]) -> list[Noise | None]:
        noises: list[Noise | None] = []
        for side, is_repeated, run in zip(self.sides, self._is_repeated, runs, strict=True):
            if run and (is_repeated or (not side.system and _varies(run))):
                scores = self._scores_of(run, self._shared.selected)
                noises.append(noise_of(scores, self._shared.selected, self._max_repeats if is_repeated else None))
            else:
                noises.append(None)
        # A run with one trial does not show its noise, so it is taken to have as much as the candidate.
        if not self.sides[0].system and self._firsts[0].repeats == 1 and noises[-1]:
            noises[0] = Noise(noises[-1].squares, None)
        return noises

    def _run_of(self, side: Contender, cases: Flags, repeats: int) -> Run:
        run = side.run_of(cases, repeats)
        if run in side.recorded:
            stored = model_versions(each for own in self.sides for each in own.stored)
            retired = self._shared.retired_models
            for (name, family), models in model_versions([run]).items():
                before = stored.get((name, family), set()) - retired
                if before and (now := models - before - retired):
                    self._notify(
                        f"{name} is now {some(sorted(now))}, so the answers of {some(sorted(before))} are asked again"
                    )
                    retired |= before
                    raise ModelChanged
        return run

    def _scored(self, runs: Sequence[Run], cases: Flags) -> Scored:
        shared = self._shared
        scores = [self._scores_of(run, cases) for run in runs]
        splits = shared.dataset.splits_for(shared.split)
        return Scored(runs, scores, shared.dataset, splits, cluster=shared.project.cases.config.cluster)

    def _scores_of(self, run: Run, cases: Flags) -> Scores:
        """A stored run's graders are asked only about the cases that are compared."""
        shared = self._shared
        graded = self._graded.get(run.id, np.zeros(len(cases), bool))
        if has_graders(shared.project) and not graded[cases].all():
            job = GradingJob(shared.project, run, cases=cases.tolist())
            job.ask(shared.ledger.charging(shared.control), shared.command)
            self._graded[run.id] = graded | cases
            self._scores.pop(run.id, None)
        if run.id not in self._scores:
            kept = {each.id for side in self.sides for each in side.runs}
            self._scores = {name: scores for name, scores in self._scores.items() if name in kept}
            selected = shared.selected.tolist()
            [self._scores[run.id]] = shared.project.suite.scores_of([run], shared.dataset, selected, ScoreCache())
        return self._scores[run.id]


def _varies(run: Run) -> bool:
    """Whether any case has two trials with different results. An unknown shows nothing."""
    firsts: dict[str, bytes] = {}
    for line in results_of(run, with_failures=True):
        # A chat or an agent may come to the same last words in another way, and scorers see that too.
        steps = list(map(step_row, steps_of(line.output, line.events, line.tool_calls)))
        result = canonical.encode([_without_call_ids(line.output), line.error is None, steps, line.scores])
        if firsts.setdefault(line.id, result) != result:
            return True
    return False


def _without_call_ids(output: object) -> object:
    """A server gives each tool call a new id, even where the call is the same."""
    if isinstance(output, dict) and isinstance(calls := output.get("tool_calls"), list):
        return output | {"tool_calls": [call | {"id": None} if isinstance(call, dict) else call for call in calls]}
    return output
