"""A review as a sheet that goes out and comes back."""

import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from evalstore.formats.columns import by_column
from evalstore.formats.opening import file_source
from evalstore.project.opened import OpenProject
from evalstore.project.review import Review, gradable_scorers, likely_scorers
from evalstore.project.review_items import SHOWN
from evalstore.project.tagging import TagChange
from evalstore.runs.record import Run
from evalstore.scorers.grades import grade_text, grades_text
from evalstore.scorers.tags import Annotation, tags_in
from evalstore.text import as_text, counted, printable, quoted, some, spreadsheet_text
from evalstore_objects import InputError

# By this, a tag that was deleted from the sheet is told from one that somebody else has given since.
_TAGS_BEFORE = "tags_before"
_COLUMNS = ("item", "id", "score", "note", "tags", _TAGS_BEFORE)
_MOST_LISTED = 20


def shown_annotations(review: Review, keys: Iterable[str]) -> dict[str, Annotation]:
    """Only of picked answers. In a random sample, a tag would tell the grader that the answer has failed."""
    return review.annotations(key for key in keys if review.picked_key(key) == key)


def write_sheet(review: Review, path: Path, notify: Callable[[str], None]) -> int:
    """Gives the number of rows. A sheet that is there may hold someone's work, so it is never overwritten."""
    used = {name for item in review.items for name, text in item.texts().items() if text}
    shown = [name for name in SHOWN if name in used or name == "output"]
    if path.suffix.lower() != ".csv" or path.exists():
        raise InputError(
            f"{path} {'exists already' if path.exists() else 'does not end in .csv'}", "name a new .csv file"
        )
    tags = {key: ", ".join(said.tags) for key, said in shown_annotations(review, review.items.keys).items()}
    own = {key: label.verdict for key, label in review.own_labels().items()} if review.is_of_own_grades else {}
    tag_columns = ["tags", _TAGS_BEFORE] if any(tags.values()) else ["tags"]
    path.parent.mkdir(parents=True, exist_ok=True)
    # Excel takes a file for UTF-8 only by its BOM.
    with open(path, "x", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["item", "id", *shown, "question", "score", "note", *tag_columns])
        for item in review.items:
            texts, label = [item.case, *map(item.texts().__getitem__, shown)], own.get(item.key)
            texts.append(
                f"{item.question}\n\n{review.meaning} ({grades_text(review.grades)})" if review.can_grade else ""
            )
            texts += [grade_text(label.grade, review.grades), label.note] if label else ["", ""]
            texts += (tags.get(item.key, "") for _ in tag_columns)
            writer.writerow([item.key, *(spreadsheet_text(printable(text.replace("\r\n", "\n"))) for text in texts)])
    if cases := review.left_out_cases:
        notify(
            f"{path} leaves out {counted(len(cases), 'selected case')} with a trial that gave no answer, or that "
            f"the scorer does not apply to: {some(cases, _MOST_LISTED)}; use `evalstore tag` for those"
        )
    return len(review.items)


def review_of_sheet(
    project: OpenProject, runs: Sequence[Run], path: Path, scorer: str | None, *, split: str | None, author: str | None
) -> Review:
    """Without a `scorer`, of the one that the sheet's items were made for, which a filter may have chosen."""
    if scorer is None:
        items = {
            item for batch in by_column(file_source(path, str(path), _COLUMNS)) for item in batch.ids("item") if item
        }
        names = dict.fromkeys([*likely_scorers(project, runs[-1]), *gradable_scorers(project, runs[-1])])
        if items:
            for name in names:
                review = Review(project, runs, name, split=split, author=author)
                if any(key in items or review.picked_key(key) in items for key in review.keys):
                    return review
    return Review(project, runs, scorer, split=split, author=author)


def take_sheet(review: Review, path: Path) -> int:
    """Gives the number of answers that it grades, tags or notes. One bad row refuses them all."""
    source = file_source(path, str(path), _COLUMNS)
    by_case = review.keys_by_case()
    known = {key: (key, True) for keys in by_case.values() for key in keys}
    known |= {review.picked_key(key): (key, False) for key in known}
    grades: dict[str, tuple[int, str | None]] = {}
    changes: dict[str, TagChange] = {}
    picked = []
    for batch in by_column(source):
        # Another tool's file of scores may list the cases' own tags.
        has_tags = "tags" in batch and ("item" in batch or "score" not in batch)
        if not ("score" in batch or has_tags) or not ("item" in batch or "id" in batch):
            raise InputError(f"{path} needs the column score or tags, and item or id", "make a sheet with --out FILE")
        rows = zip(batch.ids("item"), batch.ids("id"), batch.get("score"), batch.get("note"), strict=True)
        before, after = (
            batch.parsed(name, _tags) if has_tags else [None] * len(batch.get("note"))
            for name in (_TAGS_BEFORE, "tags")
        )
        for index, (item, case, score, note) in enumerate(rows):
            score, note = (_as_typed(cell) for cell in (score, note))
            # A note goes with its grade, where there is one.
            change = TagChange.between(before[index] or [], after[index] or [], None if score else note or None)
            if not score and not change:
                continue
            if item is None and len(by_case.get(case, ())) > 1:
                raise batch.error(index, f"the case {quoted(case)} has several answers", "name one run, or use a sheet")
            if item not in known and (item or case not in by_case):
                hint = "name the runs, the split and the scorer that the sheet was made for"
                raise batch.error(
                    index, f"{quoted(item or case)} is not among these runs' answers to the current cases", hint
                )
            key, is_drawn = known[item] if item else (by_case[case][0], False)
            if change and changes.setdefault(key, change) != change:
                raise batch.error(index, "an earlier row gives this answer other tags, or another note")
            if not score:
                continue
            try:
                grade = review.read(score)
            except InputError as error:
                raise batch.error(index, error.message) from None
            if grades.setdefault(key, (grade, note or None))[0] != grade:
                raise batch.error(index, "an earlier row gives this answer another score")
            if not is_drawn:
                picked.append(key)
    review.save(grades, picked=picked)
    review.save_tags(changes)
    return len(grades.keys() | changes.keys())


def _as_typed(cell: object) -> str:
    """Without the apostrophe that kept a grade or a note in the sheet from being taken for a formula."""
    text = "" if cell is None else as_text(cell).strip()
    return text[1:] if text and spreadsheet_text(text[1:]) == text else text


def _tags(cell: object) -> list[str]:
    try:
        return tags_in(",".join(map(as_text, cell)) if isinstance(cell, list) else as_text(cell))
    except InputError as error:
        raise ValueError(f"{error.message}: {error.hint}") from None
