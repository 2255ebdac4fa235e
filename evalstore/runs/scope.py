"""The cases and repeats that a selection stands for."""

import heapq
from itertools import compress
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
    # An id that has a comma of its own is taken whole.
    named = [case for given in selection.cases or () for case in ([given] if given in chosen else given.split(","))]
    for case in named:
        if case not in chosen:
            hint = f"add --split {ALL}" if case in dataset.ids else "list the ids with `evalstore cases --dump`"
            raise InputError(f"there is no case {quoted(case)} in {split}", hint)
    chosen = set(named or chosen)
    if selection.limit:
        chosen = set(heapq.nsmallest(selection.limit, chosen, key=natural_key))
    return [case in chosen for case in dataset.ids], split
