"""Excel workbooks. A cell is the text that it shows, as far as its value and a plain format tell."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from evalstore.formats.columns import MAX_COLUMNS
from evalstore.formats.grids import HEADER_SEARCH_ROWS, find_header, has_no_header, named_rows
from evalstore.formats.limits import check_unpacked
from evalstore.formats.source import Batch
from evalstore.text import quoted, some, suggestion
from evalstore_objects import InputError

_MAX_ROWS = 1 << 20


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
                rows = islice(enumerate(_rows(sheets[title], name), 1), headers[title].rows_above, None)
                yield from named_rows(rows, name, numbered=has_no_header(headers[title], wanted), separator=None)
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
