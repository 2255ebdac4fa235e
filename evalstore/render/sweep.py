"""A sweep's plan, and what each factor does."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from evalstore.render.document import BLANK, Block, Grid
from evalstore.render.estimates import calls_text, total_text
from evalstore.render.frontier import frontier_markdown, frontier_tables, recommendation_text
from evalstore.render.markdown import markdown_of
from evalstore.stats.figures import figure, interval_text, money, signed_money
from evalstore.systems.estimates import total_cost
from evalstore.text import as_text, counted, some

if TYPE_CHECKING:
    from evalstore.analysis.effects import Effect, Sweep

MANY_EFFECTS = "An effect is called better or worse only after correcting for multiple comparisons."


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
        cost="unknown" if effect.cost_difference is None else signed_money(effect.cost_difference),
    )


def _caveats(sweep: Sweep) -> Iterator[str]:
    if sweep.is_stopped:
        yield "the sweep was stopped, so these figures cover only the cases answered so far"
    if done := sum(not variant.calls for variant in sweep.variants):
        yield f"{done:,} of {counted(len(sweep.variants), 'variant')} had all their answers in the store already"


def sweep_markdown(sweep: Sweep) -> str:
    """The table of its variants, or that of its plan."""
    if sweep.frontier:
        return frontier_markdown(sweep.frontier, list(_caveats(sweep)))
    return markdown_of(block for block in describe_sweep_plan(sweep) if isinstance(block, str | Grid))


def describe_sweep(sweep: Sweep) -> Iterator[Block]:
    if sweep.frontier:
        yield recommendation_text(sweep.frontier)
    yield from _caveats(sweep)
    yield BLANK
    rows = []
    for each in sweep.effects:
        cells = effect_cells(each)
        rows.append(
            (each.factor, cells.change, each.measure, cells.difference, cells.interval, cells.cost, each.direction)
        )
    yield Grid(rows, ("factor", "change", "measure", "effect", "95% interval", "cost per trial", ""), right=(3, 5))
    yield MANY_EFFECTS
    if sweep.frontier:
        yield BLANK
        yield from frontier_tables(sweep.frontier)


def describe_sweep_plan(plan: Sweep) -> Iterator[Block]:
    fewest, most = sum(each.calls for each in plan.variants), sum(each.most_calls for each in plan.variants)
    calls = counted(fewest, "call") if fewest == most else f"{calls_text(fewest, most)} calls"
    yield f"plan: {plan.design}, {counted(len(plan.variants), 'variant')} of {plan.system}, {calls}"
    rows = [
        (variant.name, *map(as_text, variant.levels.values()), calls_text(variant.calls, variant.most_calls))
        for variant in plan.variants
    ]
    header = ("variant", *plan.variants[0].levels, "calls")
    estimates = [each for variant in plan.variants for each in variant.estimates]
    if not estimates:
        yield Grid(rows, header)
        return
    costs = (total_cost(variant.estimates) for variant in plan.variants)
    rows = [(*row, "unknown" if cost is None else money(cost)) for row, cost in zip(rows, costs, strict=True)]
    yield Grid(rows, (*header, "cost"))
    yield f"cost: {total_text(estimates)}"
    if judges := [each for variant in plan.variants for each in variant.estimates[1:]]:
        yield f"of that, for {counted(sum(each.calls for each in judges), 'call')} to judges: {total_text(judges)}"
    names: dict[str, dict[str, None]] = {}
    for each in estimates:
        if each.calls:
            names.setdefault(each.basis, {})[each.name] = None
    for basis, own in names.items():
        yield f"{some(list(own), 2)}: {basis}"
