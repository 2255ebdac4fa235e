"""A pandas or Polars frame as rows. Neither library is imported here."""

import math
from collections import Counter
from collections.abc import Collection
from datetime import date, time
from typing import Any, Protocol

from evalstore.text import some
from evalstore.values import Row
from evalstore_objects import Columns, InputError


class Frame(Protocol):
    @property
    def columns(self) -> Any: ...
    @property
    def shape(self) -> tuple[int, int]: ...


def is_frame(value: object) -> bool:
    return _library_of(value) is not None


def _library_of(value: object) -> str | None:
    for base in type(value).__mro__:
        library = base.__module__.partition(".")[0]
        if base.__name__ == "DataFrame" and library in ("pandas", "polars"):
            return library
    return None


def frame_rows(frame: Any, id_column: str, input_columns: Collection[str]) -> list[Row]:
    """A missing cell is left out of its row."""
    columns = _pandas_columns(frame, id_column) if _library_of(frame) == "pandas" else _polars_columns(frame)
    inputs = set(map(str.casefold, input_columns))
    # A missing cell turns whole numbers into floats, which outlast it. The system gets floats unless one is missing.
    kept = (
        own if name.casefold() in inputs and all(cell is not None for cell in own) else _whole_again(own)
        for name, own in columns.items()
    )
    cells = zip(*kept, strict=True)
    return [{name: cell for name, cell in zip(columns, row, strict=True) if cell is not None} for row in cells]


def _pandas_columns(frame: Any, id_column: str) -> Columns:
    """A named index is a column. Where no column has the ids, a unique index gives them, unless it is row numbers."""
    names = list(map(str, frame.columns))
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the frame has several columns named {some(twice)}", "rename or drop all but one")
    columns = {name: _pandas_cells(frame.iloc[:, place]) for place, name in enumerate(names)}
    index = frame.index
    for level, name in enumerate(index.names):
        if name is not None:
            columns.setdefault(str(name), _pandas_cells(index.get_level_values(level)))
    is_labelled = index.nlevels == 1 and index.is_unique and (index.name is not None or index.inferred_type == "string")
    if is_labelled and id_column.casefold() not in map(str.casefold, columns):
        columns[id_column] = _pandas_cells(index)
    return columns


def _pandas_cells(column: Any) -> list[Any]:
    is_narrow = str(column.dtype).lower() in ("float16", "float32")
    cells = column.to_numpy(dtype=str(column.dtype).lower(), na_value=math.nan) if is_narrow else column.tolist()
    return [None if is_missing else _plain(cell) for cell, is_missing in zip(cells, column.isna(), strict=True)]


def _polars_columns(frame: Any) -> Columns:
    return {
        column.name: [
            _plain(cell) for cell in (column.to_numpy() if str(column.dtype) == "Float32" else column.to_list())
        ]
        for column in frame.get_columns()
    }


def _plain(cell: Any) -> Any:
    if type(cell).__name__ in ("float16", "float32"):
        # By its shortest digits: widened, 0.1 would be 0.10000000149.
        cell = float(str(cell))
    if isinstance(cell, date | time):
        return cell.isoformat()
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _whole_again(cells: list[Any]) -> list[Any]:
    """Floats that are all whole become integers, since an answer of 4 is not the text 4.0."""
    present = (cell for cell in cells if cell is not None)
    if all(isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53 for cell in present):
        return [None if cell is None else int(cell) for cell in cells]
    return cells
