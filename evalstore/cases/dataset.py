"""A stored case set, and the versions that stand for it."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import compress
from typing import Any, TypeVar, cast

from msgspec import Struct

from evalstore.cases.fields import ALL, HOLDOUT, ROLES, split_name
from evalstore.formats.paths import column_of, parts_at
from evalstore.formats.source import fold, rows_of
from evalstore.store.cache import FEWEST_TRIALS, Memo
from evalstore.text import naturally, quoted, suggestion
from evalstore.values import Row
from evalstore_objects import Columns, Hash, InputError, ObjectStore, TableReader, canonical
from evalstore_objects.partitions import chunk_of, cut_chunk
from evalstore_objects.tables import ColumnDigest, combine_digests

T = TypeVar("T")

NO_SPLIT = ""
_LONGEST_TO_KEEP = 60


class DatasetRecord(Struct, frozen=True, omit_defaults=True):
    """A stored dataset: its table, each split's size, its fields' own spellings, and its attached files."""

    table: Hash
    splits: dict[str, int]
    spellings: dict[str, str]
    attachments: dict[str, Hash] = {}


class InputsVersion:
    """Hashes the ids and inputs of some cases, which are added in table order."""

    def __init__(self) -> None:
        self._digests = {"id": ColumnDigest(), "input": ColumnDigest()}

    def add(self, chunk: Columns) -> None:
        for name, digest in self._digests.items():
            digest.add(canonical.encode(chunk[name]))

    def result(self) -> Hash:
        return combine_digests({name: digest.result() for name, digest in self._digests.items()})


class Dataset:
    """Stored cases, read a chunk at a time. `version` covers every field, and `inputs_version` only ids and inputs."""

    def __init__(self, objects: ObjectStore, name: Hash, memo: Memo | None = None) -> None:
        """Without a `memo`, as in `verify`, everything is worked out afresh."""
        self.hash, self._memo = name, memo
        self.record = objects.load(name, "dataset", DatasetRecord)
        self.table = TableReader(objects, self.record.table)
        self.version = self.table.table.digest
        self._flags: dict[frozenset[str], list[bool]] = {}
        self._short_values: dict[str, list[Any]] = {}

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def inputs_version(self) -> Hash:
        columns = self.table.table.columns
        if "input" not in columns:  # Every input is null.
            return self._inputs_version(self.table.chunks(("id", "input")))
        return combine_digests({name: columns[name].digest for name in ("id", "input")})

    def inputs_version_of(self, asked: list[bool]) -> Hash:
        """The inputs version of the cases that `asked` flags."""
        return self.inputs_version if all(asked) else self._inputs_version(self.select(asked, ("id", "input")))

    @staticmethod
    def _inputs_version(chunks: Iterable[Columns]) -> Hash:
        version = InputsVersion()
        for chunk in chunks:
            version.add(chunk)
        return version.result()

    def select(self, flags: list[bool], columns: Iterable[str]) -> Iterator[Columns]:
        """Every chunk, with only the flagged rows."""
        start = 0
        for number, rows in enumerate(self.table.table.rows):
            kept = flags[start : start + rows]
            start += rows
            if all(kept):
                yield self.table.chunk(number, columns)
            else:
                chunk = self.table.chunk(number, columns) if any(kept) else {name: [] for name in columns}
                yield {name: list(compress(values, kept)) for name, values in chunk.items()}

    def select_in_parts(self, flags: list[bool], columns: Iterable[str], bits: int) -> Iterator[Columns]:
        """`select`, in the chunks of a table with `bits`, which are at least its own. The `columns` include the id."""
        for number, chunk in enumerate(self.select(flags, columns)):
            for _, rows in cut_chunk(chunk["id"], number, self.table.bits, bits):
                yield {name: values[rows] for name, values in chunk.items()}

    @cached_property
    def holdout_version(self) -> Hash:
        """The version that the holdout's cases would have alone."""
        digests = {name: ColumnDigest() for name in self.columns}
        filled = set()
        for chunk in self.select(self.flags({HOLDOUT}), digests):
            for name, values in chunk.items():
                digests[name].add(canonical.encode(values))
                if values.count(None) < len(values):
                    filled.add(name)
        return combine_digests({name: digests[name].result() for name in filled})

    @cached_property
    def ids(self) -> list[str]:
        return self.table.column("id")

    def splits_for(self, split: str | None) -> set[str]:
        """What `--split` selects: without one, all but the holdout."""
        present = set(self.record.splits)
        if split is None:
            if present == {HOLDOUT}:
                raise InputError("every case is in the holdout", "add --split holdout")
            return present - {HOLDOUT}
        name = split_name(split)
        if name != ALL and name not in present:
            names = [*naturally(present - {NO_SPLIT}), ALL]
            raise InputError(f"no case is in the split {quoted(split)}", suggestion(name, names, "splits"))
        return present if name == ALL else {name}

    def flags(self, splits: set[str]) -> list[bool]:
        """For each row, whether it is in one of the splits. The list is shared, so it must not be changed."""
        if (key := frozenset(splits)) not in self._flags:
            self._flags[key] = self._flags_of(splits)
        return self._flags[key]

    def _flags_of(self, splits: set[str]) -> list[bool]:
        if splits >= self.record.splits.keys():
            return [True] * len(self)
        stored = {name or None for name in splits}
        flags = self.remembered(
            lambda: ["flags", sorted(splits)], bytes, lambda: bytes(map(stored.__contains__, self._splits))
        )
        return cast(list[bool], memoryview(flags).cast("?").tolist())

    def remembered(self, inputs: Callable[[], list[Any]], shape: type[T], work: Callable[[], T], weight: int = 1) -> T:
        """The result of `work`, from the cache where there are enough cases to make that pay.

        `inputs` gives all that the result depends on besides these cases, and `weight` is a case's number of trials.
        """
        if self._memo is None or len(self) * weight < FEWEST_TRIALS:
            return work()
        return self._memo.of([self.hash, *inputs()], shape, work)

    @cached_property
    def _splits(self) -> list[str | None]:
        return self.table.column("split")

    def describe(self, splits: set[str]) -> str:
        """A name for a selection, which is also the `--split` that makes it where one does."""
        if splits == {NO_SPLIT} and len(self.record.splits) == 1:
            return ALL
        if len(splits) == 1 and NO_SPLIT not in splits:
            return next(iter(splits))
        if splits >= self.record.splits.keys():
            return ALL
        if splits == self.record.splits.keys() - {HOLDOUT}:
            return f"all but {HOLDOUT}"
        return ", ".join(name or "no split" for name in naturally(splits))

    @cached_property
    def columns(self) -> list[str]:
        """The parts of a case first, then the other fields."""
        return [*(role for role in ROLES if role in self.table or role == "input"), *self.other_fields]

    @property
    def other_fields(self) -> list[str]:
        return sorted(self.table.table.columns.keys() - set(ROLES))

    def values(self, field: str) -> list[Any]:
        """Each case's value of a field, or at a nested path such as `metadata.plan`."""
        column = column_of(field, self.columns) or fold(field)
        return parts_at(self.table.column(column), fold(field)[len(column) :])

    def slice_values(self, field: str) -> list[Any]:
        """`values`, kept for the next time if they are short. The list is shared, so it must not be changed."""
        if field not in self._short_values:
            values = self.values(field)
            if not all(len(str(value)) <= _LONGEST_TO_KEEP for value in values[:100]):
                return values
            self._short_values[field] = values
        return self._short_values[field]

    def has(self, field: str) -> bool:
        """Whether any case has the field, or a value at the path."""
        return fold(field) in self.columns or any(value is not None for value in self.values(field))

    def spelling(self, column: str) -> str:
        """A column's name as the case file writes it."""
        return self.record.spellings.get(column, column)

    def cases_in(self, chunk: Columns) -> Iterator[Row]:
        return rows_of({self.spelling(name): values for name, values in chunk.items()}, keep_null="input")

    def cases(self) -> Iterator[Row]:
        for chunk in self.table.chunks(self.columns):
            yield from self.cases_in(chunk)

    def row_of(self, case_id: str) -> int | None:
        rows = self.table.rows_in(chunk_of(case_id, self.table.bits))
        return next((row for row in rows if self.ids[row] == case_id), None)

    def case(self, case_id: str) -> dict[str, Any] | None:
        for row in self.table.find(case_id):
            return next(self.cases_in({name: [row.get(name)] for name in self.columns}))
        return None
