"""A frontier as lines of text, and the options that shape it."""

from collections.abc import Callable, Iterator
from typing import Any

import click

from evalstore.analysis.frontier import AXES, Frontier
from evalstore.gate.wording import coverage_text
from evalstore.render.wording import axis_text
from evalstore.stats.figures import figure, interval_text
from evalstore_cli.terminal import table


def _limits(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    try:
        return {axis.strip(): float(value) for axis, _, value in (each.partition("=") for each in given)}
    except ValueError:
        raise click.BadParameter("write AXIS=NUMBER, as in cost=0.02") from None


def frontier_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option(
            "--require",
            "limits",
            metavar="AXIS=LIMIT",
            multiple=True,
            callback=_limits,
            help="Recommend only a run with at least this success, or at most this on another axis.",
        ),
        click.option(
            "--axis",
            "axes",
            multiple=True,
            type=click.Choice(AXES),
            help="Draw the front over these. The default is success and cost.",
        ),
        click.option(
            "--measure", metavar="NAME", help="The measure of success. The default is a verifier's, or the first."
        ),
    ):
        command = option(command)
    return command


def frontier_lines(found: Frontier) -> Iterator[str]:
    header = ("run", found.measure, "95% interval", "errors", *AXES[1:], "")
    rows = (
        (
            point.name,
            figure(point.success),
            interval_text(point.interval),
            str(point.errors),
            *(axis_text(axis, getattr(point, axis)) for axis in AXES[1:]),
            f"beaten by {point.beaten_by[0]}" if point.beaten_by else "front",
        )
        for point in found.runs
    )
    yield f"{found.cases:,} cases in {found.split}; means for one trial; the front is over {' and '.join(found.axes)}"
    yield from (
        f"left out for {each.name}, and so for all: {coverage_text(each.left_out)}"
        for each in found.runs
        if each.left_out
    )
    yield from ("", *table([header, *rows], right=(1, 3, 4, 5, 6, 7, 8)), "")
    gaps = (
        (
            f"{gap.run} against {gap.against}",
            gap.axis,
            figure(gap.difference, signed=True),
            interval_text(gap.interval, signed=True),
            "within noise" * gap.within_noise,
        )
        for gap in found.gaps
    )
    yield from [*table(gaps, right=[2]), ""] * bool(found.gaps)
    yield from found.notes
    yield f"recommended: {found.recommendation or 'none'}; {found.reason}"
