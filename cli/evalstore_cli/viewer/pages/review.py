"""Grading and tagging answers by hand, and a person's list of their grades."""

from typing import Any

from aiohttp import web
from msgspec.structs import replace

from evalstore.analysis.filters import CaseFilter
from evalstore.project.filtering import Filtered
from evalstore.project.review import Review, gradable_scorers, likely_scorers
from evalstore.project.review_items import ReviewItem
from evalstore.project.sheets import shown_annotations
from evalstore.project.tagging import TagChange
from evalstore.runs.record import Run
from evalstore.scorers.labels import runs_labelled_by
from evalstore.scorers.tags import tags_in
from evalstore_cli.viewer.addresses import Address
from evalstore_cli.viewer.page_templates import TemplateValues
from evalstore_cli.viewer.pages.choosing import chosen_runs
from evalstore_cli.viewer.snapshot import Snapshot
from evalstore_objects import InputError

_GRADES_ON_A_PAGE = 50


def review(now: Snapshot, address: Address) -> TemplateValues:
    chosen = chosen_runs(now, address, "/review", now.usual)
    shown: TemplateValues = {"scorers": list(gradable_scorers(now.project, chosen[-1])), "chosen": chosen}
    try:
        found = _opened(now, chosen, address)
    except InputError as problem:
        return shown | {"review": None, "problem": problem}
    labels = found.own_labels()
    newest_first = sorted(labels, key=lambda key: labels[key].time, reverse=True)
    shown |= {"review": found, "problem": None, "labels": labels, "newest_first": newest_first, "item": None}
    if address.item in found.keys:
        return shown | _about(found, found.item(address.item or ""), address)
    if address.mine:
        return shown | {"elsewhere": _elsewhere(now, found), "size": _GRADES_ON_A_PAGE}
    # Each answer has an address of its own, so that Back and reload show the answer that was seen.
    if first := next(iter(found.still_open()), None):
        raise web.HTTPFound(address.to("/review", item=first))
    return shown | {"open_elsewhere": _open_elsewhere(now, chosen, address, found.measure)}


def _open_elsewhere(now: Snapshot, runs: list[Run], address: Address, measure: str) -> dict[str, int]:
    """How many answers each other `human` scorer still waits for, since the gate waits for them too."""
    scorers = gradable_scorers(now.project, runs[-1])
    others = (name for name, scorer in scorers.items() if scorer.found_by == "person" and name != measure)
    counts = {name: len(_opened(now, runs, replace(address, scorer=name)).still_open()) for name in others}
    return {name: count for name, count in counts.items() if count}


def _elsewhere(now: Snapshot, found: Review) -> list[tuple[list[Run], str]]:
    """The runs and the measures of the author's other grades. These runs stay together, to keep them blind."""
    here = {run.hash for run in found.runs}
    labelled = runs_labelled_by(now.project.store, found.author)
    measures = sorted({measure for run, measure in labelled if run.hash in here} - {found.measure})
    others = [([run], measure) for run, measure in labelled if run.hash not in here]
    return [*((list(found.runs), measure) for measure in measures), *others]


def _about(found: Review, item: ReviewItem, address: Address) -> TemplateValues:
    annotation, place = shown_annotations(found, [item.key]).get(item.key), found.keys.index(item.key)
    still_open = found.still_open()
    return {
        "item": item,
        "tags": annotation.tags if annotation else [],
        "note": found.own_note(item.key),
        "still_open": still_open,
        "previous": found.keys[place - 1] if place and not address.mine else None,
        "onward": _onward(found, item.key, still_open, address),
    }


def _onward(found: Review, key: str, still_open: list[str], address: Address) -> str:
    """The next answer that is open. After the last one, the review starts again with any that were skipped."""
    later = set() if address.mine else set(found.keys[found.keys.index(key) + 1 :])
    return address.to("/review", item=next((each for each in still_open if each in later), None))


def save_grade(now: Snapshot, address: Address, form: dict[str, str]) -> str:
    """A field counts only if it was changed, so a page that is out of date undoes nothing."""
    found = _opened(now, chosen_runs(now, address, "/review", now.usual), address)
    if address.item not in found.keys:
        raise InputError("the project has changed, and this answer is no longer in the review", "open Review again")
    item, grade = found.item(address.item or ""), form.get("grade", "").strip()
    note = None if form.get("note", "") == form.get("shown_note", "") else form.get("note", "").strip()
    change = TagChange.between(tags_in(form.get("shown_tags", "")), tags_in(form.get("tags", "")))
    if not (grade or change or note is not None):
        raise InputError(
            "nothing was saved: there is no grade, and no new tag or note", "give one, or skip this answer"
        )
    # A note that was there is changed where it is. A new one goes with the grade, if there is one.
    is_rewritten = note is not None and bool(form.get("shown_note") or not grade)
    if grade:
        found.label(item, grade, None if is_rewritten else note)
    if is_rewritten:
        found.rewrite_note(item, note or "")
    found.save_tags({item.key: change})
    return _onward(found, item.key, found.still_open(), address)


def _opened(now: Snapshot, runs: list[Run], address: Address) -> Review:
    """From one answer to the next, the review is kept, so its answers are read once."""
    if now.is_of_logs:
        raise InputError(
            "a log that is read from its path cannot keep grades", "import it first: evalstore import PATH --as REF"
        )
    where = CaseFilter.parse(address.where)
    likely = likely_scorers(now.project, runs[-1], where)
    if address.measure in gradable_scorers(now.project, runs[-1]):
        likely = [address.measure]
    options: dict[str, Any] = {"scorer": address.scorer or next(iter(likely), None), "author": address.name}
    if address.mine:
        return Review(now.project, runs, mine=True, **options)
    options |= {"split": address.split, "sample": address.sample}
    key = (*(run.hash for run in runs), address.filter, *options.items())
    if not address.item or key not in now.reviews:
        if address.filter.is_narrowing:
            # The very answers that the list of cases has under this filter.
            found = now.comparison(runs[-2:], address.split, ())
            answers = Filtered(found.scored.only(-1), found.cases.trials(address.filter).tolist()).answer_keys()
            now.reviews[key] = Review(now.project, runs[-1:], answers=answers, **options)
        else:
            now.reviews[key] = Review(now.project, runs, **options)
    return now.reviews[key]
