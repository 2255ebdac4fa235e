"""From scores to means, differences and intervals. The unit is the case: its trials are averaged first."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Literal

from msgspec import Struct

from evalstore.scoring.alignment import ANSWERED, CHANGED, ERROR, MISSING, NETWORK_ERROR, NOT_ASKED
from evalstore.scoring.scores import Measure, Scores, per_trial
from evalstore.stats.intervals import Interval, Method, difference_interval, differences, mean, mean_interval
from evalstore.text import naturally


class MeasureScore(Struct, frozen=True, kw_only=True):
    """Errors are counted in trials. Each took the measure's worst value, and stayed in the mean."""

    mean: float
    interval: Interval
    method: str
    # The cases that passed, where every case is a plain pass or fail.
    passed: int | None
    errors: int
    system_errors: int
    network_errors: int
    missing: int
    scorer_errors: int
    range: Interval
    imported: bool


class MeasureDiff(Struct, frozen=True, kw_only=True):
    baseline: float
    candidate: float
    difference: float
    interval: Interval
    method: str
    # Where the whole interval lies.
    direction: Literal["better", "worse", "unclear"]
    better: list[str]
    worse: list[str]
    baseline_score: MeasureScore
    candidate_score: MeasureScore


class Coverage(Struct, frozen=True):
    """The selected cases that a run has no answer to count for. They are left out, not failed."""

    not_asked: int
    changed: int

    def __bool__(self) -> bool:
        return bool(self.not_asked or self.changed)


def coverage(scores: Scores, selected: list[bool]) -> tuple[list[bool], Coverage]:
    """A flag for each selected case that the run covers, and the count of the others."""
    states = scores.states[:: scores.repeats]
    if NOT_ASKED not in states and CHANGED not in states:
        return selected, Coverage(0, 0)
    chosen = "".join(compress(states, selected))
    covered = [flag and state not in (NOT_ASKED, CHANGED) for flag, state in zip(selected, states, strict=True)]
    return covered, Coverage(chosen.count(NOT_ASKED), chosen.count(CHANGED))


class Sample(Struct, frozen=True):
    """One measure of one run on some cases, trial by trial."""

    values: list[int | float | None]
    states: str
    repeats: int
    low: float
    high: float
    imported: bool

    def subset(self, places: Sequence[int]) -> "Sample":
        rows = [place * self.repeats + trial for place in places for trial in range(self.repeats)]
        values, states = list(map(self.values.__getitem__, rows)), "".join(map(self.states.__getitem__, rows))
        return Sample(values, states, self.repeats, self.low, self.high, self.imported)

    def per_case(self) -> list[float]:
        filled: list[float] = self.values  # type: ignore[assignment]
        if None in self.values:
            filled = [self.low if value is None else value for value in self.values]
        if self.repeats == 1:
            return filled
        trials = zip(*[iter(filled)] * self.repeats, strict=True)
        # Equal trials give exactly their value, which a sum and a division need not.
        return [own[0] if own.count(own[0]) == self.repeats else math.fsum(own) / self.repeats for own in trials]


def sample(scores: Scores, measure: Measure, flags: list[bool], bounds: Interval | None = None) -> Sample:
    values, states = measure.values, scores.states
    if not all(flags):
        rows = per_trial(flags, scores.repeats)
        values, states = list(compress(values, rows)), "".join(compress(states, rows))
    low, high = bounds or (measure.low, measure.high)
    return Sample(values, states, scores.repeats, low, high, measure.scorer is None)


def measure_score(taken: Sample, method: Method) -> MeasureScore:
    tally = Counter(taken.per_case())
    interval, used = mean_interval(tally, taken.low, taken.high, method)
    errors = taken.values.count(None)
    return MeasureScore(
        mean=mean(tally),
        interval=interval,
        method=used,
        passed=tally[1] if (taken.low, taken.high) == (0, 1) and tally.keys() <= {0, 1} else None,
        errors=errors,
        system_errors=taken.states.count(ERROR),
        network_errors=taken.states.count(NETWORK_ERROR),
        missing=taken.states.count(MISSING),
        scorer_errors=errors - len(taken.states) + taken.states.count(ANSWERED),
        range=(taken.low, taken.high),
        imported=taken.imported,
    )


def measure_diff(baseline: Sample, candidate: Sample, ids: Sequence[str], method: Method) -> MeasureDiff:
    before, after = baseline.per_case(), candidate.per_case()
    # Averages of different trials can differ by rounding alone, and that is no move.
    noise = (baseline.high - baseline.low) * 1e-12
    pairs = Counter(zip(before, after, strict=True))
    moves = {pair: pair[1] - pair[0] for pair in pairs if abs(pair[1] - pair[0]) > noise}
    moved = list(map(moves.get, zip(before, after, strict=True)))
    moved_ids = list(zip(compress(ids, moved), filter(None, moved), strict=True))
    interval, used = difference_interval(pairs, baseline.low, baseline.high, method)
    first, second = measure_score(baseline, method), measure_score(candidate, method)
    return MeasureDiff(
        baseline=first.mean,
        candidate=second.mean,
        difference=mean(differences(pairs)),
        interval=interval,
        method=used,
        direction="better" if interval[0] > 0 else "worse" if interval[1] < 0 else "unclear",
        better=naturally(case for case, move in moved_ids if move > 0),
        worse=naturally(case for case, move in moved_ids if move < 0),
        baseline_score=first,
        candidate_score=second,
    )
