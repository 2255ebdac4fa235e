"""Asks a person for a grade on each answer of a review, with one key each, and takes their tags and notes."""

import sys
from collections.abc import Iterator

import typer

from evalstore import InputError, Review
from evalstore.project.review_items import ReviewItem
from evalstore.project.sheets import shown_annotations
from evalstore.render.document import BLANK, Block, Labelled
from evalstore.render.tags import annotation_rows
from evalstore.scorers.grades import grade_text
from evalstore_cli.keys import read_key
from evalstore_cli.terminal import write_blocks, write_notices

_COMMANDS = _TAG, _NOTE, _SKIP, _BACK, _QUIT = "t", "m", "s", "b", "q"


def ask_for_grades(review: Review) -> tuple[int, int]:
    """Saves each grade and tag as it is given. It returns how many answers were graded, and how many tagged."""
    if not sys.stdin.isatty():
        raise InputError(
            "a review needs a terminal",
            "run it in one, use `evalstore view`, or write a sheet with --out FILE, and read it back with --from FILE",
        )
    grades, legend = _grade_keys(review)
    place, note, graded = 0, "", set()
    tagged = set()
    while place < len(review.items):
        item = review.items[place]
        write_blocks(_screen(review, place, legend))
        key = read_key([*grades, *_COMMANDS], review.grades) or _QUIT
        if key == _TAG:
            if _ask_for_tags(review, item):
                tagged.add(place)
            continue
        if key == _NOTE:
            note = _read_line("note") or note
            continue
        if key not in _COMMANDS:
            review.label(item, grades.get(key, key), note or None)
            graded.add(place)
        elif note:
            review.rewrite_note(item, note)
        if key == _QUIT:
            break
        place = max(0, place - 1) if key == _BACK else place + 1
        note = ""
    return len(graded), len(tagged)


def _ask_for_tags(review: Review, item: ReviewItem) -> bool:
    """Whether any was given or taken off."""
    words = [word.strip() for word in _read_line("tags, separated by commas; -TAG removes one").split(",")]
    added = [word for word in words if word and not word.startswith("-")]
    removed = [word[1:] for word in words if word.startswith("-")]
    try:
        review.tag(item, added, remove=removed)
    except InputError as error:
        write_notices([f"nothing was tagged: {error.message}; {error.hint}"])
        return False
    return bool(added or removed)


def _read_line(prompt: str) -> str:
    """Ctrl-C gives up the line, and not the review."""
    try:
        return str(typer.prompt(prompt, default="", show_default=False, err=True))
    except typer.Abort:
        return ""


def _grade_keys(review: Review) -> tuple[dict[str, str], str]:
    """The letters that give a grade, and the legend of all that do."""
    if not review.can_grade:
        return {}, ""
    if review.grades is None:
        return {"p": "pass", "f": "fail"}, "p pass  f fail  "
    return {}, f"{review.grades[0]} to {review.grades[1]}  "


def _screen(review: Review, place: int, legend: str) -> Iterator[Block]:
    item = review.items[place]
    number = review.total - len(review.items) + place + 1
    yield BLANK
    yield f"{number:,} of {review.total:,}".ljust(10) + f"case {item.case}"
    yield from (Labelled(name, text) for name, text in item.texts().items() if text or name == "output")
    for annotation in shown_annotations(review, [item.key]).values():
        yield from (Labelled(label, text) for label, text in annotation_rows(annotation))
    yield BLANK
    if review.can_grade:
        yield Labelled("grade", f"{item.question}\n{review.meaning}")
    if label := review.own_labels().get(item.key):
        yield Labelled("yours", f"{grade_text(label.verdict.grade, review.grades)}  {label.verdict.note}".strip())
    yield Labelled("keys", f"{legend}{_TAG} tag  {_NOTE} note  {_SKIP} skip  {_BACK} back  {_QUIT} quit")
