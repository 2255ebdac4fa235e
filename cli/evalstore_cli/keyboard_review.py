"""Asks a person for a grade on each answer of a review, with one key each, and takes their tags and notes."""

import sys
from collections.abc import Collection, Iterator

import typer

from evalstore import InputError, Review
from evalstore.project.review import ReviewItem
from evalstore.project.sheets import shown_annotations
from evalstore.render.document import BLANK, Block, Labelled
from evalstore.render.tags import annotation_rows
from evalstore.text import as_text
from evalstore_cli.terminal import write_blocks, write_notices

_TAG, _NOTE, _SKIP, _BACK, _QUIT = "t", "m", "s", "b", "q"


def ask_for_grades(review: Review) -> tuple[int, int]:
    """Saves each grade and tag as it is given. It returns how many answers were graded, and how many tagged."""
    if not sys.stdin.isatty():
        raise InputError(
            "a review needs a terminal", "or write a sheet with --out FILE, and take it in with --from FILE"
        )
    grades, legend = _grades_by_key(review)
    place, note, graded = 0, "", set()
    tagged = set()
    while place < len(review.items):
        item = review.items[place]
        write_blocks(_screen(review, place, legend))
        key = _read_key([*grades, _TAG, _NOTE, _SKIP, _BACK, _QUIT])
        if key == _TAG:
            if _ask_for_tags(review, item):
                tagged.add(place)
            continue
        if key == _NOTE:
            note = _read_line("note") or note
            continue
        if key in grades:
            review.label(item, grades[key], note)
            graded.add(place)
        elif note:
            review.tag(item, note=note)
        if key == _QUIT:
            break
        place = max(0, place - 1) if key == _BACK else place + 1
        note = ""
    return len(graded), len(tagged)


def _ask_for_tags(review: Review, item: ReviewItem) -> bool:
    """Whether any was given or taken off."""
    words = [word.strip() for word in _read_line("tags, with commas between; -TAG takes one off").split(",")]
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


def _grades_by_key(review: Review) -> tuple[dict[str, str | int], str]:
    """The grade that each key gives, and the legend that says so."""
    if review.grades is None:
        return {"p": "pass", "f": "fail"}, "p pass  f fail"
    low, high = review.grades
    # The key 0 stands for 10 on a scale that has no 0.
    highest = 10 if low > 0 else 9
    if low < 0 or high > highest:
        raise InputError(f"a scale from {low} to {high} has too many grades for one key each", "use --out FILE")
    legend = f"{low} to 10 (0 is 10)" if high == 10 else f"{low} to {high}"
    return {str(grade % 10): grade for grade in range(low, high + 1)}, legend


def _read_key(allowed: Collection[str]) -> str:
    """Waits for one of these keys. Ctrl-C and the end of the input count as quitting."""
    try:
        while (key := typer.getchar().lower()) not in allowed:
            if not key:
                return _QUIT
    except (KeyboardInterrupt, EOFError):
        return _QUIT
    return key


def _screen(review: Review, place: int, legend: str) -> Iterator[Block]:
    item = review.items[place]
    number = review.total - len(review.items) + place + 1
    yield BLANK
    yield f"{number:,} of {review.total:,}".ljust(10) + f"case {item.case}"
    for name, value in (("input", item.input), ("context", item.context), ("expected", item.expected)):
        if value is not None:
            yield Labelled(name, as_text(value))
    yield Labelled("output", as_text(item.output))
    for annotation in shown_annotations(review, [item.key]).values():
        yield from (Labelled(label, text) for label, text in annotation_rows(annotation))
    yield BLANK
    yield Labelled("grade", review.question)
    yield Labelled("keys", f"{legend}  {_TAG} tag  {_NOTE} note  {_SKIP} skip  {_BACK} back  {_QUIT} quit")
