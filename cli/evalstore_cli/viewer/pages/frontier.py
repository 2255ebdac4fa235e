"""Which runs give the most for their cost."""

import re
from typing import NamedTuple

from aiohttp import web

from evalstore.analysis.frontier import AXES, SUCCESS, Frontier, Point
from evalstore.cases.fields import ALL, HOLDOUT
from evalstore.render.plots import Axis, is_crowded
from evalstore.runs.record import Run
from evalstore.text import as_text, naturally, quoted
from evalstore_cli.viewer.addresses import Address
from evalstore_cli.viewer.page_templates import TemplateValues
from evalstore_cli.viewer.pages.choosing import chosen_runs
from evalstore_cli.viewer.snapshot import Snapshot
from evalstore_objects import Hash, InputError

NO_LIMITS = "none"


class _Plot(NamedTuple):
    """`points` are in the order of drawing, and each has its label unless that would run into another."""

    axis: str
    across: Axis
    up: Axis
    points: list[tuple[Point, str | None]]


def frontier(now: Snapshot, address: Address) -> TemplateValues:
    """What the address leaves open is as the sweep had it, or else as the command has it."""
    if not address.pairs() and (own := _sweep_of(now, now.usual_for_frontier())):
        raise web.HTTPFound(address.to("/frontier", sweep=own))
    swept = now.sweep(address.sweep) if address.sweep else None
    if swept and swept.split and not address.split:
        if swept.split in (HOLDOUT, ALL) and HOLDOUT in now.splits([]):
            raise InputError(
                f"this sweep was run on the split {swept.split}, which is not shown by default",
                "choose that split to see it",
            )
        raise web.HTTPFound(address.to("/frontier", split=swept.split))
    chosen = list(map(now.run, swept.runs)) if swept else chosen_runs(now, address, "/frontier", now.usual_for_frontier)
    ids = tuple(run.id for run in chosen) if swept else tuple(dict.fromkeys(run.id for run in chosen))
    measure = address.measure or (swept.measure if swept else None)
    axes = (SUCCESS, address.axis) if address.axis else tuple(swept.axes if swept else ())
    limits = _limits(address.require) if address.require else swept.limits if swept else {}
    values: TemplateValues = {
        "swept": swept,
        "NO_LIMITS": NO_LIMITS,
        "splits": now.splits(chosen),
        "axes": AXES[1:],
        "require": address.require or " ".join(f"{axis}={limit:.12g}" for axis, limit in limits.items()),
        "other_refs": [] if swept else naturally(name for name, run in now.named.items() if run.id not in ids),
    }
    try:
        found = now.frontier(ids, address.sweep, address.split, measure, axes, tuple(limits.items()))
    except InputError as problem:
        return values | {"found": None, "problem": problem}
    labels = {point.name: _levels_text(point) if swept else point.name for point in found.frontier.runs}
    return values | {"found": found, "problem": None, "labels": labels, "plot": _plot(found.frontier, labels)}


def _sweep_of(now: Snapshot, runs: list[Run]) -> Hash | None:
    """The last sweep of just these runs. Without its limits, they would get another recommendation than it gave."""
    hashes = {run.hash for run in runs}
    return next((name for name, each in now.sweeps.items() if {now.run(own).hash for own in each.runs} == hashes), None)


def _limits(text: str) -> dict[str, float]:
    pairs = (part.partition("=") for part in re.sub(r"\s*=\s*", "=", text).replace(",", " ").split())
    try:
        return {axis: float(number) for axis, _, number in pairs if axis != NO_LIMITS}
    except ValueError:
        hint = f"write them like cost=0.02 success=0.8, or write {NO_LIMITS}"
        raise InputError(f"the limits {quoted(text)} cannot be read", hint) from None


def _levels_text(point: Point) -> str:
    return " · ".join(as_text(level) for level in point.levels.values())


def _plot(front: Frontier, labels: dict[str, str]) -> _Plot | None:
    """Where the front is over success alone, any axis that is known spreads the points out."""
    known = (axis for axis in (*front.axes, *AXES) if any(getattr(point, axis) is not None for point in front.runs))
    axis = next((axis for axis in known if axis != SUCCESS), None)
    if axis is None:
        return None
    drawn = [point for point in front.runs if getattr(point, axis) is not None]
    across = Axis.over([getattr(point, axis) for point in drawn], 5)
    up = Axis.over([end for point in drawn for end in point.interval], 5)
    points: list[tuple[Point, str | None]] = []
    labelled: list[tuple[float, float]] = []
    for point in sorted(drawn, key=lambda point: (point.name != front.recommendation, bool(point.beaten_by))):
        place = across.percent(getattr(point, axis)), up.percent(point.success)
        has_room = not is_crowded(place, labelled)
        if has_room:
            labelled.append(place)
        points.append((point, labels[point.name] if has_room else None))
    # What is drawn last lies on top, and takes the click.
    return _Plot(axis, across, up, points[::-1])
