"""A sweep's plan, and what each factor does."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from evalstore.render.document import BLANK, Block, Grid
from evalstore.render.frontier import describe_frontier
from evalstore.stats.figures import figure, interval_text
from evalstore.text import as_text, counted

if TYPE_CHECKING:
    from evalstore.analysis.effects import Effect, Sweep

MANY_EFFECTS = "An effect is called better or worse only if that holds when all of them are allowed for."


class EffectCells(NamedTuple):
    change: str
    difference: str
    interval: str
    cost: str


def effect_cells(effect: Effect) -> EffectCells:
    return EffectCells(
        change=f"{as_text(effect.against)} → {as_text(effect.level)}",
        difference=figure(effect.difference, signed=True),
        interval=interval_text(effect.interval, signed=True),
        cost="unknown" if effect.cost_difference is None else figure(effect.cost_difference, signed=True),
    )


def describe_sweep(sweep: Sweep) -> Iterator[Block]:
    rows = []
    for each in sweep.effects:
        cells = effect_cells(each)
        rows.append(
            (each.factor, cells.change, each.measure, cells.difference, cells.interval, cells.cost, each.direction)
        )
    yield Grid(rows, ("factor", "change", "measure", "effect", "95% interval", "cost", ""), right=(3, 5))
    yield MANY_EFFECTS
    yield BLANK
    if sweep.frontier:
        yield from describe_frontier(sweep.frontier)


def describe_sweep_plan(plan: Sweep) -> Iterator[Block]:
    calls = counted(sum(variant.calls for variant in plan.variants), "call")
    yield f"plan: {plan.design}, {counted(len(plan.variants), 'variant')} of {plan.system}, {calls}"
    rows = [(variant.name, *map(as_text, variant.levels.values()), f"{variant.calls:,}") for variant in plan.variants]
    yield Grid(rows, ("variant", *plan.variants[0].levels, "calls"))
