"""A review as a sheet that goes out and comes back."""

import csv
from pathlib import Path

from evalstore.formats.columns import by_column
from evalstore.formats.opening import file_source
from evalstore.project.review import Review
from evalstore.scorers.grades import grades_text
from evalstore.text import as_text, printable, quoted, spreadsheet_text
from evalstore_objects import InputError


def write_sheet(review: Review, path: Path) -> int:
    """Gives the number of rows. A sheet that is there may hold someone's work, so it is never overwritten."""
    shown = [
        name
        for name in ("input", "context", "expected")
        if any(getattr(item, name) is not None for item in review.items)
    ]
    if path.suffix.lower() != ".csv" or path.exists():
        raise InputError(
            f"{path} {'exists already' if path.exists() else 'does not end in .csv'}", "name a new .csv file"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    # Excel takes a file for UTF-8 only by its BOM.
    with open(path, "x", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["item", "id", *shown, "output", "question", "score", "note"])
        for item in review.items:
            values = (item.case, *(getattr(item, name) for name in shown), item.output)
            texts = ["" if value is None else as_text(value) for value in values]
            texts.append(f"{review.question} ({grades_text(review.grades)})")
            writer.writerow(
                [item.key, *(spreadsheet_text(printable(text.replace("\r\n", "\n"))) for text in texts), "", ""]
            )
    return len(review.items)


def take_sheet(review: Review, path: Path) -> int:
    """Gives the number of labels. One bad row refuses them all, and a row with no score stays open."""
    source = file_source(path, str(path), ("item", "id", "score", "note"))
    by_case = review.keys_by_case()
    known = {key: (key, True) for keys in by_case.values() for key in keys}
    known |= {review.picked_key(key): (key, False) for key in known}
    grades: dict[str, tuple[int, str]] = {}
    picked = []
    for batch in by_column(source):
        if "score" not in batch or not ("item" in batch or "id" in batch):
            raise InputError(f"{path} needs the column score, and item or id", "make a sheet with --out FILE")
        rows = zip(batch.ids("item"), batch.ids("id"), batch.get("score"), batch.get("note"), strict=True)
        for index, (item, case, score, note) in enumerate(rows):
            if score is None or not as_text(score).strip():
                continue
            if item is None and len(by_case.get(case, ())) > 1:
                raise batch.error(index, f"the case {quoted(case)} has several answers", "name one run, or use a sheet")
            if item not in known and (item or case not in by_case):
                hint = "name the runs and the scorer that the sheet was made for"
                raise batch.error(
                    index, f"{quoted(item or case)} is no answer of these runs to the present cases", hint
                )
            key, is_drawn = known[item] if item else (by_case[case][0], False)
            try:
                grade = review.read(score)
            except InputError as error:
                raise batch.error(index, error.message) from None
            if grades.setdefault(key, (grade, as_text(note or "").strip()))[0] != grade:
                raise batch.error(index, "an earlier row gives this answer another score")
            if not is_drawn:
                picked.append(key)
    review.save(grades, picked=picked)
    return len(grades)
