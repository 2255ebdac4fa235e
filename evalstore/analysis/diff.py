"""Is one run better than another, and on which cases?"""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from evalstore.analysis.changes import Change, changes_between
from evalstore.analysis.figures import MeasureDiff, measure_diff
from evalstore.analysis.grades import awaited_commands, corrected_diff
from evalstore.analysis.notebook import measures_frame, notebook_html, short_repr
from evalstore.analysis.run_info import RunInfo, run_info
from evalstore.analysis.scored import Coverage, Scored
from evalstore.analysis.tag_counts import TagCounts, fields_and_kinds, tag_counts
from evalstore.analysis.usage import Usage, usage_of
from evalstore.scorers.alignment import Aligned, align
from evalstore.stats.figures import figure, interval_text
from evalstore.stats.intervals import STATISTICS_VERSION
from evalstore.text import counted, naturally
from evalstore.values import Row
from evalstore_objects import Hash, canonical
from evalstore_objects.partitions import chunk_of

if TYPE_CHECKING:
    import pandas


class SliceDiff(msgspec.Struct, frozen=True):
    cases: int
    measures: dict[str, MeasureDiff]


class Reply(msgspec.Struct, frozen=True):
    output: Any
    error: str | None


class OutputChange(msgspec.Struct, frozen=True):
    """A reply for each trial."""

    case: str
    baseline: list[Reply]
    candidate: list[Reply]


class Diff(msgspec.Struct, frozen=True, kw_only=True):
    """A difference is candidate − baseline, over the cases that both runs cover."""

    baseline: str
    candidate: str
    cases: int
    split: str
    dataset_version: Hash
    changed: list[Change]
    baseline_left_out: Coverage
    candidate_left_out: Coverage
    measures: dict[str, MeasureDiff]
    slices: dict[str, dict[str, SliceDiff]]
    # Imported scores that only one of the runs has.
    unpaired_measures: list[str]
    # The commands that get missing verdicts and labels.
    awaited: list[str]
    baseline_usage: Usage
    candidate_usage: Usage
    baseline_info: RunInfo
    candidate_info: RunInfo
    # What the two runs were called in the question.
    names: tuple[str, str] | None = None
    notes: list[str] = []
    # Where outputs were asked for: every case whose reply changed, and the replies of the first of them.
    changed_outputs: list[str] | None = None
    outputs: list[OutputChange] | None = None
    # Where `by` names `tag` or `class`.
    baseline_tags: TagCounts = {}
    candidate_tags: TagCounts = {}

    def _repr_html_(self) -> str | None:
        return notebook_html(self)

    def __repr__(self) -> str:
        figures = (
            f"{name} {figure(own.difference, signed=True)} {interval_text(own.interval, signed=True)}".strip()
            for name, own in self.measures.items()
        )
        return short_repr(f"Diff of {self.candidate} against {self.baseline} on {counted(self.cases, 'case')}", figures)

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each measure, and for each in each slice. `better`, `worse` and `unknown` count cases."""
        return measures_frame(self.measures, self.slices, _cells)


def _cells(own: MeasureDiff) -> Row:
    low, high = own.interval or (None, None)
    figures = {"baseline": own.baseline, "candidate": own.candidate, "difference": own.difference}
    counts = {"better": len(own.better), "worse": len(own.worse), "unknown": len(own.unknown)}
    return {**figures, "low": low, "high": high, "direction": own.direction, **counts}


def diff(pair: Scored, by: Sequence[str] = (), *, patch: bool = False) -> Diff:
    pair.require_cases()
    before, after = pair.runs
    by, kinds = fields_and_kinds(pair, by)
    measures, slices = pair.dataset.remembered(
        lambda: ["figures", STATISTICS_VERSION, pair.scores, sorted(pair.splits), pair.method, pair.cluster, list(by)],
        tuple[dict[str, MeasureDiff], dict[str, dict[str, SliceDiff]]],
        lambda: _figures(pair, by),
        max(before.repeats, after.repeats),
    )
    return Diff(
        baseline=before.id,
        candidate=after.id,
        cases=pair.cases,
        split=pair.split,
        dataset_version=pair.dataset.version,
        changed=changes_between(before, after, patch=patch),
        baseline_left_out=pair.left_out[0],
        candidate_left_out=pair.left_out[1],
        measures=measures,
        awaited=awaited_commands(pair),
        slices=slices,
        unpaired_measures=sorted({*pair.measures[0], *pair.measures[1]}.difference(pair.names)),
        baseline_usage=usage_of(pair, 0),
        candidate_usage=usage_of(pair, 1),
        baseline_info=run_info(before),
        candidate_info=run_info(after),
        baseline_tags=tag_counts(pair, kinds, 0),
        candidate_tags=tag_counts(pair, kinds, 1),
    )


def _figures(pair: Scored, by: Sequence[str]) -> tuple[dict[str, MeasureDiff], dict[str, dict[str, SliceDiff]]]:
    groups = pair.slices(by)
    family = sum(len(pair.applying_names(rows)) for labels in groups.values() for rows in labels.values())

    def compared(rows: Sequence[int], family: int) -> dict[str, MeasureDiff]:
        samples = ((name, pair.samples(name, rows)) for name in pair.applying_names(rows))
        return {name: measure_diff(old, new, pair.dataset.ids, pair.basis, family) for name, (old, new) in samples}

    return {name: corrected_diff(pair, name, own) for name, own in compared(pair.rows, 1).items()}, {
        field: {label: SliceDiff(len(rows), compared(rows, family)) for label, rows in labels.items()}
        for field, labels in groups.items()
    }


def replies(
    pair: Scored,
    wanted: set[str] | None = None,
    *,
    read: Callable[[Aligned, int], Any] | None = None,
    columns: Sequence[str] = (),
) -> Iterator[OutputChange]:
    """Of the shared cases, or only of those wanted. `read` gives what stands for a trial's output, from `columns`."""
    table = pair.dataset.table
    numbers = None if wanted is None else sorted({chunk_of(case, table.bits) for case in wanted})
    bits, columns = max(run.outputs.bits for run in pair.runs), ["output", *columns]
    for sides in zip(*(align(run, pair.dataset, columns, numbers, bits=bits) for run in pair.runs), strict=True):
        for (place, case), row in zip(enumerate(sides[0].ids), sides[0].rows, strict=True):
            if pair.shared[row] and (wanted is None or case in wanted):
                first, second = (
                    [
                        Reply(read(side, at) if read else side.columns["output"][at], side.columns["error"][at])
                        for at in range(place * run.repeats, (place + 1) * run.repeats)
                    ]
                    for side, run in zip(sides, pair.runs, strict=True)
                )
                yield OutputChange(case, first, second)


def with_outputs(pair: Scored, found: Diff, limit: int | None) -> Diff:
    changed = naturally(item.case for item in replies(pair) if replies_differ(item.baseline, item.candidate))
    shown = {item.case: item for item in replies(pair, set(changed[:limit]))}
    return msgspec.structs.replace(found, changed_outputs=changed, outputs=[shown[case] for case in changed[:limit]])


def replies_differ(before: list[Reply], after: list[Reply]) -> bool:
    """With unequal repeats, by the replies that occur at all."""
    first, second = ([canonical.encode([reply.output, reply.error]) for reply in side] for side in (before, after))
    return first != second if len(first) == len(second) else set(first) != set(second)
