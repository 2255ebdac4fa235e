import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from evalstore.project.review import Review, ReviewItem
from evalstore.text import as_text, counted
from evalstore_cli import options
from evalstore_cli.terminal import emit, labelled, write_lines
from evalstore_objects import InputError


@click.command("review")
@click.argument("runs", metavar="[RUN]...", nargs=-1, shell_complete=options.complete_refs)
@options.scorer
@options.split
@click.option(
    "--sample", metavar="N", type=click.IntRange(1), help="Grade a random N cases, to check and correct a judge."
)
@click.option(
    "--cases", "ids", metavar="ID", multiple=True, help="Grade this case, outside the random sample. May be repeated."
)
@click.option(
    "--out", "sheet", metavar="FILE", type=options.PATH, help="Write the open answers as CSV, to be graded elsewhere."
)
@click.option(
    "--from", "filled", metavar="FILE", type=options.PATH, help="Take in a sheet, or a file with id and score."
)
@options.author
@options.as_json
def command(runs: tuple[str, ...], sheet: Path | None, filled: Path | None, as_json: bool, **given: Any) -> None:
    """Grade answers with one key each, in a random order and blind to their run. Stop at any time, and go on later.

    Without RUN: the two that `diff` would compare. With --author, only that person's labels count as done.
    """
    project = options.open_project(*runs)
    if sheet and filled:
        raise click.UsageError("give either --out or --from")
    if sheet:
        rows = project.review_sheet(sheet, runs, **given)
        return emit(
            {"rows": rows}, as_json, lambda: [f"wrote {counted(rows, 'answer')} to {sheet}; fill in its score column"]
        )
    if filled:
        count = project.import_labels(filled, runs, **{key: given[key] for key in ("scorer", "split", "author")})
        return emit({"labelled": count}, as_json, lambda: [f"took in {counted(count, 'label')}"])
    review = project.review(runs, **given)
    done = _ask(review) if review.items else 0
    rest = len(review.items) - done
    return emit(
        {"labelled": done, "open": rest}, as_json, lambda: [f"{done:,} labelled, {rest:,} of {review.total:,} open"]
    )


def _ask(review: Review) -> int:
    if not sys.stdin.isatty():
        raise InputError(
            "a review needs a terminal", "or write a sheet with --out FILE, and take it in with --from FILE"
        )
    keys, legend = _keys(review)
    place, note, done = 0, "", set()
    while place < len(review.items):
        item = review.items[place]
        write_lines(_item_lines(review, item, place, legend))
        key = _key([*keys, *"sbmq"])
        if key == "q":
            break
        if key == "m":
            note = click.prompt("note", default="", show_default=False, err=True)
            continue
        if key in keys:
            review.label(item, keys[key], note)
            done.add(place)
        place, note = max(0, place - 1) if key == "b" else place + 1, ""
    return len(done)


def _keys(review: Review) -> tuple[dict[str, object], str]:
    if review.grades is None:
        return {"p": "pass", "f": "fail"}, "p pass  f fail"
    low, high = review.grades
    if low < 0 or high > 9 + (low > 0):
        raise InputError(f"a scale from {low} to {high} has too many grades for one key each", "use --out FILE")
    return {str(grade % 10): grade for grade in range(low, high + 1)}, f"{low} to {high}" + " (0 is 10)" * (high == 10)


def _key(allowed: list[str]) -> str:
    try:
        while (key := click.getchar().lower()) not in allowed:
            if not key:
                return "q"
    except (KeyboardInterrupt, EOFError):
        return "q"
    return key


def _item_lines(review: Review, item: ReviewItem, place: int, legend: str) -> Iterator[str]:
    number = review.total - len(review.items) + place + 1
    yield from ("", f"{number:,} of {review.total:,}".ljust(10) + f"case {item.case}")
    for name in ("input", "context", "expected", "output"):
        if (value := getattr(item, name)) is not None or name == "output":
            yield labelled(name, as_text(value))
    yield from ("", labelled("grade", review.question), labelled("keys", f"{legend}  m note  s skip  b back  q quit"))
