"""How many cases or repeats it takes to show an effect."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.render.document import BLANK, Block, Grid
from evalstore.stats.figures import figure
from evalstore.text import counted

if TYPE_CHECKING:
    from evalstore.analysis.power import Power, SampleSize


def describe_power(power: Power) -> Iterator[Block]:
    for place, name in enumerate(power.measures):
        if place:
            yield BLANK
        yield Grid(list(_rows(power, name)))


def _rows(power: Power, name: str) -> Iterator[tuple[str, str]]:
    size = power.measures[name]
    within = "" if name == "stated" else f" in {name}"
    yield "needs", f"{counted(size.cases_needed, 'case')} to show an effect of {size.effect:g}{within}"
    if size.cases and size.detectable_effect:
        yield "now", f"{counted(size.cases, 'case')} can show an effect of {figure(size.detectable_effect)}"
    if size.observed is not None:
        yield "observed", f"{figure(size.observed, signed=True)}{within}{_settling_text(size.more_to_settle)}"
    yield from _repeats_rows(size)
    yield "assuming", f"variance {size.variance:.4g}, alpha {power.alpha:g} and power {power.power:g}"


def _settling_text(more_cases: int | None) -> str:
    if more_cases is None:
        return ""
    return f": about {counted(more_cases, 'more case')} would settle it" if more_cases else ": these cases settle it"


def _repeats_rows(size: SampleSize) -> Iterator[tuple[str, str]]:
    if size.cases_needed_by_repeats:
        needs = [f"{cases:,} × {repeats}" for repeats, cases in size.cases_needed_by_repeats.items()]
        yield "repeats", f"cases × repeats that would do: {', '.join(needs)}"
        if size.cases:
            enough = counted(size.repeats_needed, "repeat") if size.repeats_needed else "no number of repeats"
            yield "", f"with these {size.cases:,} cases, {enough} would be enough"
    elif size.cases:
        yield "repeats", "to see how much they would help, run both systems with --repeats 2 or more"
