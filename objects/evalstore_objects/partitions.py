"""The one order of a table's rows, reached in bounded memory: by a byte of the id's CRC-32, then by the id."""

import marshal
from bisect import bisect_right
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby
from typing import IO, Any, NamedTuple, Self, TypeAlias
from zlib import crc32

from evalstore_objects import canonical

Columns: TypeAlias = dict[str, list[Any]]

PARTITION_BITS = 8
NULL = b"null\n"
_MEMORY_BYTES = 16 << 20


def partition_of(row_id: str) -> int:
    return crc32(row_id.encode("utf-8", "surrogatepass")) & 255


def chunk_of(row_id: str, bits: int) -> int:
    return partition_of(row_id) >> (PARTITION_BITS - bits)


def cut_chunk(ids: list[str], number: int, bits: int, more_bits: int) -> Iterator[tuple[int, slice]]:
    """The chunks of a table with `more_bits` that make up this chunk of one with `bits`, and where their `ids` are."""
    start = 0
    for part in range(number << (more_bits - bits), (number + 1) << (more_bits - bits)):
        end = bisect_right(ids, part, key=lambda row_id: chunk_of(row_id, more_bits))
        yield part, slice(start, end)
        start = end


def bits_for(ids: int) -> int:
    """A table has 2**bits chunks. Their size and their number both grow as the root of the table's size."""
    bits = 0
    while bits < PARTITION_BITS and ids > 384 << bits and ids > 16 << 2 * bits:
        bits += 1
    return bits


class Chunk(NamedTuple):
    """Rows whose values, the ids apart, stay encoded, a line each: most are only on their way to the store."""

    ids: list[str]
    cells: dict[str, list[bytes]]

    def values(self, column: str) -> list[Any]:
        return (
            canonical.decode(canonical.join_lines(self.cells[column]))
            if column in self.cells
            else [None] * len(self.ids)
        )


class Partitions:
    """Takes rows in any order, keeps them on disk once they are many, and gives them back chunk by chunk."""

    def __init__(self) -> None:
        self.rows = self.byte_count = 0
        self.names = ["id"]
        # For each partition, pieces of rows: a line for each value, and how many values a row had at the time.
        self._held: list[list[tuple[int, bytes]]] = [[] for _ in range(1 << PARTITION_BITS)]
        self._held_bytes = 0
        self._spilled: list[list[tuple[int, int]]] = [[] for _ in self._held]
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def add(self, columns: Columns) -> None:
        """A column that a batch lacks is null there."""
        ids = columns["id"]
        nulls = [None] * len(ids)
        self.names += (name for name, values in columns.items() if name not in self.names and values != nulls)
        rows = zip(*(columns.get(name, nulls) for name in self.names), strict=True)
        groups: list[list[Any]] = [[] for _ in self._held]
        # This is `partition_of`, less a Python call for each row.
        for checksum, row in zip(map(crc32, map(str.encode, ids)), rows, strict=True):
            groups[checksum & 255] += row
        for pieces, group in zip(self._held, groups, strict=True):
            if group:
                pieces.append((len(self.names), lines := canonical.encode_lines(group)))
                self._held_bytes += len(lines)
                self.byte_count += len(lines)
        self.rows += len(ids)
        if self._held_bytes > _MEMORY_BYTES:
            self._spill()

    def _spill(self) -> None:
        import tempfile

        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        offset = self._file.seek(0, 2)
        for pieces, places in zip(self._held, self._spilled, strict=True):
            size = self._file.write(marshal.dumps(_merged(pieces)))
            places.append((offset, size))
            offset += size
            pieces.clear()
        self._held_bytes = 0

    def chunks(self, bits: int) -> Iterator[Chunk]:
        """All 2**bits chunks, empty ones too. Rows with one id keep the order in which they came."""
        step, width = 1 << (PARTITION_BITS - bits), len(self.names)
        for first in range(0, len(self._held), step):
            chunk = Chunk([], {name: [] for name in self.names[1:]})
            for partition in range(first, first + step):
                cells = self._cells(partition)
                ids = canonical.decode(canonical.join_lines(cells[::width]))
                order = sorted(range(len(ids)), key=ids.__getitem__)
                chunk.ids.extend(map(ids.__getitem__, order))
                for place, column in enumerate(chunk.cells.values(), 1):
                    column += map(cells[place::width].__getitem__, order)
            yield chunk

    def _cells(self, partition: int) -> list[bytes]:
        """Row after row, each as wide as the table has become."""
        pieces = []
        for offset, size in self._spilled[partition]:
            assert self._file
            self._file.seek(offset)
            pieces += marshal.loads(self._file.read(size))
        cells: list[bytes] = []
        for width, data in (*pieces, *_merged(self._held[partition])):
            lines = BytesIO(data).readlines()  # Several times as fast as `split`.
            if padding := [NULL] * (len(self.names) - width):
                lines = [
                    cell for start in range(0, len(lines), width) for cell in lines[start : start + width] + padding
                ]
            cells += lines
        return cells


def _merged(pieces: list[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
    return [
        (width, b"".join([lines for _, lines in alike])) for width, alike in groupby(pieces, lambda piece: piece[0])
    ]
