"""Success against cost, latency, tokens and calls, for several runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from evalstore.analysis.frontier import AXES, SUCCESS, Frontier, Point
from evalstore.gate.wording import coverage_text
from evalstore.render.document import BLANK, Block, Bullets, Grid
from evalstore.render.markdown import markdown_of
from evalstore.render.runs import in_split
from evalstore.stats.figures import figure, interval_text, money, signed_money
from evalstore.text import as_text, counted

# Every axis but success, which has columns of its own.
_OTHER_AXES = AXES[1:]
_AXIS_FORMATS: dict[str, Callable[[float], str]] = {
    "cost": money,
    "latency": "{:.3f} s".format,
    "tokens": "{:,.0f}".format,
    "calls": "{:.1f}".format,
}


class PointCells(NamedTuple):
    success: str
    interval: str
    # The mean on each axis.
    means: dict[str, str]
    standing: str


def point_cells(point: Point) -> PointCells:
    return PointCells(
        success=figure(point.success),
        interval=interval_text(point.interval),
        means={axis: _mean_text(axis, getattr(point, axis)) for axis in AXES},
        standing=f"beaten by {point.beaten_by[0]}" if point.beaten_by else "front",
    )


def _mean_text(axis: str, value: float | None) -> str:
    return "unknown" if value is None else _AXIS_FORMATS.get(axis, figure)(value)


def describe_frontier(frontier: Frontier) -> Iterator[Block]:
    yield recommendation_text(frontier)
    yield BLANK
    yield from frontier_tables(frontier)


def recommendation_text(frontier: Frontier) -> str:
    return f"recommended: {frontier.recommendation or 'none'}; {frontier.reason}"


def frontier_tables(frontier: Frontier) -> Iterator[Block]:
    """The runs, the gaps between them and the notes, without the recommendation."""
    axes = " and ".join(frontier.axes)
    yield f"{_cases_text(frontier)}, means per trial; a run is on the front if no other beats it on {axes}"
    gaps = {point.left_out for point in frontier.runs}
    if len(gaps) == 1 and all(gaps):
        yield f"left out for all runs: {coverage_text(gaps.pop())}"
    else:
        for point in frontier.runs:
            if point.left_out:
                yield f"left out for {point.name}, and so for all: {coverage_text(point.left_out)}"
    yield BLANK
    yield _points_grid(frontier)
    if frontier.gaps:
        yield BLANK
        yield _gaps_grid(frontier)
    if frontier.notes:
        yield BLANK
        yield from frontier.notes


def _cases_text(frontier: Frontier) -> str:
    return f"{counted(frontier.cases, 'case')}{in_split(frontier.split)}"


def success_label(frontier: Frontier) -> str:
    return f"{frontier.measure} (lower is better)" if frontier.lower_is_better else frontier.measure


def frontier_markdown(frontier: Frontier, caveats: Sequence[str] = ()) -> str:
    """One table, with each run's levels, score, cost and latency."""
    rows = []
    for point in frontier.runs:
        cells = point_cells(point)
        levels = ["" if level is None else as_text(level) for level in point.levels.values()]
        figures = cells.success, cells.interval, str(point.errors), cells.means["cost"], cells.means["latency"]
        rows.append((point.name, *levels, *figures, cells.standing))
    measure = success_label(frontier)
    header = ("run", *frontier.runs[0].levels, measure, "95% interval", "errors", "cost", "latency", "front")
    facts = [f"{_cases_text(frontier)}; cost and latency are means per trial"]
    if gaps := [point.left_out for point in frontier.runs if point.left_out]:
        most = max(gap.not_asked + gap.changed for gap in gaps)
        facts.append(f"left out: at least {counted(most, 'case')} that not every run has answered")
    for gap in frontier.gaps:
        if gap.within_noise and gap.axis == SUCCESS:
            facts.append(f"the gap in {frontier.measure} between {gap.run} and {gap.against} is within noise")
    return markdown_of(
        [recommendation_text(frontier), Grid(rows, header), Bullets([*caveats, *facts, *frontier.notes])]
    )


def _points_grid(frontier: Frontier) -> Grid:
    rows = []
    for point in frontier.runs:
        cells = point_cells(point)
        means = [cells.means[axis] for axis in _OTHER_AXES]
        rows.append((point.name, cells.success, cells.interval, str(point.errors), *means, cells.standing))
    header = ("run", success_label(frontier), "95% interval", "errors", *_OTHER_AXES, "")
    return Grid(rows, header, right=[1, *range(3, len(header) - 1)])


def _gap_text(axis: str, value: float) -> str:
    if axis == "cost":
        return signed_money(value)
    return figure(value, signed=True) + (" s" if axis == "latency" else "")


def _gaps_grid(frontier: Frontier) -> Grid:
    rows = [
        (
            f"{gap.run} against {gap.against}",
            success_label(frontier) if gap.axis == SUCCESS else gap.axis,
            _gap_text(gap.axis, gap.difference),
            f"[{', '.join(_gap_text(gap.axis, end) for end in gap.interval)}]",
            "within noise" if gap.within_noise else "",
        )
        for gap in frontier.gaps
    ]
    return Grid(rows, ("gap", "in", "difference", "95% interval", ""), right=[2])
