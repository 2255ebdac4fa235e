"""Grading answers by hand."""

from typing import Any

from evalstore.project.review import Review, gradable_scorers
from evalstore.runs.record import Run
from evalstore_cli.viewer.addresses import Address
from evalstore_cli.viewer.page_templates import TemplateValues
from evalstore_cli.viewer.pages.choosing import chosen_runs
from evalstore_cli.viewer.snapshot import Snapshot
from evalstore_objects import InputError


def review(now: Snapshot, address: Address) -> TemplateValues:
    chosen = chosen_runs(now, address, "/review", now.usual)
    scorers = list(gradable_scorers(now.project, chosen[-1]))
    options = {"scorer": address.scorer, "split": address.split, "sample": address.sample, "author": address.name}
    try:
        found = _opened(now, chosen, is_going_on=bool(address.item), **options)
    except InputError as problem:
        return {"review": None, "scorers": scorers, "problem": problem}
    items = found.items
    place = items.keys.index(address.item) if address.item in items.keys else None
    return {"review": found, "scorers": scorers, "place": place or 0, "problem": None}


def save_grade(now: Snapshot, address: Address, form: dict[str, str]) -> str:
    shown = review(now, address)
    if shown["problem"]:
        raise shown["problem"]
    items, place = shown["review"].items, shown["place"]
    if address.item not in items.keys:
        raise InputError("that answer is no longer open", "open the review again")
    shown["review"].label(items[place], form.get("grade", ""), form.get("note", ""))
    return address.to("/review", item=items[place + 1].key if items[place + 1 :] else None)


def _opened(now: Snapshot, runs: list[Run], *, is_going_on: bool, **options: Any) -> Review:
    """One that `is_going_on` keeps its items and their order, whatever has been labelled since."""
    if now.is_of_logs:
        raise InputError("labels for a log would be lost", "import it first: evalstore import PATH --as REF")
    key = (*(run.hash for run in runs), *options.items())
    if not is_going_on or key not in now.reviews:
        now.reviews[key] = Review(now.project, runs, **options)
    return now.reviews[key]
