"""Each page: from an address, by the library's calls, to the values of its template."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

from aiohttp import web
from msgspec.structs import replace

from evalstore.analysis.frontier import AXES
from evalstore.analysis.holdout import record_first_look
from evalstore.analysis.status import unfinished_runs
from evalstore.analysis.text_diff import word_diff
from evalstore.project.comparing import pair_notices
from evalstore.project.showing import case_view
from evalstore.runs.record import Run
from evalstore_cli.viewer.addresses import Address, url
from evalstore_cli.viewer.snapshot import RUNS_ON_A_PAGE, Snapshot
from evalstore_cli.viewer.values import MAX_CHARACTERS, has_images, text_of
from evalstore_objects import EvalstoreError, InputError

TemplateValues: TypeAlias = dict[str, Any]

CASES_ON_A_PAGE = 50


def runs(now: Snapshot, address: Address) -> TemplateValues:
    log, trends = now.history(address.ref, address.q, address.split, address.page)
    pins = [] if now.is_of_logs else now.project.store.pins.entries()
    return progress(now, address) | {"log": log, "trends": trends, "pins": pins, "size": RUNS_ON_A_PAGE}


def progress(now: Snapshot, address: Address) -> TemplateValues:
    return {"unfinished": [] if now.is_of_logs else unfinished_runs(now.project.store)}


def compare(now: Snapshot, address: Address) -> TemplateValues:
    chosen = _chosen(now, address, "/compare", now.usual)
    if len(chosen) > 2:
        raise web.HTTPFound(url("/frontier", run=address.run, split=address.split))
    found = now.comparison(chosen, address.split, address.by)
    places, cases = found.cases.select(address.filter), found.cases
    kinds: tuple[str, ...] = (
        ("all", "worse", "better", "fails", "error") if found.diff else ("all", "fails", "passes", "error")
    )
    if not found.result.measures:
        kinds = ("all", "error")
    first = (address.page - 1) * CASES_ON_A_PAGE
    return {
        "chosen": chosen,
        "found": found,
        "notes": pair_notices(now.project, [name for name, _ in _named(now, chosen)], chosen) if found.diff else [],
        "counts": {kind: len(cases.select(address.filter._replace(show=kind))) for kind in (*kinds, address.show)},
        "lines": cases.lines(places[first : first + CASES_ON_A_PAGE], address.measure),
        "size": CASES_ON_A_PAGE,
    }


def case(now: Snapshot, address: Address) -> TemplateValues:
    chosen = _chosen(now, address, "/case", now.usual)
    view = case_view(now.project, address.id or "", _named(now, chosen), record_first_look)
    around = None
    # A case can be read even where its runs cannot be compared.
    with suppress(InputError):
        if len(chosen) <= 2:
            around = now.comparison(chosen, address.split, address.by).cases.around(view.case, address.filter)
    firsts = [answer.trials[0] for answer in view.runs if answer.trials]
    texts = [
        text_of(trial.output)
        for trial in firsts
        if trial.error is None and trial.stream is None and not has_images(trial.output)
    ]
    is_comparable = len(chosen) == len(texts) == 2 and max(map(len, texts)) <= MAX_CHARACTERS
    spans = word_diff(*texts) if is_comparable else None
    return {"view": view, "around": around, "spans": spans, "size": CASES_ON_A_PAGE}


def frontier(now: Snapshot, address: Address) -> TemplateValues:
    chosen = [] if address.sweep else _chosen(now, address, "/frontier", now.usual_for_frontier)
    names = tuple(dict.fromkeys(run.id for run in chosen))

    def against(axis: str) -> TemplateValues:
        front, effects, measures = now.frontier(names, address.sweep, address.split, address.measure, axis)
        return {"front": front, "effects": effects, "measures": measures, "axis": axis}

    try:
        values = against(address.axis or AXES[1])
        known = (axis for axis in AXES[1:] if any(getattr(point, axis) for point in values["front"].runs))
        return against(address.axis or next(known, AXES[1])) | {"axes": AXES[1:], "problem": None}
    except InputError as problem:
        return {"front": None, "axes": AXES[1:], "axis": address.axis, "problem": problem}


def review(now: Snapshot, address: Address, form: dict[str, str] | None = None) -> TemplateValues:
    """With a `form`, it saves the label and goes on to the next answer."""
    chosen = _chosen(now, address, "/review", now.usual)
    scorers = now.scorers_to_review(chosen[-1])
    options = {"scorer": address.scorer, "split": address.split, "sample": address.sample, "author": address.author}
    try:
        found = now.review(chosen, is_going_on=bool(address.item), **options)
    except InputError as problem:
        if form is not None:
            raise
        return {"review": None, "scorers": scorers, "problem": problem}
    items = found.items
    place = items.keys.index(address.item) if address.item in items.keys else None
    if form is not None:
        if place is None:
            raise InputError(
                "nothing was saved: the project has changed, and that answer is no longer open", "open the review again"
            )
        found.label(items[place], form.get("grade", ""), form.get("note", ""))
        raise web.HTTPSeeOther(address.to("/review", item=items[place + 1].key if items[place + 1 :] else None))
    return {"review": found, "scorers": scorers, "place": place or 0, "problem": None}


def _chosen(now: Snapshot, address: Address, path: str, usual: Callable[[], list[Run]]) -> list[Run]:
    """Refs move, so the browser is sent on to the address with the runs' IDs."""
    chosen = list(map(now.run, address.run or address.ticked[::-1])) or usual()
    if not chosen:
        raise InputError("there are no runs yet", "record one with `evalstore run`, and reload this page")
    if (ids := [run.id for run in chosen]) != address.run:
        raise web.HTTPFound(replace(address, run=ids, ticked=[]).to(path))
    return chosen


def _named(now: Snapshot, chosen: list[Run]) -> list[tuple[str, Run]]:
    return [(now.name_of(run.hash, run.id), run) for run in chosen]


def first_page(now: Snapshot) -> str:
    """It works out the pages that are opened first, so that they answer at once."""
    # Whatever fails here is said on its page.
    with suppress(EvalstoreError, OSError):
        now.history(None, "", None, 1)
        if usual := now.usual():
            now.comparison(usual, None, ())
    is_all = len(now.given) == 1 or (len(now.given) == 2 and now.pairs)
    return url("/compare", run=[run.id for run in now.usual()]) if is_all else "/"
