"""Several runs side by side, each with its paired gap to the best."""

import math
from collections.abc import Callable, Sequence

from msgspec import Struct

from evalstore.analysis.figures import Direction, measure_diff
from evalstore.analysis.samples import known_in_all
from evalstore.analysis.score import Score, score
from evalstore.analysis.scored import Scored
from evalstore.stats.intervals import Interval


class Gap(Struct, frozen=True):
    """A run less the best, on the `cases` that they share. `direction` allows for the best being picked from many."""

    difference: float
    interval: Interval
    direction: Direction
    cases: int


class Ranking(Struct, frozen=True):
    """A place in `runs`, and a gap for each of them: None for the best, and for one that cannot be compared."""

    best: int
    gaps: list[Gap | None]


class Standings(Struct, frozen=True):
    names: list[str]
    runs: list[Score]
    measures: dict[str, Ranking]


def standings(
    scored: Callable[[Sequence[int]], Scored], names: Sequence[str], by: Sequence[str], *, failing: bool = False
) -> Standings:
    """`scored` gives the runs at some places in `names`."""
    scores = [score(scored([place]), by, failing=failing) for place in range(len(names))]
    measures = dict.fromkeys(name for own in scores for name in own.measures)
    return Standings(list(names), scores, {name: _ranking(scored, scores, name) for name in measures})


def _ranking(scored: Callable[[Sequence[int]], Scored], scores: Sequence[Score], name: str) -> Ranking:
    means = {at: own.measures[name].mean for at, own in enumerate(scores) if name in own.measures}
    ranked = {at: value for at, value in means.items() if value is not None}
    having, places = list(ranked), range(len(scores))
    # Scores of one name that run opposite ways are not one measure.
    if len(having) < 2 or len({scores[at].measures[name].lower_is_better for at in having}) > 1:
        return Ranking(next(iter(having or means)), [None] * len(scores))
    # Runs are ranked on the cases that all of them were asked and that are known in all, if there are any.
    samples = known_in_all(scored(having).samples(name))
    if cases := len(samples[0].rows):
        ranked = {at: math.fsum(taken.per_case()) for at, taken in zip(having, samples, strict=True)}
    sign, family = samples[0].scale.sign, len(having) * (len(having) - 1) // 2
    best = max(ranked, key=lambda at: ranked[at] * sign)
    while True:
        gaps = [_gap(scored([best, at]), name, family) if at in having and at != best else None for at in places]
        # One run of a few cases must not pick the best of the others: a lead on more cases overturns that choice.
        ahead = {at: gap for at, gap in enumerate(gaps) if gap and gap.cases > cases and gap.difference * sign > 0}
        if not ahead:
            return Ranking(best, gaps)
        best = max(ahead, key=lambda at: ahead[at].difference * sign)
        cases = ahead[best].cases


def _gap(pair: Scored, name: str, family: int) -> Gap | None:
    best, other = pair.samples(name)
    if not best.rows:
        return None
    diff = measure_diff(best, other, pair.dataset.ids, pair.basis, family)
    if diff.difference is None or diff.interval is None:
        return None
    return Gap(diff.difference, diff.interval, diff.direction, diff.candidate_score.cases)
