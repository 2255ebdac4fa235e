"""Rows that share an id or an input."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count, repeat
from typing import Any, NamedTuple, TypeAlias

from evalstore.cases.attaching import Attacher
from evalstore.cases.fields import HOLDOUT, Fields, derived_id
from evalstore.cases.parsing import case_columns
from evalstore.formats.columns import by_column
from evalstore.formats.source import Source
from evalstore.text import quoted, some
from evalstore.values import Row
from evalstore_objects import Columns, InputError, canonical

_MOST_LISTED = 20


class PlacedCase(NamedTuple):
    source: Source
    place: int
    id: str
    input: Any
    split: str | None
    row: Row

    def seen_from(self, other: "PlacedCase") -> str:
        """Its place, for a message about the other case. The file is named only if it is another."""
        place = f"{self.source.unit} {self.place}"
        return place if self.source is other.source else f"{self.source.name}, {place}"


# Reads the files once more each time that it is called.
CaseReader: TypeAlias = Callable[[], Iterator[PlacedCase]]


def placed_cases(sources: Sequence[Source], fields: Fields, attacher: Attacher) -> Iterator[PlacedCase]:
    for batch in (batch for source in sources for batch in by_column(source)):
        columns = case_columns(batch, fields, {}, attacher)
        splits = columns.get("split") or [None] * len(batch.rows)
        ids, inputs = columns["id"], columns["input"]
        yield from map(PlacedCase, repeat(batch.source), batch.places, ids, inputs, splits, batch.rows)


def _sharing_ids(read: CaseReader) -> tuple[list[list[PlacedCase]], set[str]]:
    """Each group of cases that have one id, and every id."""
    counts = Counter(case.id for case in read())
    groups: dict[str, list[PlacedCase]] = {}
    for case in read():
        if counts[case.id] > 1:
            groups.setdefault(case.id, []).append(case)
    return list(groups.values()), set(counts)


def numbered_ids(read: CaseReader) -> dict[tuple[str, int], str]:
    """Ids such as `7-2` for all but one of the rows that share an id, by file and place.

    They are numbered by their content, so that the order of the rows does not matter.
    """
    groups, taken = _sharing_ids(read)
    ids: dict[tuple[str, int], str] = {}
    for group in groups:
        first, *others = sorted(group, key=lambda case: canonical.encode([case.input, case.row]))
        free = (name for number in count(2) if (name := f"{first.id}-{number}") not in taken)
        ids |= {(case.source.name, case.place): next(free) for case in others}
    return ids


def duplicate_ids_error(read: CaseReader) -> InputError:
    pairs = [(first, other) for first, *others in _sharing_ids(read)[0] for other in others]
    first, second = pairs[0]
    if second.id == derived_id(second.input):
        problem = f"the input is the same as in {first.seen_from(second)}, and there is no id to tell them apart"
        hint = "remove the repeats, or give each case an id"
    else:
        problem = f"the id {quoted(second.id)} is already used in {first.seen_from(second)}"
        hint = "give each case its own id, or name another column with fields.id in evalstore.toml"
    hint += "; to keep every row as a case, add under [cases]:\nkeep_duplicates = true"
    return second.source.error(second.place, problem + _further(pairs), hint)


def _further(pairs: list[tuple[PlacedCase, PlacedCase]]) -> str:
    """The end of a message about the first pair."""
    named = pairs[0][1]
    rest = [f"{later.seen_from(named)} repeats {earlier.seen_from(named)}" for earlier, later in pairs[1:]]
    return f"; also, {some(rest, _MOST_LISTED)}" if rest else ""


def input_likeness(value: Any) -> Hashable:
    return value.strip() if type(value) is str else canonical.encode(value)


def add_inputs(inputs_by_split: dict[str | None, set[int]], columns: Columns) -> None:
    inputs = columns["input"]
    hashes = map(hash, map(str.strip if set(map(type, inputs)) == {str} else input_likeness, inputs))
    splits = columns.get("split")
    if splits is None:
        inputs_by_split.setdefault(None, set()).update(hashes)
        return
    for split in set(splits):
        inputs_by_split.setdefault(split, set())
    for split, value in zip(splits, hashes, strict=True):
        inputs_by_split[split].add(value)


def check_splits_apart(inputs_by_split: dict[str | None, set[int]], read: CaseReader, *, only_holdout: bool) -> None:
    """Raises for the inputs that are in two splits. The files are read only if two hashes clash."""
    if len(inputs_by_split) < 2:
        return
    seen: set[int] = set()
    shared: set[int] = set()
    for hashes in inputs_by_split.values():
        shared |= seen & hashes
        seen |= hashes
    if not shared:
        return
    first: dict[Hashable, PlacedCase] = {}
    pairs = []
    for case in read():
        if hash(key := input_likeness(case.input)) in shared:
            other = first.setdefault(key, case)
            if other.split != case.split and (not only_holdout or HOLDOUT in (other.split, case.split)):
                pairs.append((other, case))
    if pairs:
        other, case = pairs[0]
        raise case.source.error(
            case.place,
            f"the case {quoted(case.id)} in {case.split or 'no split'} has the same input as {quoted(other.id)} "
            f"in {other.split or 'no split'} ({other.seen_from(case)}){_further(pairs)}",
            "keep each input in one split only; otherwise tuning on one split leaks into the other",
        )
