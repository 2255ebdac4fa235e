"""The cases, counted by split and slice, and those that feedback adds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from evalstore.cases.slices import THIN_SLICE
from evalstore.render.document import BLANK, Block, Extent, Grid, id_list
from evalstore.text import counted

if TYPE_CHECKING:
    from evalstore.analysis.cases import CaseSet


class SkippedLike(Protocol):
    @property
    def source(self) -> str: ...
    @property
    def reason(self) -> str: ...


class FeedbackLike(Protocol):
    """What is read of a `Feedback`, which a later package defines."""

    @property
    def file(self) -> str: ...
    @property
    def added(self) -> Sequence[str]: ...
    @property
    def skipped(self) -> Sequence[SkippedLike]: ...


def describe_cases(cases: CaseSet) -> Iterator[Block]:
    yield Grid(
        [
            ("cases", f"{cases.cases:,}"),
            ("splits", ", ".join(f"{name} {count:,}" for name, count in cases.splits.items())),
            ("dataset version", cases.dataset_version),
            ("inputs version", cases.inputs_version),
        ]
    )
    for field in cases.slices:
        yield BLANK
        yield _slices_grid(cases, field)
    if any(part.thin for slices in cases.slices.values() for part in slices.values()):
        yield BLANK
        yield f"thin: fewer than {THIN_SLICE} cases in a split, so only a large change can show there"


def _slices_grid(cases: CaseSet, field: str) -> Grid:
    # The column of an only split would repeat that of the cases.
    splits = list(cases.splits) if len(cases.splits) > 1 else []
    rows = []
    for label, part in cases.slices[field].items():
        counts = [f"{part.splits[name]:,}" for name in splits]
        rows.append((label, f"{part.cases:,}", *counts, _thinness(part.thin, len(cases.splits))))
    return Grid(rows, (field, "cases", *splits, ""), right=range(1, len(splits) + 2))


def _thinness(thin_splits: list[str], splits: int) -> str:
    if len(thin_splits) == splits:
        return "thin"
    return f"thin in {', '.join(thin_splits)}" if thin_splits else ""


def describe_feedback(feedback: FeedbackLike, *, dry_run: bool) -> Iterator[Block]:
    added = f"{'would add' if dry_run else 'added'} {counted(len(feedback.added), 'case')} to {feedback.file}"
    yield f"{added}: {id_list(feedback.added, Extent.FEW_WITHOUT_OPTION)}" if feedback.added else added
    yield Grid([("skipped", row.source, row.reason) for row in feedback.skipped])
