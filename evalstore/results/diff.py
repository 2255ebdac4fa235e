"""Is one run better than another, and on which cases?"""

from collections.abc import Iterator, Sequence
from itertools import compress
from operator import and_
from typing import Any

import msgspec

from evalstore.cases.dataset import Dataset
from evalstore.results.about import RunInfo, run_info
from evalstore.results.changes import Change, changes_between, changes_in_working_copy
from evalstore.results.figures import Coverage, MeasureDiff, coverage, measure_diff, sample
from evalstore.results.score import nothing_covered, slice_groups
from evalstore.results.usage import Usage, usage_of
from evalstore.runs.provenance import current_branch
from evalstore.runs.record import Run
from evalstore.scoring.alignment import align
from evalstore.scoring.scores import Scores, score_run
from evalstore.stats.intervals import Method
from evalstore.text import naturally, some
from evalstore.workspace import Workspace
from evalstore_objects import Hash, canonical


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


class Pair:
    """Two scored runs on the cases of some splits. It reads only stored objects, so a report can be rebuilt from it."""

    def __init__(
        self, runs: tuple[Run, Run], scores: tuple[Scores, Scores], dataset: Dataset, splits: set[str]
    ) -> None:
        self.runs, self.scores, self.dataset = runs, scores, dataset
        self.split = dataset.describe(splits)
        selected = dataset.flags(splits)
        (first, self.baseline_left_out), (second, self.candidate_left_out) = (coverage(own, selected) for own in scores)
        self.shared = first if first is second else list(map(and_, first, second))
        if not any(self.shared):
            raise nothing_covered(runs, self.split)

    @classmethod
    def scored(
        cls, space: Workspace, baseline: Run, candidate: Run, split: str | None, *, afresh: bool = False
    ) -> "Pair":
        dataset = space.dataset_or(candidate.record.dataset)
        splits = dataset.splits_for(split)
        selected = dataset.flags(splits)
        first, second = (score_run(space, run, dataset, selected, afresh=afresh) for run in (baseline, candidate))
        return cls((baseline, candidate), (first, second), dataset, splits)

    def diff(self, by: Sequence[str], method: Method, *, patch: bool = False) -> Diff:
        before, after = ({measure.name: measure for measure in own.measures} for own in self.scores)
        samples = {}
        for name in filter(after.__contains__, before):
            bounds = min(before[name].low, after[name].low), max(before[name].high, after[name].high)
            samples[name] = (
                sample(self.scores[0], before[name], self.shared, bounds),
                sample(self.scores[1], after[name], self.shared, bounds),
            )
        ids = list(compress(self.dataset.ids, self.shared))

        def within(places: list[int]) -> SliceDiff:
            own = [ids[place] for place in places]
            measures = {
                name: measure_diff(a.subset(places), b.subset(places), own, method) for name, (a, b) in samples.items()
            }
            return SliceDiff(len(places), measures)

        groups = slice_groups(self.dataset, by, self.shared)
        return Diff(
            baseline=self.runs[0].id,
            candidate=self.runs[1].id,
            cases=len(ids),
            split=self.split,
            dataset_version=self.dataset.version,
            changed=changes_between(*self.runs, patch=patch),
            baseline_left_out=self.baseline_left_out,
            candidate_left_out=self.candidate_left_out,
            measures={name: measure_diff(a, b, ids, method) for name, (a, b) in samples.items()},
            slices={
                field: {label: within(places) for label, places in labels.items()} for field, labels in groups.items()
            },
            unpaired_measures=sorted(before.keys() ^ after.keys()),
            baseline_usage=usage_of(self.runs[0], self.dataset, self.shared),
            candidate_usage=usage_of(self.runs[1], self.dataset, self.shared),
            baseline_info=run_info(self.runs[0]),
            candidate_info=run_info(self.runs[1]),
        )

    def replies(self, wanted: set[str] | None = None) -> Iterator[OutputChange]:
        """Of the shared cases, or only of those wanted."""
        is_shared = iter(self.shared)
        for sides in zip(*(align(run, self.dataset, ["output"]) for run in self.runs), strict=True):
            for place, case in enumerate(self.dataset.table.read("id", sides[0].number)):
                if next(is_shared) and (wanted is None or case in wanted):
                    first, second = (
                        [
                            Reply(side.columns["output"][row], side.columns["error"][row])
                            for row in range(place * run.repeats, (place + 1) * run.repeats)
                        ]
                        for side, run in zip(sides, self.runs, strict=True)
                    )
                    yield OutputChange(case, first, second)

    def with_outputs(self, diff: Diff, limit: int | None) -> Diff:
        changed = naturally(item.case for item in self.replies() if replies_differ(item.baseline, item.candidate))
        shown = {item.case: item for item in self.replies(set(changed[:limit]))}
        return msgspec.structs.replace(diff, changed_outputs=changed, outputs=[shown[case] for case in changed[:limit]])


def replies_differ(before: list[Reply], after: list[Reply]) -> bool:
    """With unequal repeats, by the replies that occur at all."""
    first, second = ([canonical.encode([reply.output, reply.error]) for reply in side] for side in (before, after))
    return first != second if len(first) == len(second) else set(first) != set(second)


def working_copy_notes(space: Workspace, named: Sequence[tuple[str, Run]]) -> list[str]:
    """Reasons to doubt that the baseline and the candidate are the runs that the user has in mind."""
    notes = []
    branch = current_branch(space.root) if any(run.record.git for _, run in named) else None
    for name, run in named:
        git = run.record.git
        if git and git.branch and branch and git.branch != branch:
            notes.append(f"{name} was run on the git branch {git.branch}; you are on {branch}")
        # A baseline is meant to be older, unless it is a system of its own.
        is_latest = name == run.settings.system or (run is named[-1][1] and space.store.refs.get(name))
        if is_latest and (changes := changes_in_working_copy(space, run)):
            notes.append(
                f"{name} is older than the working copy, which has changed: {'; '.join(map(Change.text, changes))}"
            )
        if run.record.edited_while_running:
            notes.append(f"{some(run.record.edited_while_running)} changed while {name} was running")
    return notes
