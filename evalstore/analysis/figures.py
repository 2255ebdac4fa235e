"""From scores to means, differences and intervals. The unit is the case: its trials are averaged first."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Literal, TypeAlias

from msgspec import Struct

from evalstore.analysis.basis import Basis
from evalstore.analysis.confusion import Confusion, confusion
from evalstore.analysis.samples import Sample, trial_rows
from evalstore.scorers.alignment import ANSWERED, ERROR, MISSING, NETWORK_ERROR
from evalstore.scorers.measures import Overruling
from evalstore.stats.intervals import (
    ALPHA,
    Interval,
    differences,
    mean,
)
from evalstore.text import naturally

Direction: TypeAlias = Literal["better", "worse", "unclear"]


class Corrected(Struct, frozen=True):
    """A judge's figure, as people's labels on a random sample of `cases` correct it."""

    value: float
    interval: Interval
    cases: int


class MeasureScore(Struct, frozen=True, kw_only=True):
    """Errors are counted in trials. Each took the measure's worst value, and stayed in the mean."""

    mean: float
    interval: Interval
    method: str
    # Those that the measure applies to.
    cases: int
    # The cases with the value 1, where every case has 0 or 1.
    passed: int | None
    errors: int
    system_errors: int
    network_errors: int
    missing: int
    scorer_errors: int
    # Answers with no verdict or label yet.
    awaited: int
    found_by: str
    overruled: list[Overruling]
    range: Interval
    lower_is_better: bool
    imported: bool
    classification: Confusion | None
    corrected: Corrected | None = None


class MeasureDiff(Struct, frozen=True, kw_only=True):
    baseline: float
    candidate: float
    difference: float
    interval: Interval
    method: str
    # Where the whole interval lies; for one of many comparisons, where `family_interval` does.
    direction: Direction
    # Widened so that all of the comparisons hold together.
    family_interval: Interval | None
    better: list[str]
    worse: list[str]
    baseline_score: MeasureScore
    candidate_score: MeasureScore
    corrected: Corrected | None = None


def measure_score(taken: Sample, basis: Basis) -> MeasureScore:
    per_case = taken.per_case()
    return _score(taken, per_case, Counter(per_case), basis)


def _score(taken: Sample, per_case: list[float], tally: Counter[float], basis: Basis) -> MeasureScore:
    scale = taken.scale
    interval, method = basis.score_interval(taken, per_case, tally)
    errors, classes = taken.errors, taken.measure.classes
    measure = taken.measure
    rows = set(taken.rows) if measure.awaited or measure.overruled else set()
    awaited = sum(trial // taken.repeats in rows for trial in measure.awaited)
    return MeasureScore(
        mean=mean(tally),
        interval=interval,
        method=method,
        cases=len(per_case),
        passed=basis.passed(tally, scale),
        errors=errors,
        system_errors=taken.states.count(ERROR),
        network_errors=taken.states.count(NETWORK_ERROR),
        missing=taken.states.count(MISSING),
        scorer_errors=errors - len(taken.states) + taken.states.count(ANSWERED) - awaited,
        awaited=awaited,
        found_by=measure.found_by,
        overruled=[each for each in measure.overruled if each.trial // taken.repeats in rows],
        range=(scale.low, scale.high),
        lower_is_better=scale.lower_is_better,
        imported=taken.measure.is_imported and basis.scores_are_imported,
        classification=confusion(taken.measure, classes, trial_rows(taken.rows, taken.repeats), taken.repeats)
        if classes
        else None,
    )


def measure_diff(baseline: Sample, candidate: Sample, ids: Sequence[str], basis: Basis, family: int = 1) -> MeasureDiff:
    """`ids` are those of the whole dataset. `family` is the number of comparisons that this is one of."""
    before, after, scale = baseline.per_case(), candidate.per_case(), baseline.scale
    span = scale.high - scale.low
    pairs = Counter(zip(before, after, strict=True))
    # Averages of different trials can differ by rounding alone, and that is no move.
    gains = {pair: (pair[1] - pair[0]) * scale.sign for pair in pairs if abs(pair[1] - pair[0]) > span * 1e-12}
    moved = list(map(gains.get, zip(before, after, strict=True)))
    moved_ids = list(zip(map(ids.__getitem__, compress(baseline.rows, moved)), filter(None, moved), strict=True))
    interval, method = basis.difference_interval(baseline, candidate, pairs, ALPHA)
    widened = basis.difference_interval(baseline, candidate, pairs, ALPHA / family)[0] if family > 1 else None
    least, most = gain_interval(widened or interval, scale.lower_is_better)
    tallies = Counter[float](), Counter[float]()
    for (old, new), count in pairs.items():
        tallies[0][old] += count
        tallies[1][new] += count
    first, second = _score(baseline, before, tallies[0], basis), _score(candidate, after, tallies[1], basis)
    return MeasureDiff(
        baseline=first.mean,
        candidate=second.mean,
        difference=mean(differences(pairs)),
        interval=interval,
        method=method,
        direction="better" if least > 0 else "worse" if most < 0 else "unclear",
        family_interval=widened,
        better=naturally(case for case, gain in moved_ids if gain > 0),
        worse=naturally(case for case, gain in moved_ids if gain < 0),
        baseline_score=first,
        candidate_score=second,
    )


def gain_interval(interval: Interval, lower_is_better: bool) -> Interval:
    """An interval of differences, turned so that a gain is positive."""
    return (-interval[1], -interval[0]) if lower_is_better else interval
