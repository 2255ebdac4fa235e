"""Parquet."""

from collections.abc import Iterator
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
                yield Batch(to_json(batch.to_pylist()), range(first, first + len(batch)))
                first += len(batch)
    except (pyarrow.ArrowException, OSError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not a Parquet file that can be read: {error}", "write it again, or as JSON Lines"
        ) from None
