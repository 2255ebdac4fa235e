"""CSV and TSV. Cells stay text. The header is the row that names the columns we are looking for."""

import csv
import itertools
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

from evalstore.rows.source import BATCH_BYTES, Batch, Row, fold, not_utf8
from evalstore.text import quoted
from evalstore.values import MAX_VALUE_BYTES
from evalstore_objects import InputError

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 20


class _Layout(NamedTuple):
    lines_above: int
    separator: str
    spaced: bool


def read_csv(path: Path, name: str, wanted: Collection[str]) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_VALUE_BYTES))
    with open(path, encoding="utf-8-sig", newline="") as file:
        try:
            layout = _find_header(
                file, {fold(column) for column in wanted}, "\t" if path.suffix.lower() == ".tsv" else ","
            )
            file.seek(0)
            yield from _read_rows(file, name, layout)
        except UnicodeDecodeError:
            with open(path, "rb") as lines:
                bad = (place for place, line in enumerate(lines, 1) if line.decode(errors="ignore").encode() != line)
                raise not_utf8(name, next(bad, 1)) from None


def _find_header(file: TextIO, wanted: set[str], usual: str) -> _Layout:
    best, best_rank = _Layout(0, usual, False), (0, 0)
    for above in range(_HEADER_SEARCH_LINES):
        line = file.readline(1 << 20)
        for separator in usual + _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            known = len(wanted.intersection(map(fold, cells)))
            # With no known name anywhere, the widest reading of the first line makes the best error message.
            rank = known, len(cells) if above == 0 or (known and above == best.lines_above) else 0
            if rank > best_rank:
                spaced = len(cells) > 1 and line.count(separator + " ") >= len(cells) - 1
                best, best_rank = _Layout(above, separator, spaced), (known, len(cells))
    return best


def _read_rows(file: TextIO, name: str, layout: _Layout) -> Iterator[Batch]:
    lines = itertools.islice(file, layout.lines_above, None)
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=layout.spaced, strict=True)
    header: list[str] = []
    rows: list[Row] = []
    places: list[int] = []
    place, size = layout.lines_above, 0
    try:
        for place, cells in enumerate(reader, layout.lines_above + 1):
            joined = "".join(cells)
            if not joined.strip():
                continue
            if not header:
                header = _column_names(cells, f"{name}, row {place}")
                continue
            if len(cells) != len(header):
                cells = _fitted(cells, header, f"{name}, row {place}", layout.separator)
            rows.append(dict(zip(header, cells, strict=True)))
            places.append(place)
            size += len(joined) + 20
            if size > BATCH_BYTES:
                yield Batch(rows, places)
                rows, places, size = [], [], 0
    except csv.Error as error:
        raise InputError(
            f"{name}, row {place + 1}: not valid CSV: {error}",
            'put a cell with quotes in quotes, and double the ones inside it: "say ""yes"""',
        ) from None
    yield Batch(rows, places)


def _column_names(cells: list[str], where: str) -> list[str]:
    names = [cell.strip() or f"column {number}" for number, cell in enumerate(cells, 1)]
    seen: set[str] = set()
    for name in names:
        if fold(name) in seen:
            raise InputError(f"{where}: two columns are named {quoted(name)}", "give each column its own name")
        seen.add(fold(name))
    return names


def _fitted(cells: list[str], header: list[str], where: str, separator: str) -> list[str]:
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
    return (cells + [""] * len(header))[: len(header)]
