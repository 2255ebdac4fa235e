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
    rankings = {}
    for name in dict.fromkeys(name for own in scores for name in own.measures):
        if len(names) == 1:
            rankings[name] = Ranking(0, [None])
            continue
        means = {at: own.measures[name].mean for at, own in enumerate(scores) if name in own.measures}
        ranked = {at: value for at, value in means.items() if value is not None}
        having = list(ranked)
        # Scores of one name that run opposite ways are not one measure.
        if not having or len({scores[at].measures[name].lower_is_better for at in having}) > 1:
            rankings[name] = Ranking(next(iter(means)), [None] * len(names))
            continue
        # Runs are ranked on the cases that all of them were asked and that are known in all, if there are any.
        samples = known_in_all(scored(having).samples(name))
        if samples[0].rows:
            ranked = {at: math.fsum(taken.per_case()) for at, taken in zip(having, samples, strict=True)}
        best = (min if samples[0].scale.lower_is_better else max)(ranked, key=ranked.__getitem__)
        family = len(having) * (len(having) - 1) // 2
        gaps = [
            _gap(scored([best, at]), name, family) if at in having and at != best else None for at in range(len(names))
        ]
        rankings[name] = Ranking(best, gaps)
    return Standings(list(names), scores, rankings)


def _gap(pair: Scored, name: str, family: int) -> Gap | None:
    best, other = pair.samples(name)
    if not best.rows:
        return None
    diff = measure_diff(best, other, pair.dataset.ids, pair.basis, family)
    if diff.difference is None or diff.interval is None:
        return None
    return Gap(diff.difference, diff.interval, diff.direction, diff.candidate_score.cases)
