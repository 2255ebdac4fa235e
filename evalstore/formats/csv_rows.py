"""CSV and TSV. Cells stay text."""

import csv
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from evalstore.formats.encodings import is_utf8
from evalstore.formats.grids import HEADER_SEARCH_ROWS, Header, find_header, has_no_header, named_rows
from evalstore.formats.source import Batch, not_utf8
from evalstore.values import MAX_VALUE_BYTES
from evalstore_objects import InputError

_SEPARATORS = ",;\t|"


def read_csv(path: Path, name: str, wanted: Collection[str]) -> Iterator[Batch]:
    """The rows below the header, which is the row that has the most of the `wanted` names."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_VALUE_BYTES))
    with open(path, encoding="utf-8-sig", newline="") as file:
        try:
            lines = [line for _ in range(HEADER_SEARCH_ROWS) if (line := file.readline(1 << 20))]
            separator, header, is_spaced = layout_of(lines, path.suffix.lower(), wanted)
            file.seek(0)
            rows = _rows(file, name, header.rows_above, separator, is_spaced=is_spaced)
            yield from named_rows(rows, name, numbered=has_no_header(header, wanted), separator=separator)
        except UnicodeDecodeError:
            with open(path, "rb") as raw:
                bad = (place for place, line in enumerate(raw, 1) if not is_utf8(line))
                raise not_utf8(name, next(bad, 1)) from None


def layout_of(lines: list[str], ending: str, wanted: Collection[str]) -> tuple[str, Header, bool]:
    """The separator, the header, and whether a space follows each separator."""
    marks = ("\t" if ending == ".tsv" else ",") + _SEPARATORS
    readings = {
        mark: find_header([_cells(line, mark) for line in lines[:HEADER_SEARCH_ROWS]], wanted) for mark in marks
    }
    separator = max(readings, key=lambda mark: _fit(readings[mark]))
    header = readings[separator]
    is_spaced = header.width > 1 and lines[header.rows_above].count(separator + " ") >= header.width - 1
    return separator, header, is_spaced


def _fit(header: Header) -> tuple[int, int, int]:
    """Greater for a likelier separator. A header's width counts only if it has a known name."""
    return header.known, header.rows_alike, header.width if header.known else 0


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _rows(file: TextIO, name: str, above: int, separator: str, *, is_spaced: bool) -> Iterator[tuple[int, list[str]]]:
    # A longer line comes in pieces, and its cell then passes the limit on a field.
    lines = islice(iter(lambda: file.readline(2 * MAX_VALUE_BYTES), ""), above, None)
    place = above
    try:
        for place, cells in enumerate(
            csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True), above + 1
        ):
            yield place, cells
    except csv.Error as error:
        hint = 'put a cell with quotes in quotes, and double the ones inside it: "say ""yes"""'
        problem = "a cell is past the limit of 64 MiB" if "limit" in str(error) else f"not valid CSV: {error}"
        raise InputError(f"{name}, row {place + 1}: {problem}", hint) from None
