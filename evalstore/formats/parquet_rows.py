"""Parquet."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow
from pyarrow import parquet

from evalstore.formats.limits import check_unpacked
from evalstore.formats.source import Batch
from evalstore.values import to_json
from evalstore_objects import InputError

_ROWS_PER_BATCH = 1000


def read_parquet(path: Path, name: str) -> Iterator[Batch]:
    first, size = 1, 0
    try:
        with parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_unpacked(sum(group.total_byte_size + 16 * group.num_rows for group in groups), path, name)
            # pandas keeps its row numbers in a column of this name.
            columns = [column for column in file.schema_arrow.names if not column.startswith("__index_level_")]
            for batch in file.iter_batches(_ROWS_PER_BATCH, columns=columns):
                check_unpacked(size := size + batch.nbytes, path, name)
                yield Batch(to_json(_plain(batch).to_pylist()), range(first, first + len(batch)))
                first += len(batch)
    except (pyarrow.ArrowException, OSError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not a Parquet file that can be read: {error}", "write it again, or as JSON Lines"
        ) from None


def _plain(batch: pyarrow.RecordBatch) -> pyarrow.RecordBatch:
    """Narrow floats by their shortest digits, since 3.8 would be 3.799999952, and times to Python's microseconds."""

    def as_digits(kind: pyarrow.DataType) -> pyarrow.DataType:
        return pyarrow.string() if pyarrow.types.is_float32(kind) else kind

    def as_python(kind: pyarrow.DataType) -> pyarrow.DataType:
        if pyarrow.types.is_timestamp(kind) and kind.unit == "ns":
            return pyarrow.timestamp("us", kind.tz)
        return pyarrow.float64() if pyarrow.types.is_float32(kind) else kind

    columns = [
        column.cast(_with_leaves(column.type, as_digits)).cast(_with_leaves(column.type, as_python), safe=False)
        for column in batch.columns
    ]
    return pyarrow.RecordBatch.from_arrays(columns, batch.schema.names)


def _with_leaves(kind: pyarrow.DataType, leaf: Callable[[pyarrow.DataType], pyarrow.DataType]) -> pyarrow.DataType:
    """The type, with `leaf` applied to all that its lists and objects hold."""
    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([field.with_type(_with_leaves(field.type, leaf)) for field in kind])
    if pyarrow.types.is_list(kind) or pyarrow.types.is_large_list(kind):
        return pyarrow.large_list(_with_leaves(kind.value_type, leaf))
    return leaf(kind)
