"""What is in a case set."""

from collections import Counter

from msgspec import Struct

from evalstore.cases.conditions import ASSERTIONS
from evalstore.cases.dataset import Dataset
from evalstore.cases.slices import NONE, THIN_SLICE, group_rows, slice_column
from evalstore.scorers.assertions import unsupported_in
from evalstore.text import counted, naturally
from evalstore_objects import Hash


class SliceCount(Struct, frozen=True):
    cases: int
    splits: dict[str, int]
    # The splits in which it has too few cases to show much. It is scored one split at a time.
    thin: list[str]


class CaseSet(Struct, frozen=True, kw_only=True):
    cases: int
    dataset_version: Hash
    inputs_version: Hash
    splits: dict[str, int]
    slices: dict[str, dict[str, SliceCount]]
    notes: list[str]


def describe_cases(dataset: Dataset, by: list[str], notes: list[str]) -> CaseSet:
    splits = {name or NONE: dataset.record.splits[name] for name in naturally(dataset.record.splits)}
    slices: dict[str, dict[str, SliceCount]] = {}
    split_of = [split or NONE for split in dataset.table.column("split")]
    for column in (slice_column(dataset, field) for field in by):
        counts = slices[dataset.spelling(column)] = {}
        for label, rows in group_rows(dataset, column, range(len(dataset))).items():
            within = dict.fromkeys(splits, 0)
            for row in rows:
                within[split_of[row]] += 1
            counts[label] = SliceCount(
                len(rows), within, [split for split, count in within.items() if count < THIN_SLICE]
            )
    return CaseSet(
        cases=len(dataset),
        dataset_version=dataset.version,
        inputs_version=dataset.inputs_version,
        splits=splits,
        slices=slices,
        notes=[*notes, *_unchecked_assertions(dataset)],
    )


def _unchecked_assertions(dataset: Dataset) -> list[str]:
    cases = dataset.table.column(ASSERTIONS) if ASSERTIONS in dataset.table else []
    kinds = Counter(kind for own in cases for kind in set(unsupported_in(own or ())))
    return [
        f"{kind} in {counted(count, 'case')} cannot be checked, and is a scorer error there"
        for kind, count in sorted(kinds.items())
    ]
