"""From rows of text cells to named rows. The header is the row that names the columns we are looking for."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from evalstore.formats.source import BATCH_BYTES, Batch, fold
from evalstore.text import quoted
from evalstore.values import Row
from evalstore_objects import InputError

HEADER_SEARCH_ROWS = 20
_USUAL = frozenset(("question", "prompt", "query", "answer"))
# Names of columns that are also values: of a severity, a language or a kind of task.
_ALSO_VALUES = frozenset(("critical", "id", "split", "tags"))
_VALUE = re.compile(r"^[-+$]?\d[\d\W_TZ]*$|\s.*[.?!]$")
_NUMBERED = re.compile(r"column \d+")


class Header(NamedTuple):
    """A table's header: how many wanted names it has, how many rows are as wide, its width, and its place."""

    known: int
    rows_alike: int
    width: int
    rows_above: int


def find_header(rows: Sequence[list[str]], wanted: Collection[str]) -> Header:
    """The row with the most `wanted` names.

    Where no row has any, it is a row with a usual name, or else the first that is as wide as most are.
    """
    # A path into a cell is known by the name that it starts with.
    names = {name for each in map(fold, wanted) for name in (each, re.split(r"[.\[]", each)[0]) if name}
    known = [_count_names(rows, at, names) for at in range(len(rows))]
    if any(known):
        above = known.index(max(known))
        return Header(known[above], 0, len(rows[above]), above)
    widths = [len(cells) if sum(map(bool, cells)) > 1 else 0 for cells in rows]
    width, alike = next(iter(Counter(filter(None, widths)).most_common(1)), (0, 0))
    usual = (at for at in range(len(rows)) if widths[at] >= width and _has_usual_name(rows, at))
    return Header(0, alike, width, next(usual, widths.index(width)) if alike > len(rows) // 4 else 0)


def _count_names(rows: Sequence[list[str]], at: int, names: set[str]) -> int:
    """A lone word such as "critical" is a value where it comes again, or where a whole row is above it."""
    places = {fold(cell): place for place, cell in enumerate(rows[at]) if fold(cell) in names}
    if len(places) == 1 and places.keys() <= _ALSO_VALUES:
        [place] = places.values()
        if _is_below_a_whole_row(rows, at) or _comes_again(rows, at, place):
            return 0
    return len(places)


def _has_usual_name(rows: Sequence[list[str]], at: int) -> bool:
    """In a row of data, a word such as "question" is a value: it is beside a number or a sentence, or comes again."""
    cells = rows[at]
    if _is_below_a_whole_row(rows, at) and any(_VALUE.search(cell.strip()) for cell in cells):
        return False
    places = [place for place, cell in enumerate(cells) if fold(cell) in _USUAL]
    return any(at == 0 or not _comes_again(rows, at, place) for place in places)


def _is_below_a_whole_row(rows: Sequence[list[str]], at: int) -> bool:
    return any(len(row) >= len(rows[at]) and all(row) for row in rows[:at])


def _comes_again(rows: Sequence[list[str]], at: int, place: int) -> bool:
    """Whether a cell's text is in its column in another row. A repeated header does not count."""
    return any(row != rows[at] and row[place : place + 1] == [rows[at][place]] for row in rows)


def has_no_header(found: Header, wanted: Collection[str]) -> bool:
    """Whether the user has said that there is none, by asking for a column such as "column 1"."""
    return not found.known and any(_NUMBERED.fullmatch(fold(name)) for name in wanted)


def named_rows(
    rows: Iterable[tuple[int, list[str]]], name: str, *, numbered: bool, separator: str | None
) -> Iterator[Batch]:
    """`rows` start at the header, and each has its number. A sheet has no `separator`, so no row of it can slip."""
    header: list[str] = []
    named: list[Row] = []
    places: list[int] = []
    size = 0
    # The rows that fill every column and then have an empty cell, and how many leave the last column empty.
    too_wide: list[int] = []
    ending_empty = 0
    for place, cells in rows:
        joined = "".join(cells)
        if not joined.strip():
            continue
        if not header:
            header = _column_names([""] * len(cells) if numbered else cells, f"{name}, row {place}")
            if not numbered:
                continue
        if len(cells) != len(header):
            if separator:
                _check_fits(cells, header, f"{name}, row {place}", separator)
                if len(cells) > len(header) and cells[len(header) - 1].strip():
                    too_wide.append(place)
            else:
                header += (f"column {number + 1}" for number in range(len(header), len(cells)))
            cells = (cells + [""] * len(header))[: len(header)]
        elif not cells[-1]:
            ending_empty += 1
        named.append(dict(zip(header, cells, strict=True)))
        places.append(place)
        size += len(joined) + 20
        if size > BATCH_BYTES:
            yield Batch(named, places)
            named, places, size = [], [], 0
    # Where the last column is often empty, that is how a row looks that has slipped by one cell.
    if 0 < len(too_wide) <= ending_empty:
        raise InputError(
            f"{name}, row {too_wide[0]}: it has more cells than the header's {len(header)}",
            f"put a cell that holds {separator!r} in double quotes, or remove the {separator!r} at the row's end",
        )
    yield Batch(named, places)


def _column_names(cells: list[str], where: str) -> list[str]:
    names = [cell.strip() or f"column {number}" for number, cell in enumerate(cells, 1)]
    for name, count in Counter(map(fold, names)).most_common(1):
        if count > 1:
            hint = 'give each column its own name; for a file with no header, use fields = { input = "column 1" }'
            raise InputError(f"{where}: two columns are named {quoted(name)}", hint)
    return names


def _check_fits(cells: list[str], header: list[str], where: str, separator: str) -> None:
    """Spreadsheets add or drop empty cells at a row's end. Anything else is a row that has slipped."""
    if len(cells) == 1:
        raise InputError(
            f"{where}: {quoted(cells[0])} is one cell, but the header has {len(header)}",
            f"remove the row, or separate its cells with {separator!r}",
        )
    if "".join(cells[len(header) :]).strip():
        raise InputError(
            f"{where}: it has {len(cells)} cells, but the header has {len(header)}",
            f"put a cell that holds {separator!r} in double quotes",
        )
