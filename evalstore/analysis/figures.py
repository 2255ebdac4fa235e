"""From scores to means, differences and intervals. The unit is the case: its trials are averaged first."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from evalstore.analysis.basis import Basis
from evalstore.analysis.confusion import Confusion, confusion
from evalstore.analysis.pairs import Pairs
from evalstore.analysis.samples import Sample, known_in_all, picked, trial_rows
from evalstore.scorers.alignment import ERROR, MISSING, NETWORK_ERROR
from evalstore.scorers.checks import Scale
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
    """Errors are counted in trials. None is a pass, and the interval holds whatever the `unknown` ones would give.

    The mean leaves out the cases that await a verdict. If all do, there is no mean and no interval.
    """

    mean: float | None
    interval: Interval | None
    method: str
    # Those that the mean is over, or would be.
    cases: int
    # The cases with the best value, where every case has 0 or 1.
    passed: int | None
    errors: int
    system_errors: int
    network_errors: int
    missing: int
    scorer_errors: int
    # Answers with no verdict or label yet.
    awaited: int
    # The network errors, the scorer errors and the awaited answers together.
    unknown: int
    found_by: str
    overruled: list[Overruling]
    range: Interval
    lower_is_better: bool
    imported: bool
    classification: Confusion | None
    corrected: Corrected | None = None
    # If any: the answers whose faithfulness was judged by the case's context, for want of what they retrieved.
    held_to_case: int | UnsetType = UNSET
    # Where outages or scorer errors weigh on the mean: what it is without their cases, as in a comparison.
    known_mean: float | UnsetType = UNSET


class MeasureDiff(Struct, frozen=True, kw_only=True):
    """The figures are on the cases that are known in both runs. If none is, there is no difference."""

    baseline: float | None
    candidate: float | None
    difference: float | None
    interval: Interval | None
    method: str
    # Where the whole interval lies, whatever the unknowns would give; for one of many, where `family_interval` does.
    direction: Direction
    # Widened so that all of the comparisons hold together.
    family_interval: Interval | None
    better: list[str]
    worse: list[str]
    # The cases that are left out, because a trial of theirs is unknown in either run.
    unknown: list[str]
    baseline_score: MeasureScore
    candidate_score: MeasureScore
    corrected: Corrected | None = None


def measure_score(taken: Sample, basis: Basis) -> MeasureScore:
    per_case = taken.compact_per_case()
    score = _score(taken, per_case, Counter(per_case), basis, taken)
    if not taken.unknown:
        return score
    graded = taken.without(taken.awaited_rows)
    if not taken.has_figure or not graded.rows:
        return replace(score, mean=None, interval=None, passed=None, classification=None)
    ends = [*(score.interval or ()), *(measure_score(taken.assuming(taken.scale.best), basis).interval or ())]
    if graded is not taken:
        per_case = graded.compact_per_case()
        score = _score(graded, per_case, Counter(per_case), basis, taken)
    if graded.unknown and (known := graded.without(graded.unknown_rows)).rows:
        score = replace(score, known_mean=mean(Counter(known.per_case())))
    return replace(score, interval=(min(ends), max(ends)))


def _score(
    taken: Sample, per_case: Sequence[float], tally: Counter[float], basis: Basis, whole: Sample
) -> MeasureScore:
    """The figures are those of `taken`, and the errors those of the `whole` that it is a part of."""
    scale, measure = taken.scale, taken.measure
    interval, method = basis.score_interval(taken, per_case, tally)
    rows = set(whole.rows) if measure.awaited or measure.overruled or measure.held_to_case else set()
    awaited = sum(trial // taken.repeats in rows for trial in measure.awaited)
    network_errors = whole.states.count(NETWORK_ERROR)
    classes = None
    if measure.classes:
        classes = confusion(measure, measure.classes, trial_rows(taken.rows, taken.repeats), taken.repeats)
    return MeasureScore(
        mean=mean(tally),
        interval=interval,
        method=method,
        cases=len(per_case),
        passed=basis.passed(tally, scale),
        errors=whole.errors,
        system_errors=whole.states.count(ERROR),
        network_errors=network_errors,
        missing=whole.states.count(MISSING),
        scorer_errors=len(whole.unknown) - network_errors - awaited,
        awaited=awaited,
        unknown=len(whole.unknown),
        found_by=measure.found_by,
        overruled=[each for each in measure.overruled if each.trial // taken.repeats in rows],
        range=(scale.low, scale.high),
        lower_is_better=scale.lower_is_better,
        imported=measure.is_imported and basis.scores_are_imported,
        classification=classes,
        held_to_case=sum(trial // taken.repeats in rows for trial in measure.held_to_case) or UNSET,
    )


def measure_diff(baseline: Sample, candidate: Sample, ids: Sequence[str], basis: Basis, family: int = 1) -> MeasureDiff:
    """`ids` are those of the whole dataset. `family` is the number of comparisons that this is one of."""
    unknown = naturally(map(ids.__getitem__, baseline.unknown_rows | candidate.unknown_rows))
    old, new = known_in_all([baseline, candidate])
    if not old.rows:
        return _not_compared(measure_score(baseline, basis), measure_score(candidate, basis), unknown)
    before, after, scale = old.compact_per_case(), new.compact_per_case(), old.scale
    paired = Pairs(before, after)
    pairs, (better, worse) = paired.tally, _moved(old, paired)
    interval, method = basis.difference_interval(old, new, pairs, ALPHA)
    widened = basis.difference_interval(old, new, pairs, ALPHA / family)[0] if family > 1 else None
    direction = _direction(widened or interval, scale)
    if unknown and direction != "unclear" and not _holds_anyway(direction, baseline, candidate, basis, ALPHA / family):
        direction = "unclear"
    tallies = Counter[float](), Counter[float]()
    for (earlier, later), count in pairs.items():
        tallies[0][earlier] += count
        tallies[1][later] += count
    first, second = _score(old, before, tallies[0], basis, baseline), _score(new, after, tallies[1], basis, candidate)
    return MeasureDiff(
        baseline=first.mean,
        candidate=second.mean,
        difference=mean(differences(pairs)),
        interval=interval,
        method=method,
        direction=direction,
        family_interval=widened,
        better=naturally(picked(ids, better)),
        worse=naturally(picked(ids, worse)),
        unknown=unknown,
        baseline_score=first,
        candidate_score=second,
    )


def moved_rows(baseline: Sample, candidate: Sample) -> tuple[list[int], list[int]]:
    """The cases that got better and those that got worse, among those that are known in both."""
    old, new = known_in_all([baseline, candidate])
    return _moved(old, _pairs(old, new))


def _pairs(old: Sample, new: Sample) -> Pairs:
    return Pairs(old.compact_per_case(), new.compact_per_case())


def _moved(old: Sample, pairs: Pairs) -> tuple[list[int], list[int]]:
    # Averages of different trials can differ by rounding alone, and that is no move.
    least = (old.scale.high - old.scale.low) * 1e-12
    gains = {pair: (pair[1] - pair[0]) * old.scale.sign for pair in pairs.tally}
    better = {pair for pair, gain in gains.items() if gain > least}
    return pairs.rows(old.rows, better, {pair for pair, gain in gains.items() if gain < -least})


def _not_compared(baseline: MeasureScore, candidate: MeasureScore, unknown: list[str]) -> MeasureDiff:
    return MeasureDiff(
        baseline=baseline.mean,
        candidate=candidate.mean,
        difference=None,
        interval=None,
        method="",
        direction="unclear",
        family_interval=None,
        better=[],
        worse=[],
        unknown=unknown,
        baseline_score=baseline,
        candidate_score=candidate,
    )


def _direction(interval: Interval, scale: Scale) -> Direction:
    least, most = gain_interval(interval, scale.lower_is_better)
    return "better" if least > 0 else "worse" if most < 0 else "unclear"


def _holds_anyway(direction: Direction, baseline: Sample, candidate: Sample, basis: Basis, alpha: float) -> bool:
    """Even if every unknown speaks against it. Outages need not fall on the cases at random."""
    scale = baseline.scale
    earlier, later = (scale.best, scale.worst) if direction == "better" else (scale.worst, scale.best)
    old, new = baseline.assuming(earlier), candidate.assuming(later)
    pairs = _pairs(old, new).tally
    return _direction(basis.difference_interval(old, new, pairs, alpha)[0], scale) == direction


def gain_interval(interval: Interval, lower_is_better: bool) -> Interval:
    """An interval of differences, turned so that a gain is positive."""
    return (-interval[1], -interval[0]) if lower_is_better else interval
