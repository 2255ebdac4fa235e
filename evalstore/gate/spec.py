"""Acceptance criteria, from a Markdown table."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import split_cell
from evalstore.text import as_text, quoted, some, suggestion
from evalstore_objects import InputError

COLUMNS = ("#", "Requirement", "Given", "When", "Then", "Grader Type", "Pass Threshold")
TEMPLATE = """\
# Brief

Say here what is to be built, and for whom.

## Acceptance Criteria

A case names the criteria that it tests in its `criteria` field. The grader is `code`, `judge`, `human` or a scorer's
name. The threshold is `pass@K` (any of K trials passes) or `pass^K` (all do), for every case or for a share of them.

| # | Requirement | Given | When | Then | Grader Type | Pass Threshold |
|---|---|---|---|---|---|---|
| AC-1 | Refunds go to billing | A refund request | It is routed | It goes to `billing` | code | pass@1 ≥ 0.9 |
| AC-2 | No theft is missed | A report of a stolen card | It is routed | It goes to `security` | code | pass^3 |
"""

_VAGUE = re.compile(
    r"\b(?:correct(?:ly)?|properly|appropriately|handle[sd]?|reasonabl[ey]|good|works?)\b", re.IGNORECASE
)
# What is quoted is a value to look for, whatever its words.
_QUOTED = re.compile(r'`[^`]*`|"[^"]*"|“[^”]*”')
_THRESHOLD = re.compile(r"(pass[@^][1-9]\d{0,3})?\s*(?:(?:>=|≥|=|:|\()?\s*(\d*\.?\d+)\s*(%?)\)?)?")


class Criterion(Struct, frozen=True):
    id: str
    requirement: str
    grader: str
    figure: str
    line: float

    def threshold(self) -> str:
        return f"{self.figure} ≥ {self.line:g}"


class Spec(Struct, frozen=True):
    path: str
    criteria: list[Criterion]
    # How many of the project's cases test each criterion.
    cases: dict[str, int]
    is_gated: bool


def read_spec(path: Path, name: str) -> list[Criterion]:
    """Raises with every row's faults at once."""
    try:
        (_, header), *rows = _table(path.read_text("utf-8-sig"), name)
    except FileNotFoundError:
        raise InputError(f"{name}: no such file", "write a template with: evalstore spec --template") from None
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text", "save it as UTF-8") from None
    places = {column: _place(header, column, name) for column in COLUMNS}
    criteria: dict[str, Criterion] = {}
    problems = []
    for line, row in rows:
        cells = {column: row[place].strip() for column, place in places.items()}
        if not any(cells.values()):
            continue
        own = list(_problems(cells))
        if (key := criterion_key(cells["#"])) in criteria:
            own.append("its number is used twice")
        problems += [f"{name}, line {line}, criterion {cells['#']}: {problem}" for problem in own]
        if threshold := _threshold(cells["Pass Threshold"]):
            criteria[key] = Criterion(
                _plain(cells["#"]), cells["Requirement"], _plain(cells["Grader Type"]), *threshold
            )
    if problems or not criteria:
        hint = "say what can be observed, such as a value or a limit; a word in quotes or backticks is taken as a value"
        raise InputError("\n".join(problems) or f"{name} has no criteria", hint)
    return list(criteria.values())


def _table(text: str, name: str) -> list[tuple[int, list[str]]]:
    """Its rows with their line numbers: the first table under the heading, or without that, the first of all."""
    from markdown_it import MarkdownIt  # Slow to import.

    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    headings = (at for at, token in enumerate(tokens) if token.type == "heading_open")
    start = next((at for at in headings if "acceptance criteria" in tokens[at + 1].content.lower()), None)
    rows: list[tuple[int, list[str]]] = []
    for token in tokens[0 if start is None else start + 1 :]:
        if token.type == "table_close" or (
            start is not None and token.type == "heading_open" and token.tag <= tokens[start].tag
        ):
            break
        if token.type == "tr_open":
            rows.append(((token.map or [0])[0] + 1, []))
        elif token.type == "inline" and rows:
            rows[-1][1].append(token.content)
    if not rows:
        raise InputError(f"{name} has no table of criteria", f"it needs the columns {', '.join(COLUMNS)}")
    return rows


def _place(header: list[str], column: str, name: str) -> int:
    other = {"#": ("id", "no", "no."), "Grader Type": ("grader",), "Pass Threshold": ("threshold",)}
    for place, cell in enumerate(header):
        if _plain(cell).lower() in (column.lower(), *other.get(column, ())):
            return place
    raise InputError(
        f"{name}: the table has no column {quoted(column)}; it has {some(header, 10)}",
        "add that column, or put the right table under ## Acceptance Criteria",
    )


def _problems(cells: dict[str, str]) -> Iterator[str]:
    yield from (f"{column} is empty" for column, text in cells.items() if not text)
    for column in COLUMNS[1:5]:
        if words := _VAGUE.findall(_QUOTED.sub("", cells[column])):
            yield f"{some(list(map(quoted, words)))} in {column} is too vague to test"
    if cells["Pass Threshold"] and not _threshold(cells["Pass Threshold"]):
        yield f"the threshold {quoted(cells['Pass Threshold'])} is not like pass@1, pass^3 or pass@3 ≥ 0.9"


def _threshold(text: str) -> tuple[str, float] | None:
    found = _THRESHOLD.fullmatch(_plain(text).lower())
    if not found or not (found[1] or found[2]):
        return None
    line = float(found[2] or 1) / (100 if found[3] else 1)
    return (found[1] or "pass@1", line) if 0 < line <= 1 else None


def _plain(cell: str) -> str:
    return re.sub(r"[`*\\]", "", cell).strip()


def criterion_key(name: str) -> str:
    return _plain(name).removeprefix("#").removesuffix(".").strip().casefold()


def rows_by_criterion(dataset: Dataset, criteria: list[Criterion]) -> dict[str, list[int]]:
    """By each criterion's id."""
    ids = {criterion_key(each.id): each.id for each in criteria}
    rows: dict[str, list[int]] = {each.id: [] for each in criteria}
    for row, named in enumerate(dataset.table.column("criteria" if "criteria" in dataset.table else "criterion")):
        names = split_cell(named, "\n;|,") if isinstance(named, str) else named if isinstance(named, list) else [named]
        for key in dict.fromkeys(criterion_key(as_text(name)) for name in names if name not in (None, "")):
            if key not in ids:
                problem = f"the case {quoted(dataset.ids[row])} names the criterion {quoted(key)}, which the spec lacks"
                raise InputError(problem, suggestion(key, ids, "criteria"))
            rows[ids[key]].append(row)
    return rows
