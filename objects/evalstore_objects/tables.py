"""Tables stored by column, in chunks that the rows' ids decide, so that one changed row costs one chunk."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any

from blake3 import blake3
from msgspec import Struct

from evalstore_objects import canonical
from evalstore_objects.errors import DamagedObject
from evalstore_objects.objects import Hash, ObjectStore, ObjectWriter, hash_of
from evalstore_objects.partitions import NULL, PARTITION_BITS, Chunk, Columns, chunk_of


class Column(Struct, frozen=True):
    digest: Hash
    chunks: list[Hash]


class Table(Struct, frozen=True):
    bits: int
    rows: list[int]
    columns: dict[str, Column]

    def __post_init__(self) -> None:
        lengths = {len(self.rows), *(len(column.chunks) for column in self.columns.values())}
        if not 0 <= self.bits <= PARTITION_BITS or lengths != {1 << self.bits} or "id" not in self.columns:
            raise ValueError("it needs an id column, and 2**bits chunks in each column")

    @property
    def digest(self) -> Hash:
        """Stands for the content, however it is cut into chunks."""
        return combine_digests({name: column.digest for name, column in self.columns.items()})


def combine_digests(digests: dict[str, Hash]) -> Hash:
    return hash_of("columns", canonical.encode(digests))


class ColumnDigest:
    """BLAKE3 over a column's values, each followed by a comma."""

    def __init__(self) -> None:
        self._hasher = blake3()

    def add(self, encoded_chunk: bytes) -> None:
        if encoded_chunk != b"[]":
            self._hasher.update(memoryview(encoded_chunk)[1:-1]).update(b",")

    def result(self) -> Hash:
        return self._hasher.hexdigest()


class TableWriter:
    """Takes all of a table's chunks, in order. A column that is null in every row is left out."""

    def __init__(self, writer: ObjectWriter, bits: int) -> None:
        self._writer = writer
        self._bits = bits
        self._rows: list[int] = []
        self._columns: dict[str, tuple[ColumnDigest, list[Hash]]] = {}

    def add(self, chunk: Columns) -> None:
        self._add(len(chunk["id"]), {name: canonical.encode(values) for name, values in chunk.items()})

    def add_encoded(self, chunk: Chunk) -> None:
        columns = {name: canonical.join_lines(cells) for name, cells in chunk.cells.items()}
        self._add(len(chunk.ids), {"id": canonical.encode(chunk.ids), **columns})

    def _add(self, rows: int, columns: dict[str, bytes]) -> None:
        nulls = canonical.join_lines([NULL] * rows)
        for name, data in columns.items():
            if name not in self._columns and (name == "id" or data != nulls):
                self._columns[name] = ColumnDigest(), []
                for count in self._rows:
                    self._append(name, canonical.join_lines([NULL] * count))
        for name in self._columns:
            self._append(name, columns.get(name, nulls))
        self._rows.append(rows)

    def _append(self, name: str, data: bytes) -> None:
        digest, chunks = self._columns[name]
        digest.add(data)
        chunks.append(self._writer.put("chunk", data))

    def finish(self) -> tuple[Hash, Table]:
        columns = {name: Column(digest.result(), chunks) for name, (digest, chunks) in self._columns.items()}
        table = Table(self._bits, self._rows, columns)
        return self._writer.save("table", table), table


class TableReader:
    def __init__(self, objects: ObjectStore, name: Hash) -> None:
        self.hash = name
        self.table = objects.load(name, "table", Table)
        self.bits = self.table.bits
        self.chunk_numbers = range(1 << self.bits)
        self._objects = objects

    def __len__(self) -> int:
        return sum(self.table.rows)

    def __contains__(self, column: str) -> bool:
        return column in self.table.columns

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate(self.table.rows, initial=0))

    def place_of(self, row: int) -> tuple[int, int]:
        """The number of a row's chunk, and its place in that."""
        number = bisect_right(self._starts, row) - 1
        return number, row - self._starts[number]

    def rows_in(self, chunk: int) -> range:
        return range(self._starts[chunk], self._starts[chunk + 1])

    def read(self, column: str, chunk: int) -> list[Any]:
        """A column that the table lacks is null in every row."""
        if column not in self:
            return [None] * self.table.rows[chunk]
        values = self._objects.load(self.table.columns[column].chunks[chunk], "chunk", list)
        if len(values) != self.table.rows[chunk]:
            raise DamagedObject(self.hash, f"a chunk of its column {column!r} has the wrong number of rows")
        return values

    def chunk(self, chunk: int, columns: Iterable[str] | None = None) -> Columns:
        return {name: self.read(name, chunk) for name in (self.table.columns if columns is None else columns)}

    def chunks(self, columns: Iterable[str] | None = None) -> Iterator[Columns]:
        return (self.chunk(number, columns) for number in self.chunk_numbers)

    def column(self, column: str) -> list[Any]:
        values: list[Any] = []
        for number in self.chunk_numbers:
            values += self.read(column, number)
        return values

    def covering(self, chunk: int, bits: int, columns: Iterable[str]) -> Columns:
        """Every row that would be in `chunk` of a table with `bits`, and maybe others."""
        if bits >= self.bits:
            return self.chunk(chunk >> (bits - self.bits), columns)
        numbers = range(chunk << (self.bits - bits), (chunk + 1) << (self.bits - bits))
        return {name: [value for number in numbers for value in self.read(name, number)] for name in columns}

    def find(self, row_id: str) -> list[dict[str, Any]]:
        """The rows with this id, from the one chunk that can hold them."""
        number = chunk_of(row_id, self.bits)
        places = [place for place, found in enumerate(self.read("id", number)) if found == row_id]
        chunk = self.chunk(number) if places else {}
        return [{name: values[place] for name, values in chunk.items()} for place in places]

    def check(self) -> None:
        """Raises unless each column's chunks give its digest."""
        # The counts of rows size other lists, so they are held to the ids first.
        for number in self.chunk_numbers:
            self.read("id", number)
        for name, column in self.table.columns.items():
            digest = ColumnDigest()
            for chunk in column.chunks:
                digest.add(self._objects.get(chunk, "chunk"))
            if digest.result() != column.digest:
                raise DamagedObject(self.hash, f"the values of its column {name!r} do not match the column's digest")
