"""Checks a source of cases and stores it as a dataset."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from evalstore.cases.attaching import Attacher
from evalstore.cases.dataset import NO_SPLIT, DatasetRecord
from evalstore.cases.fields import ROLES, Fields, derived_id
from evalstore.cases.guessing import MissingColumn
from evalstore.cases.parsing import case_columns
from evalstore.cases.promptfoo import with_promptfoo_tests
from evalstore.formats.columns import BatchColumns, by_column
from evalstore.formats.source import Source, fold
from evalstore.text import quoted
from evalstore_objects import Columns, Hash, InputError, ObjectWriter, Partitions, TableWriter, canonical
from evalstore_objects.partitions import bits_for

# A scorer's name, and what finds the cases that lack a label for it.
LabelChecks = Mapping[str, Callable[[Columns], Iterator[int]]]


class _PlacedCase(NamedTuple):
    source: Source
    place: int
    id: str
    input: Any
    split: str | None

    def seen_from(self, other: "_PlacedCase") -> str:
        """Its place, for a message about the other case. The file is named only if it is another."""
        place = f"{self.source.unit} {self.place}"
        return place if self.source is other.source else f"{self.source.name}, {place}"


def store_cases(
    writer: ObjectWriter, sources: Sequence[Source], fields: Fields, label_checks: LabelChecks, attacher: Attacher
) -> Hash:
    """Stores the sources' cases as one dataset, and gives its hash. Raises InputError at the first bad row."""
    sources = list(map(with_promptfoo_tests, sources))
    spellings: dict[str, str] = {}
    # Only the inputs' hashes are kept. A clash is confirmed by reading the files again.
    inputs_by_split: dict[str | None, set[int]] = {}
    with Partitions() as partitions:
        for source in sources:
            found: dict[str, str] = {}
            for batch in by_column(source):
                columns = case_columns(batch, fields, spellings, attacher)
                found.update((fold(name), name) for name in batch.found())
                _check_labels(batch, fields, columns, label_checks)
                _add_inputs(inputs_by_split, columns)
                partitions.add(columns)
            # One of several files may be waiting for its first case.
            if not found and (source is sources[0] or not source.name.endswith(".jsonl")):
                raise InputError(
                    f"{source.name} has no cases", "add rows with an input and, usually, an id and an expected"
                )
            if found:
                _check_named_columns(source, fields, found)
        _check_splits_apart(inputs_by_split, _read_again(sources, fields, attacher))
        inputs_by_split.clear()
        again = _read_again(sources, fields, attacher)
        return write_dataset(
            writer, partitions, spellings, attacher.files, lambda repeated: _repeated_id(repeated, again)
        )


def write_dataset(
    writer: ObjectWriter,
    partitions: Partitions,
    spellings: dict[str, str],
    attachments: dict[str, Hash],
    on_repeat: Callable[[str], Exception],
) -> Hash:
    """Stores cases that are checked already. `on_repeat` makes the error for an id that occurs twice."""
    bits = bits_for(partitions.rows)
    tables = TableWriter(writer, bits)
    splits: Counter[str | None] = Counter()
    for chunk in partitions.chunks(bits):
        ids = chunk.ids
        if len(set(ids)) < len(ids):
            raise on_repeat(Counter(ids).most_common(1)[0][0])
        splits.update(chunk.values("split"))
        tables.add_encoded(chunk)
    name, table = tables.finish()
    counts = {split or NO_SPLIT: count for split, count in splits.items() if count}
    kept = {
        column: spelling for column, spelling in spellings.items() if column in table.columns and spelling != column
    }
    return writer.save("dataset", DatasetRecord(name, counts, kept, attachments))


def _check_named_columns(source: Source, fields: Fields, found: dict[str, str]) -> None:
    """Each column that `fields` renames must exist. `found` has the file's columns by their folded names."""
    for role in ROLES:
        for name in fields.columns_for(role):
            if name != role and fold(name) not in found:
                raise MissingColumn(source.name, name, role, list(found.values()))


def _check_labels(batch: BatchColumns, fields: Fields, columns: Columns, label_checks: LabelChecks) -> None:
    for scorer, unlabelled in label_checks.items():
        for index in unlabelled(columns):
            name = fields.columns_for("expected")[0]
            hint = "fill it in, or remove the case"
            if name not in batch:
                hint = f"{MissingColumn('the file', name, 'expected', batch.found())}".replace("\nhint:", ";")
            case = quoted(columns["id"][index])
            raise batch.error(index, f"the case {case} has an empty expected, which the scorer {scorer} needs", hint)


def _input_key(value: Any) -> Hashable:
    return value.strip() if type(value) is str else canonical.encode(value)


def _add_inputs(inputs_by_split: dict[str | None, set[int]], columns: Columns) -> None:
    inputs = columns["input"]
    hashes = map(hash, map(str.strip if set(map(type, inputs)) == {str} else _input_key, inputs))
    splits = columns.get("split")
    if splits is None:
        inputs_by_split.setdefault(None, set()).update(hashes)
        return
    for split in set(splits):
        inputs_by_split.setdefault(split, set())
    for split, value in zip(splits, hashes, strict=True):
        inputs_by_split[split].add(value)


def _check_splits_apart(inputs_by_split: dict[str | None, set[int]], cases: Iterator[_PlacedCase]) -> None:
    """Raises for an input that is in two splits. `cases` are read only if two hashes clash."""
    if len(inputs_by_split) < 2:
        return
    seen: set[int] = set()
    shared: set[int] = set()
    for hashes in inputs_by_split.values():
        shared |= seen & hashes
        seen |= hashes
    if not shared:
        return
    first: dict[Hashable, _PlacedCase] = {}
    for case in cases:
        if hash(key := _input_key(case.input)) in shared and (other := first.setdefault(key, case)).split != case.split:
            raise case.source.error(
                case.place,
                f"the case {quoted(case.id)} in {case.split or 'no split'} has the same input as {quoted(other.id)} "
                f"in {other.split or 'no split'} ({other.seen_from(case)})",
                "keep each input in one split, or what is tuned on one leaks into the other",
            )


def _repeated_id(repeated: str, cases: Iterator[_PlacedCase]) -> InputError:
    first, second, *_ = (case for case in cases if case.id == repeated)
    if repeated == derived_id(second.input):
        return second.source.error(
            second.place,
            f"the input is the same as in {first.seen_from(second)}, and without an id, the input is the id",
            "remove one of the two, or give each case an id",
        )
    return second.source.error(
        second.place,
        f"the id {quoted(repeated)} is already used in {first.seen_from(second)}",
        "give each case its own id, or name another column with fields.id in evalstore.toml",
    )


def _read_again(sources: Sequence[Source], fields: Fields, attacher: Attacher) -> Iterator[_PlacedCase]:
    for batch in (batch for source in sources for batch in by_column(source)):
        columns = case_columns(batch, fields, {}, attacher)
        splits = columns.get("split") or [None] * len(batch.rows)
        yield from map(_PlacedCase, repeat(batch.source), batch.places, columns["id"], columns["input"], splits)
