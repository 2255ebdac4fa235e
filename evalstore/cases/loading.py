"""Checks a source of cases and stores it as a dataset."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from evalstore.cases.attaching import Attacher
from evalstore.cases.dataset import NO_SPLIT, DatasetRecord
from evalstore.cases.duplicates import add_inputs, check_splits_apart, duplicate_ids_error, numbered_ids, placed_cases
from evalstore.cases.fields import ROLES, Fields
from evalstore.cases.guessing import MissingColumn
from evalstore.cases.parsing import case_columns
from evalstore.cases.promptfoo import with_promptfoo_tests
from evalstore.formats.columns import BatchColumns, by_column
from evalstore.formats.paths import column_of
from evalstore.formats.source import Source
from evalstore.text import quoted, some
from evalstore.values import Row
from evalstore_objects import Columns, Hash, InputError, ObjectWriter, Partitions, TableWriter
from evalstore_objects.partitions import bits_for


class LabelCheck(NamedTuple):
    """The field in which a scorer wants its labels, and what finds the cases that lack one."""

    field: str
    unlabelled: Callable[[Columns], Iterator[int]]


def store_cases(
    writer: ObjectWriter,
    sources: Sequence[Source],
    fields: Fields,
    label_checks: Mapping[str, LabelCheck],
    attacher: Attacher,
    *,
    keep_duplicates: bool = False,
    on_ids: Callable[[list[str]], None] | None = None,
) -> Hash:
    """Stores the sources' cases as one dataset, and gives its hash. Raises InputError for bad rows.

    A dataset does not keep the order of its cases, so `on_ids` is told their ids as they are read.
    """
    sources = list(map(with_promptfoo_tests, sources))
    again = partial(placed_cases, sources, fields, attacher)
    own_ids = numbered_ids(again) if keep_duplicates else {}
    spellings: dict[str, str] = {}
    # Only the inputs' hashes are kept. A clash is confirmed by reading the files again.
    inputs_by_split: dict[str | None, set[int]] = {}
    with Partitions() as partitions:
        for source in sources:
            first_rows: list[Row] = []
            found: set[str] = set()
            absent = set(fields.columns()) - set(ROLES)
            for batch in by_column(source):
                columns = case_columns(batch, fields, spellings, attacher)
                if own_ids:
                    ids = zip(batch.places, columns["id"], strict=True)
                    columns["id"] = [own_ids.get((source.name, place), given) for place, given in ids]
                if on_ids:
                    on_ids(columns["id"])
                first_rows = first_rows or batch.rows
                found.update(batch.spellings)
                absent = {name for name in absent if name not in batch}
                _check_labels(batch, fields, columns, label_checks)
                add_inputs(inputs_by_split, columns)
                partitions.add(columns)
            # One of several files may be waiting for its first case.
            if not found and (source is sources[0] or not source.name.endswith(".jsonl")):
                raise InputError(
                    f"{source.name} has no cases", "add a row for each case, with the columns id, input and expected"
                )
            if found:
                _check_named_columns(source, fields, found, absent, first_rows)
        check_splits_apart(inputs_by_split, again, only_holdout=keep_duplicates)
        inputs_by_split.clear()
        return write_dataset(writer, partitions, spellings, attacher.files, lambda _: duplicate_ids_error(again))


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


def _check_named_columns(source: Source, fields: Fields, found: set[str], absent: set[str], rows: list[Row]) -> None:
    """Each column that `fields` renames must exist. `found` has the folded names of the file's columns."""
    for role in ROLES:
        for name in fields.columns_for(role):
            if name != role and (name in absent or not column_of(name, found)):
                raise MissingColumn(source.name, name, role, rows)


def _check_labels(batch: BatchColumns, fields: Fields, columns: Columns, checks: Mapping[str, LabelCheck]) -> None:
    for scorer, (field, unlabelled) in checks.items():
        if indexes := list(unlabelled(columns)):
            name = fields.columns_for("expected")[0]
            hint = "fill it in, or remove the case"
            if field == "expected" and name not in batch:
                hint = f"{MissingColumn('the file', name, 'expected', batch.rows)}".replace("\nhint:", ";")
            elif field != "expected" and len(indexes) == len(batch.rows):
                hint = f"check the key `against` in [scorers.{scorer}]; the fields are {some(sorted(columns), 12)}"
            case = quoted(columns["id"][indexes[0]])
            others = batch.source.also_at([batch.places[index] for index in indexes[1:]])
            problem = f"the case {case} has an empty {field}, which the scorer {scorer} needs{others}"
            raise batch.error(indexes[0], problem, hint)
