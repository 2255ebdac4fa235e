"""CSV and TSV. Cells stay text."""

import csv
import io
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from evalstore.formats.grids import HEADER_SEARCH_ROWS, Header, find_header, has_no_header, named_rows
from evalstore.formats.source import Batch, not_utf8
from evalstore.values import MAX_VALUE_BYTES
from evalstore_objects import InputError

_SEPARATORS = ",;\t|"
# A larger file comes from a program, not from a spreadsheet, and is streamed as UTF-8.
_MAX_DECODED_BYTES = 64 << 20


def read_csv(path: Path, name: str, wanted: Collection[str]) -> Iterator[Batch]:
    """The rows below the header, which is the row that has the most of the `wanted` names."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_VALUE_BYTES))
    with _text(path, name) as file:
        try:
            lines = [line for _ in range(HEADER_SEARCH_ROWS) if (line := file.readline(1 << 20))]
            separator, header, is_spaced = layout_of(lines, path.suffix.lower(), wanted)
            file.seek(0)
            rows = _rows(file, name, header.rows_above, separator, is_spaced=is_spaced)
            yield from named_rows(rows, name, numbered=has_no_header(header, wanted), separator=separator)
        except UnicodeDecodeError:
            with open(path, "rb") as raw:
                bad = (place for place, line in enumerate(raw, 1) if line.decode(errors="ignore").encode() != line)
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


def _text(path: Path, name: str) -> TextIO:
    if path.stat().st_size > _MAX_DECODED_BYTES:
        return open(path, encoding="utf-8-sig", newline="")
    return io.StringIO(decoded(path.read_bytes(), name)[0], newline="")


def decoded(content: bytes, name: str) -> tuple[str, str]:
    """The text, and its encoding."""
    if not content.removeprefix(BOM_UTF8):
        return "", "utf-8"
    from bs4.dammit import UnicodeDammit  # Slow to import.

    found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    encoding = found.original_encoding or "utf-8"
    if not encoding.startswith(("utf", "windows-1252")) or found.contains_replacement_characters:
        raise InputError(f"{name} is not in UTF-8, UTF-16 or Windows-1252", 'save it as UTF-8 (in Excel, "CSV UTF-8")')
    return found.unicode_markup or "", encoding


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
