"""The frontier of some runs, or of a sweep's, by the same call as `frontier` and `sweep` make."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evalstore.analysis.effects import Effect, effects
from evalstore.analysis.frontier import Frontier, frontier
from evalstore.analysis.scored import Scored
from evalstore.runs.notes import SweepRecord


class Front(NamedTuple):
    frontier: Frontier
    effects: list[Effect]
    # Those that the runs share.
    measures: list[str]


def front_of(
    scored: Scored,
    names: Sequence[str],
    swept: SweepRecord | None,
    measure: str | None,
    axes: Sequence[str],
    limits: Mapping[str, float],
) -> Front:
    if swept is None:
        return Front(frontier(scored, names, measure, axes, limits), [], scored.names)
    levels: list[dict[str, Any]] = [
        {factor: own[place] for (factor, own), place in zip(swept.factors, places, strict=True)}
        for places in swept.places
    ]
    found = frontier(scored, swept.names or names, measure, axes, limits, levels)
    return Front(found, effects(scored, swept.places, dict(swept.factors), found), scored.names)
