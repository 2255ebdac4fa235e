"""The cases and repeats that a selection stands for."""

import heapq
from collections.abc import Sequence
from itertools import compress, filterfalse
from typing import NamedTuple

from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import ALL, HOLDOUT
from evalstore.runs.record import Run
from evalstore.runs.unfinished import Selection
from evalstore.text import natural_key, quoted
from evalstore_objects import InputError


class Scope(NamedTuple):
    """A flag for each case that is asked, the name of their split, and how often each is asked."""

    asked: list[bool]
    split: str
    repeats: int

    def covers(self, other: "Scope") -> bool:
        return self.repeats >= other.repeats and all(compress(self.asked, other.asked))


def selection_of(run: Run, ref: str | None) -> Selection:
    """The one that asks what this run was asked."""
    return Selection(
        split=None if run.record.split == f"all but {HOLDOUT}" else run.record.split,
        repeats=run.repeats,
        cases=list(compress(run.dataset.ids, run.asked())) if run.record.partial else None,
        ref=ref,
    )


def select_cases(dataset: Dataset, selection: Selection) -> tuple[list[bool], str]:
    """A flag for each case that is to be asked, and the name of the split."""
    splits = dataset.splits_for(selection.split)
    asked, split = dataset.flags(splits), dataset.describe(splits)
    if selection.cases is None and selection.limit is None:
        return asked, split
    chosen = set(compress(dataset.ids, asked))
    if selection.cases:
        chosen = _named_cases(dataset, selection.cases, chosen, split)
    if selection.limit:
        chosen = set(heapq.nsmallest(selection.limit, chosen, key=natural_key))
    return list(map(chosen.__contains__, dataset.ids)), split


def _named_cases(dataset: Dataset, given: Sequence[str], in_split: set[str], split: str) -> set[str]:
    """Each of `given` is an id, or several with commas. An id that has a comma of its own is taken whole."""
    named = in_split.intersection(given)
    for several in filterfalse(in_split.__contains__, given):
        for case in several.split(","):
            if case not in in_split:
                hint = f"add --split {ALL}" if case in dataset.ids else "list the ids with `evalstore cases --dump`"
                raise InputError(f"there is no case {quoted(case)} in {split}", hint)
            named.add(case)
    return named
