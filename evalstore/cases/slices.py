"""Groups of cases that share a field's value."""

from collections import defaultdict
from collections.abc import Sequence
from types import NoneType
from typing import Any

from evalstore.cases.conditions import CASE_RULE_FIELDS
from evalstore.cases.dataset import Dataset
from evalstore.formats.paths import column_of, structured
from evalstore.formats.source import fold
from evalstore.text import as_text, naturally, quoted, suggestion, tidy, without_point_zero
from evalstore_objects import InputError

NONE = "(none)"
THIN_SLICE = 30
_MAX_AUTOMATIC_VALUES = 20
_MAX_AUTOMATIC_LENGTH = 40


def slice_column(dataset: Dataset, field: str) -> str:
    """The folded name of a field or path that the user names. Raises InputError if no case has it."""
    if not dataset.has(field):
        fields = [dataset.spelling(column) for column in dataset.columns if column not in ("id", "input")]
        if column := column_of(field, dataset.columns):
            objects = (value for value in map(structured, dataset.values(column)) if isinstance(value, dict))
            fields = sorted({f"{dataset.spelling(column)}.{key}" for each in objects for key in each}) or fields
        raise InputError(f"no case has the field {quoted(field)}", suggestion(field, fields, "fields"))
    return fold(field)


def group_rows(dataset: Dataset, column: str, rows: Sequence[int]) -> dict[str, list[int]]:
    """The `rows`, by label. A case with a list of values is in the slice of each."""
    values = dataset.slice_values(column)
    groups: dict[str, list[int]] = {}
    # Equal values of these types read alike, unlike 1 and true.
    if set(map(type, values)) <= {str, int, NoneType} or column == "critical":
        by_value: defaultdict[Any, list[int]] = defaultdict(list)
        for row in rows:
            by_value[values[row]].append(row)
        for value, own in by_value.items():
            [label] = _labels(column, value)
            groups[label] = sorted(groups[label] + own) if label in groups else own
    else:
        for row in rows:
            for label in _labels(column, values[row]):
                groups.setdefault(label, []).append(row)
    # One file may write 1 where another has 1.0.
    for label in list(groups):
        if (whole := without_point_zero(label)) != label and whole in groups:
            groups[whole] = sorted({*groups[whole], *groups.pop(label)})
    return {label: groups[label] for label in sorted(naturally(groups), key=lambda label: label == NONE)}


def _labels(column: str, value: Any) -> set[str]:
    if value is None or value == []:
        return {"false" if column == "critical" else NONE}
    return {tidy(as_text(item)) or NONE for item in (value if isinstance(value, list) else [value])}


def automatic_slices(dataset: Dataset) -> list[str]:
    """Tags, `critical`, and the other fields that sort the cases into a few groups."""
    given = [column for column in ("tags", "critical") if column in dataset.table]
    others = [column for column in dataset.other_fields if column not in (*CASE_RULE_FIELDS, "position")]
    return given + dataset.remembered(
        lambda: ["slices"], list[str], lambda: [column for column in others if _makes_few_groups(dataset, column)]
    )


def _makes_few_groups(dataset: Dataset, column: str) -> bool:
    labels: set[str] = set()
    for chunk in dataset.table.chunks([column]):
        for value in {repr(value): value for value in chunk[column]}.values():
            labels |= _labels(column, value)
            if len(labels) > _MAX_AUTOMATIC_VALUES or max(map(len, labels)) > _MAX_AUTOMATIC_LENGTH:
                return False
    return 1 < len(labels) < len(dataset)
