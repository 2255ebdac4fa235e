"""The one order of a table's rows, reached in bounded memory: by a byte of the id's CRC-32, then by the id."""

import marshal
import tempfile
from collections.abc import Iterator
from operator import itemgetter
from typing import Any, Self, TypeAlias
from zlib import crc32

Columns: TypeAlias = dict[str, list[Any]]

PARTITION_BITS = 8
_MEMORY_BYTES = 32 << 20


def partition_of(row_id: str) -> int:
    return crc32(row_id.encode("utf-8", "surrogatepass")) & 255


def chunk_of(row_id: str, bits: int) -> int:
    return partition_of(row_id) >> (PARTITION_BITS - bits)


def bits_for(ids: int) -> int:
    """A table has 2**bits chunks. Their size and their number both grow as the root of the table's size."""
    bits = 0
    while bits < PARTITION_BITS and ids > 384 << bits and ids > 16 << 2 * bits:
        bits += 1
    return bits


class Partitions:
    """Takes rows in any order, keeps them on disk once they are many, and gives them back chunk by chunk."""

    def __init__(self) -> None:
        self.rows = 0
        self.names = ["id"]
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._pieces: list[list[tuple[int, int]]] = [[] for _ in range(1 << PARTITION_BITS)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, columns: Columns) -> None:
        """A column that a batch lacks is null there. One that is null everywhere is left out."""
        ids = columns["id"]
        nulls = [None] * len(ids)
        self.names += (name for name, values in columns.items() if name not in self.names and values != nulls)
        rows = zip(*(columns.get(name, nulls) for name in self.names), strict=True)
        groups: list[list[tuple[Any, ...]]] = [[] for _ in self._pieces]
        # This is `partition_of`, less a Python call for each row.
        for checksum, row in zip(map(crc32, map(str.encode, ids)), rows, strict=True):
            groups[checksum & 255].append(row)
        offset = self._file.seek(0, 2)
        for pieces, group in zip(self._pieces, groups, strict=True):
            if group:
                size = self._file.write(marshal.dumps(group, 2))
                pieces.append((offset, size))
                offset += size
        self.rows += len(ids)

    def chunks(self, bits: int) -> Iterator[Columns]:
        """All 2**bits chunks, empty ones too. Rows with one id keep the order in which they came."""
        step = 1 << (PARTITION_BITS - bits)
        for first in range(0, len(self._pieces), step):
            rows = [row for pieces in self._pieces[first : first + step] for row in self._sorted(pieces)]
            yield {name: list(map(itemgetter(place), rows)) for place, name in enumerate(self.names)}

    def _sorted(self, pieces: list[tuple[int, int]]) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = []
        for offset, size in pieces:
            self._file.seek(offset)
            group = marshal.loads(self._file.read(size))
            padding = (None,) * (len(self.names) - len(group[0]))
            rows += [row + padding for row in group] if padding else group
        rows.sort(key=itemgetter(0))
        return rows
