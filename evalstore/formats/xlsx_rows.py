"""Excel workbooks. A cell is the text that it shows, as far as its value and a plain format tell."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import openpyxl
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.escape import unescape

from evalstore.formats.columns import MAX_COLUMNS
from evalstore.formats.grids import HEADER_SEARCH_ROWS, find_header, has_no_header, named_rows
from evalstore.formats.limits import check_unpacked
from evalstore.formats.source import BATCH_BYTES, Batch
from evalstore.text import quoted, some, suggestion
from evalstore_objects import InputError

_MAX_ROWS = 1 << 20
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")
# A formula with no result after it. One whose result is an empty text has the type "str".
_BARE_FORMULA = re.compile(
    rb"""<c r="([A-Z]{1,3}\d{1,7})"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"""
)
# More than one match of either: a formula has at most 8,192 characters.
_OVERLAP_BYTES = 48 << 10


class _Merge(NamedTuple):
    """A cell that is merged with those below it. Columns count from 0, and rows from 1."""

    column: int
    first_row: int
    last_row: int


def read_xlsx(path: Path, name: str, wanted: Collection[str], sheet: str | None) -> Iterator[Batch]:
    """The rows of the named sheet, or else of the one visible sheet whose header has a `wanted` name."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked(sum(member.file_size for member in archive.infolist()), path, name)
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            sheets = {each.title: each for each in book.worksheets if sheet or each.sheet_state == "visible"}
            if sheet and sheet not in sheets:
                raise InputError(f"{name} has no such sheet", suggestion(sheet, sheets, "sheets"))
            tops = {
                title: list(islice(_rows(sheets[title], name), HEADER_SEARCH_ROWS))
                for title in ([sheet] if sheet else sheets)
            }
            headers = {title: find_header(_padded(top), wanted) for title, top in tops.items() if any(top)}
            chosen = [title for title, header in headers.items() if header.known] or list(headers)[:1]
            if len(chosen) > 1:
                raise InputError(
                    f"{name} has rows in the sheets {some(list(map(quoted, chosen)))}",
                    f"name one, or list several, as in {name}#{chosen[0]}",
                )
            for title in chosen:
                _require_results(sheets[title], name)
                above, numbered = headers[title].rows_above, has_no_header(headers[title], wanted)
                first_case = above + (1 if numbered else 2)
                merges = [merge for merge in _merges(sheets[title]) if merge.first_row >= first_case]
                rows = islice(enumerate(_rows(sheets[title], name), 1), above, None)
                yield from named_rows(_filled_down(rows, merges), name, numbered=numbered, separator=None)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(
            f"{name} is not a workbook that can be read: {error}", "save it as .xlsx, with no password"
        ) from None


def _padded(rows: list[list[str]]) -> list[list[str]]:
    """A last column that is mostly empty must not make the header look too wide. A narrow title stays narrow."""
    widths = sorted(filter(None, map(len, rows)))
    if not widths:
        return rows
    median, widest = widths[len(widths) // 2], widths[-1]
    return [cells + [""] * (widest - len(cells)) if len(cells) >= median else cells for cells in rows]


def _rows(sheet: Any, name: str) -> Iterator[list[str]]:
    # Programs often state a wrong size for a sheet.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        filled = max((place for place, cell in enumerate(row, 1) if cell.value is not None), default=0)
        if filled > MAX_COLUMNS or number > _MAX_ROWS:
            raise InputError(
                f"{name}, row {number}: it is past the limit of {MAX_COLUMNS:,} columns or {_MAX_ROWS:,} rows",
                "clear the cells that are not in use, or save it as CSV",
            )
        yield list(map(_shown, row[:filled]))


def _merges(sheet: Any) -> set[_Merge]:
    """openpyxl gives them only for a workbook that it holds in memory whole."""
    found = (merge for block in _xml_blocks(sheet) if b"mergeCell" in block for merge in _MERGE.findall(block))
    return {
        _Merge(column_index_from_string(column.decode()) - 1, int(first), int(last)) for column, first, last in found
    }


def _require_results(sheet: Any, name: str) -> None:
    """A program that writes a formula saves no result, and openpyxl reads such a cell as empty."""
    for block in _xml_blocks(sheet):
        if b"<f" in block and (found := _BARE_FORMULA.search(block)):
            raise InputError(
                f"{name}, cell {found[1].decode()}: it starts with =, so it is a formula, and it has no saved result",
                "open the workbook and save it again; if the cell is meant as text, write the file as CSV",
            )


def _xml_blocks(sheet: Any) -> Iterator[bytes]:
    """They overlap, so that what is looked for is whole in one of them."""
    with sheet._get_source() as xml:
        tail = b""
        while block := xml.read(BATCH_BYTES):
            yield (block := tail + block)
            tail = block[-_OVERLAP_BYTES:]


def _filled_down(rows: Iterable[tuple[int, list[str]]], merges: list[_Merge]) -> Iterator[tuple[int, list[str]]]:
    """A merged cell, such as a passage beside its questions, is in each of its rows. The file has it in the first."""
    starting: dict[int, list[_Merge]] = {}
    for merge in merges:
        starting.setdefault(merge.first_row, []).append(merge)
    texts: dict[_Merge, str] = {}
    for number, cells in rows:
        texts = {merge: text for merge, text in texts.items() if merge.last_row >= number}
        # A row with nothing of its own only makes the one above it taller.
        if "".join(cells).strip():
            for merge, text in texts.items():
                cells += [""] * (merge.column + 1 - len(cells))
                cells[merge.column] = text
        texts |= {merge: cells[merge.column] for merge in starting.get(number, ()) if merge.column < len(cells)}
        yield number, cells


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return unescape(value or "")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    form = cell.number_format or ""
    if re.fullmatch("00+", form) and value == int(value):
        return str(int(value)).zfill(len(form))
    # Excel keeps 15 digits.
    if form.endswith("%"):
        return f"{value * 100:.15g}%"
    return str(value) if isinstance(value, int) else f"{value:.15g}"
