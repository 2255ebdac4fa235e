"""Runs with their scores, on the selected cases that all of them cover."""

import shlex
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import compress
from operator import and_
from typing import Self

from msgspec import Struct

from evalstore.analysis.basis import Basis, BenchmarkBasis
from evalstore.analysis.samples import Sample, sample
from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import HOLDOUT
from evalstore.cases.slices import group_rows, slice_column
from evalstore.runs.record import Run
from evalstore.scorers.alignment import CHANGED, NOT_ASKED
from evalstore.scorers.checks import Scale
from evalstore.scorers.measures import Measure, Scores
from evalstore.scorers.tags import Annotation
from evalstore.stats.intervals import Method
from evalstore.text import as_text, tidy
from evalstore_objects import Hash, InputError, hash_of


class Coverage(Struct, frozen=True):
    """The selected cases that a run has no answer to count for. They are left out, not failed."""

    not_asked: int
    changed: int

    def __bool__(self) -> bool:
        return bool(self.not_asked or self.changed)


class NothingCovered(InputError):
    """None of the selected cases has an answer to count."""


def coverage(trial_states: str, repeats: int, selected: list[bool]) -> tuple[list[bool], Coverage]:
    """A flag for each selected case that the run covers, and the count of the others."""
    states = trial_states[::repeats]
    chosen = "".join(compress(states, selected)) if NOT_ASKED in states or CHANGED in states else ""
    left_out = Coverage(chosen.count(NOT_ASKED), chosen.count(CHANGED))
    if not left_out:
        return selected, left_out
    return [flag and state not in (NOT_ASKED, CHANGED) for flag, state in zip(selected, states, strict=True)], left_out


class Scored:
    """It reads only stored objects, so a report can be rebuilt from it. The last run is the candidate."""

    def __init__(
        self,
        runs: Sequence[Run],
        scores: Sequence[Scores],
        dataset: Dataset,
        splits: set[str],
        method: Method = "default",
        cluster: str | None = None,
        annotate: Callable[[Sequence[Run], Dataset], list[dict[int, Annotation]]] | None = None,
    ) -> None:
        """`annotate` reads the runs' tags, classes and notes, when they are first asked for."""
        self._annotate = annotate
        self.runs, self.scores, self.dataset, self.splits = runs, scores, dataset, splits
        self.split = dataset.describe(splits)
        self.method, self.cluster = method, cluster and slice_column(dataset, cluster)
        self.measures = [{measure.name: measure for measure in own.measures} for own in scores]
        self.shared = selected = dataset.flags(splits)
        self.left_out: list[Coverage] = []
        self._whole_samples: dict[str, list[Sample]] = {}
        self._groups: dict[str, dict[str, list[int]]] = {}
        for own in scores:
            covered, gap = coverage(own.states, own.repeats, selected)
            self.left_out.append(gap)
            self.shared = list(map(and_, self.shared, covered)) if gap else self.shared

    @cached_property
    def shared_hash(self) -> Hash:
        return hash_of("flags", self._shared_bytes)

    @cached_property
    def _shared_bytes(self) -> bytes:
        return bytes(self.shared)

    @property
    def cases(self) -> int:
        return self._shared_bytes.count(1)

    @cached_property
    def rows(self) -> Sequence[int]:
        everything = range(len(self.dataset))
        return everything if all(self.shared) else list(compress(everything, self.shared))

    def only(self, *places: int) -> Self:
        """These of the runs, on all of the cases that they share."""
        runs, scores = [self.runs[at] for at in places], [self.scores[at] for at in places]
        return type(self)(runs, scores, self.dataset, self.splits, self.method, self.cluster, self._annotate)

    @cached_property
    def annotations(self) -> list[dict[int, Annotation]]:
        """For each run, those of the shared cases' trials that have any, by their place in a measure's values."""
        every = self._annotate(self.runs, self.dataset) if self._annotate else [{} for _ in self.runs]
        return [
            {trial: found for trial, found in own.items() if self._is_shared(trial // run.repeats)}
            for run, own in zip(self.runs, every, strict=True)
        ]

    def _is_shared(self, row: int) -> bool:
        return 0 <= row < len(self.shared) and self.shared[row]

    @property
    def has_holdout(self) -> bool:
        return HOLDOUT in self.splits and any(compress(self.dataset.flags({HOLDOUT}), self.shared))

    def require_cases(self) -> None:
        if any(self.shared):
            return
        own = {run.record.split for run in self.runs}
        hint = "run again on the cases as they are now"
        if any(run.has_own_cases for run in self.runs):
            hint = (
                "cases are matched by id and input, or by content if a log only numbers them; list them with `results`"
            )
        if len(own) == 1 and self.split not in own and (name := own.pop()) not in ("all", f"all but {HOLDOUT}"):
            hint = f"add --split {shlex.quote(name)}"
        subject = " and ".join(f"{run.id} (run on {run.record.split})" for run in self.runs)
        verb = "covers no" if len(self.runs) == 1 else "share no"
        raise NothingCovered(f"{subject} {verb} current case in {self.split}", hint)

    @cached_property
    def basis(self) -> Basis:
        if self.runs[-1].is_benchmark:
            return BenchmarkBasis(self.method, min(run.repeats for run in self.runs))
        return Basis(self.method, clusters_of(self.dataset, self.cluster) if self.cluster else None)

    @cached_property
    def names(self) -> list[str]:
        """The measures that every run has. Scores of one name that run opposite ways are not one measure."""
        return [
            name
            for name, measure in self.measures[-1].items()
            if all(name in own and own[name].scale.sign == measure.scale.sign for own in self.measures)
        ]

    def samples(self, name: str, rows: Sequence[int] | None = None) -> list[Sample]:
        """One for each run, on one scale."""
        if rows is not None and rows is not self.rows:
            return self.samples_of([own[name] for own in self.measures], rows)
        if name not in self._whole_samples:
            self._whole_samples[name] = self.samples_of([own[name] for own in self.measures])
        return self._whole_samples[name]

    def sample_of(self, side: int, name: str) -> Sample:
        """Of one run, on its own scale."""
        measure, held = self.measures[side][name], self._whole_samples.get(name)
        if held and held[side].scale == measure.scale and held[side].rows is self.rows:
            return held[side]
        return sample(self.scores[side], measure, self.rows)

    def samples_of(self, measures: Sequence[Measure], rows: Sequence[int] | None = None) -> list[Sample]:
        low, high = min(each.scale.low for each in measures), max(each.scale.high for each in measures)
        scale = Scale(low, high, measures[-1].scale.lower_is_better)
        rows = _among(measures, self.rows if rows is None else rows)
        return [sample(own, measure, rows, scale) for own, measure in zip(self.scores, measures, strict=True)]

    def applying(self, rows: Sequence[int] | None = None) -> dict[str, list[Sample]]:
        """The samples of each measure that applies to any of the cases."""
        return {name: self.samples(name, rows) for name in self.applying_names(self.rows if rows is None else rows)}

    def applying_names(self, rows: Sequence[int]) -> list[str]:
        return [name for name in self.names if _among([own[name] for own in self.measures], rows)]

    def slices(self, by: Sequence[str]) -> dict[str, dict[str, list[int]]]:
        """For each field, the rows in each slice."""
        columns = [slice_column(self.dataset, field) for field in by]
        for column in set(columns).difference(self._groups):
            self._groups[column] = group_rows(self.dataset, column, self.rows)
        return {self.dataset.spelling(column): self._groups[column] for column in columns}


def _among(measures: Sequence[Measure], rows: Sequence[int]) -> Sequence[int]:
    for measure in measures:
        rows = measure.among(rows)
    return rows


def clusters_of(dataset: Dataset, field: str) -> list[Hashable]:
    """Each case's cluster. A case with no value is a cluster of its own, which its row's number stands for."""
    values = enumerate(dataset.values(field))
    return [row if value is None else tidy(as_text(value)).casefold() for row, value in values]
