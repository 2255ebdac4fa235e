"""The cells of a diff, worked out once in `diff_cells`, and the columns that each form picks from them.

The HTML table picks its own in the macro `forest` of templates/parts.html.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from evalstore.cases.slices import THIN_SLICE
from evalstore.render.document import Grid
from evalstore.render.measures import ScoreCells, score_cells
from evalstore.stats.figures import figure, interval_text
from evalstore.text import some

if TYPE_CHECKING:
    from evalstore.analysis.diff import Diff
    from evalstore.analysis.figures import MeasureDiff

_REPORT_COLUMNS = ("Baseline", "Candidate", "Difference", "95% interval", "Better", "Worse", "Candidate is")
_IDS_IN_A_REPORT = 5
_IDS_IN_A_SUMMARY = 6


class MovedCell(NamedTuple):
    """The cases that got better, or those that got worse."""

    ids: list[str]

    @property
    def number(self) -> str:
        return str(len(self.ids))

    @property
    def grouped_number(self) -> str:
        return f"{len(self.ids):,}"

    def with_ids(self, most: int) -> str:
        return f"{self.number} ({some(self.ids, most)})" if self.ids else self.number


class DiffCells(NamedTuple):
    baseline: ScoreCells
    candidate: ScoreCells
    difference: str
    interval: str
    better: MovedCell
    worse: MovedCell
    direction: str
    method: str

    @property
    def totals(self) -> tuple[str, str]:
        """The two means, as counts only if both are: nobody can compare 207/230 with 0.793."""
        if self.baseline.share and self.candidate.share:
            return self.baseline.share, self.candidate.share
        return self.baseline.mean, self.candidate.mean

    @property
    def difference_with_interval(self) -> str:
        return f"{self.difference} {self.interval}".rstrip()


def diff_cells(name: str, measure: MeasureDiff) -> DiffCells:
    return DiffCells(
        baseline=score_cells(name, measure.baseline_score),
        candidate=score_cells(name, measure.candidate_score),
        difference=figure(measure.difference, signed=True),
        interval=interval_text(measure.interval, signed=True),
        better=MovedCell(measure.better),
        worse=MovedCell(measure.worse),
        direction=_direction_text(measure),
        method=measure.method,
    )


def _direction_text(measure: MeasureDiff) -> str:
    if measure.interval is None:
        return "not compared"
    if not (measure.better or measure.worse):
        return "same where known" if measure.unknown else "same"
    if measure.unknown and measure.direction == "unclear":
        return "unclear"
    # Among many slices, an interval can exclude zero and the direction still be unclear.
    excludes_zero = not measure.interval[0] <= 0 <= measure.interval[1]
    return "may be chance" if measure.direction == "unclear" and excludes_zero else measure.direction


def diff_grid(measures: Mapping[str, MeasureDiff]) -> Grid:
    """For a terminal and a notebook: a row for each measure, and three more for a classification."""
    rows = []
    for name, measure in measures.items():
        cells = diff_cells(name, measure)
        figures = [*cells.totals, cells.difference, cells.interval]
        rows.append([cells.baseline.label, *figures, cells.better.number, cells.worse.number, cells.direction])
        rows += _classification_rows(measure)
    header = ("", "baseline", "candidate", "difference", "95% interval", "better", "worse", "")
    return Grid(rows, header, right=(1, 2, 3, 5, 6))


def _classification_rows(measure: MeasureDiff) -> list[list[str]]:
    before, after = measure.baseline_score.classification, measure.candidate_score.classification
    if not (before and after) or measure.difference is None:
        return []
    figures = (
        ("precision", before.precision, after.precision),
        ("recall", before.recall, after.recall),
        ("f1", before.f1, after.f1),
    )
    return [
        [f"  {label}", figure(old), figure(new), figure(new - old, signed=True), "", "", "", ""]
        for label, old, new in figures
    ]


def summary_grid(diff: Diff) -> Grid:
    """For a pull request: it names only the cases that got worse."""
    rows = []
    for name, measure in diff.measures.items():
        cells = diff_cells(name, measure)
        figures = [*cells.totals, cells.difference_with_interval, cells.direction]
        rows.append([cells.candidate.label, *figures, cells.better.number, cells.worse.with_ids(_IDS_IN_A_SUMMARY)])
    return Grid(rows, ("Measure", "Baseline", "Candidate", "Difference, 95%", "Candidate is", "Better", "Worse"))


def report_grid(diff: Diff) -> Grid:
    """For a Markdown report: with each run's own interval, and the method."""
    rows = []
    for name, measure in diff.measures.items():
        cells = diff_cells(name, measure)
        sides = [f"{_mean_with_passed(side)} {side.interval}".rstrip() for side in (cells.baseline, cells.candidate)]
        rows.append([cells.baseline.label, *sides, *_report_comparison(cells), cells.method])
    return Grid(rows, ("Measure", *_REPORT_COLUMNS, "Method"))


def report_slices_grid(diff: Diff, name: str, field: str) -> Grid:
    """For a Markdown report: one measure in each slice by one field."""
    rows = []
    for label, part in diff.slices[field].items():
        if name not in part.measures:
            continue
        cells = diff_cells(name, part.measures[name])
        cases = part.measures[name].candidate_score.cases
        size = f"{cases} (thin)" if cases < THIN_SLICE else str(cases)
        sides = [_mean_with_passed(cells.baseline), _mean_with_passed(cells.candidate)]
        rows.append([label, size, *sides, *_report_comparison(cells)])
    return Grid(rows, (field, "Cases", *_REPORT_COLUMNS))


def _mean_with_passed(side: ScoreCells) -> str:
    return f"{side.mean} ({side.share})" if side.share else side.mean


def _report_comparison(cells: DiffCells) -> list[str]:
    moved = [cells.better.with_ids(_IDS_IN_A_REPORT), cells.worse.with_ids(_IDS_IN_A_REPORT)]
    return [cells.difference, cells.interval, *moved, cells.direction]
