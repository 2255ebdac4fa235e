"""A stored table as JSON Lines, in the natural order of its ids."""

import tempfile
from collections.abc import Iterable, Iterator

from evalstore.rows.source import Row
from evalstore.text import natural_key
from evalstore_objects import Columns, canonical


def rows_of(chunk: Columns, keep_null: str) -> Iterator[Row]:
    """A null stands for an absent field, except in the column `keep_null`."""
    for values in zip(*chunk.values(), strict=True):
        yield {name: value for name, value in zip(chunk, values, strict=True) if value is not None or name == keep_null}


def json_lines(rows: Iterable[Row]) -> Iterator[bytes]:
    """Only the ids are held in memory. Rows with one id keep their order."""
    index: list[tuple[str, int, int]] = []
    offset = 0
    with tempfile.SpooledTemporaryFile(32 << 20) as lines:
        for row in rows:
            pairs = b", ".join(
                [canonical.encode(name) + b": " + canonical.encode(value) for name, value in row.items()]
            )
            size = lines.write(b"{%b}\n" % pairs)
            index.append((natural_key(row["id"]), offset, size))
            offset += size
        index.sort()
        for _, offset, size in index:
            lines.seek(offset)
            yield lines.read(size)
