"""Each factor's marginal effect: a level against its first, paired by case, averaged over the other factors."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evalstore.analysis.figures import Direction, measure_diff
from evalstore.analysis.frontier import Frontier
from evalstore.analysis.samples import Sample
from evalstore.analysis.scored import Scored
from evalstore.runs.notes import SweepRecord, notes_of_kind
from evalstore.scorers.alignment import ANSWERED
from evalstore.stats.intervals import Interval
from evalstore.store.store import Store
from evalstore.systems.estimates import CostEstimate
from evalstore_objects import Hash


class Effect(Struct, frozen=True, kw_only=True):
    """`direction` allows for all of the sweep's effects in this measure together."""

    factor: str
    level: Any
    against: Any
    measure: str
    difference: float
    interval: Interval
    direction: Direction
    # For one trial, where it is known.
    cost_difference: float | None


class PlannedVariant(Struct, frozen=True):
    name: str
    levels: dict[str, Any]
    calls: int
    # In a dry run: the system's, and then each judge's.
    estimates: list[CostEstimate] = []
    # More than `calls` for a tool loop or a simulated user.
    most_calls: int = 0


class Sweep(Struct, frozen=True, kw_only=True):
    """Without `frontier`, it is only the plan."""

    system: str
    design: str
    variants: list[PlannedVariant]
    # In a dry run, where the cost of every part is known.
    estimated_cost: float | None = None
    # It was stopped, so its figures are those of the cases that every variant had answered.
    is_stopped: bool = False
    effects: list[Effect] = []
    frontier: Frontier | None = None


def sweeps_in(store: Store) -> dict[Hash, SweepRecord]:
    """Those whose runs are all here, newest first."""
    found = [(name, store.objects.load(name, "sweep", SweepRecord)) for name in notes_of_kind(store, "sweep")]
    whole = (each for each in found if all(map(store.runs.get, each[1].runs)))
    return dict(sorted(whole, key=lambda each: each[1].time, reverse=True))


def effects(
    scored: Scored, variants: Sequence[tuple[int, ...]], factors: Mapping[str, Sequence[Any]], front: Frontier
) -> list[Effect]:
    """Each of `variants` is the places of a run's levels."""
    places = {own: at for at, own in enumerate(variants)}
    family = sum(len(levels) - 1 for levels in factors.values())
    found = []
    for name, samples in scored.applying().items():
        for at, (factor, levels) in enumerate(factors.items()):
            for level in range(1, len(levels)):
                after = [own for own in places if own[at] == level]
                sides = [[places[*own[:at], 0, *own[at + 1 :]] for own in after], [places[own] for own in after]]
                old, new = (_averaged([samples[place] for place in side]) for side in sides)
                diff = measure_diff(old, new, scored.dataset.ids, scored.basis, family)
                if diff.difference is None or diff.interval is None:
                    continue
                costs = [[front.runs[place].cost for place in side] for side in sides]
                spent = [math.fsum(filter(None, side)) / len(side) for side in costs if None not in side]
                found.append(
                    Effect(
                        factor=factor,
                        level=levels[level],
                        against=levels[0],
                        measure=name,
                        difference=diff.difference,
                        interval=diff.interval,
                        direction=diff.direction,
                        cost_difference=spent[1] - spent[0] if len(spent) == 2 else None,
                    )
                )
    return found


def _averaged(samples: Sequence[Sample]) -> Sample:
    """A case that is unknown in any of them stays unknown."""
    unknown = set[int]().union(*(each.unknown_rows for each in samples))
    cases = zip(samples[0].rows, zip(*(each.per_case() for each in samples), strict=True), strict=True)
    values: list[Any] = [None if row in unknown else math.fsum(own) / len(own) for row, own in cases]
    measure = replace(samples[0].measure, classes=None, awaited=[], overruled=[])
    return replace(samples[0], measure=measure, repeats=1, values=values, states=ANSWERED * len(values))
