"""One run's score."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from evalstore.gate.wording import coverage_text
from evalstore.render.document import BLANK, Block, Extent, Grid, id_list, one_line, show_step
from evalstore.render.measures import NO_MEASURES, confusion_grid, grade_remarks, scope_remarks, score_cells
from evalstore.render.runs import cases_text, model_text, run_text
from evalstore.render.slices import slices_grid
from evalstore.render.tags import tag_blocks, tag_remarks
from evalstore.render.usage import is_worth_showing, usage_rows

if TYPE_CHECKING:
    from evalstore.analysis.figures import MeasureScore
    from evalstore.analysis.score import Score


def describe_score(score: Score, extent: Extent, run: str | None = None) -> Iterator[Block]:
    """The next step has the `run` that was given, if any: a log is known by no ID."""
    yield from score_blocks(score, extent)
    if score.error_cases:
        yield show_step(score.error_cases[0], run or score.run)


def score_blocks(score: Score, extent: Extent, ref: str | None = None) -> Iterator[Block]:
    """The run, its tables and its errors, without a next step. `ref` is the ref that was moved to it."""
    yield _about(score, ref)
    yield BLANK
    yield from score_tables(score)
    yield from tag_blocks(score.tags, extent)
    if is_worth_showing(score.usage):
        yield BLANK
        yield Grid(usage_rows([score.usage]))
    if remarks := [*_grade_remarks(score), *(f"to get what is missing: {command}" for command in score.awaited)]:
        yield BLANK
        yield from map(one_line, remarks)
    if failing := {name: ids for name, ids in (score.failing or {}).items() if ids}:
        yield BLANK
        for name, ids in failing.items():
            within = f" in {name}" if len(score.measures) > 1 else ""
            yield f"failing{within}: {id_list(ids, extent)}"
    if score.error_cases:
        yield BLANK
        yield f"errors: {id_list(score.error_cases, extent)}"


def _about(score: Score, ref: str | None) -> Grid:
    info = score.info
    rows = [("run", run_text(info))]
    if ref:
        rows.append(("ref", ref))
    rows.append(("cases", cases_text(score.cases, score.split, score.dataset_version, info.repeats)))
    if model := model_text(info):
        rows.append(("model", model))
    if info.bundle:
        bundle = f"bundle {info.bundle[:12]}"
        rows.append(("agent", f"{info.harness}, {bundle}" if info.harness else bundle))
    if score.left_out:
        rows.append(("left out", coverage_text(score.left_out)))
    return Grid(rows)


def score_tables(score: Score) -> Iterator[Block]:
    """The measures, the classes of each classification, and the slices by each field."""
    yield score_grid(score.measures) if score.measures else NO_MEASURES
    yield from score_scope_remarks(score)
    for name, measure in score.measures.items():
        if measure.classification:
            yield BLANK
            yield confusion_grid(measure.classification, corner=f"{name}: expected")
    for field, slices in score.slices.items():
        yield BLANK
        yield slices_grid(field, slices, score_grid)


def score_grid(measures: Mapping[str, MeasureScore]) -> Grid:
    """A row for each measure, as a terminal and a notebook show it."""
    cells = [score_cells(name, score) for name, score in measures.items()]
    rows = [(each.label, each.passed, each.mean, each.interval, each.errors) for each in cells]
    return Grid(rows, ("", "passed", "mean", "95% interval", "errors"), right=(1, 2))


def score_scope_remarks(score: Score) -> Iterator[str]:
    """Of the measures whose figures are means."""
    return scope_remarks({name: own.cases for name, own in score.measures.items() if own.passed is None}, score.cases)


def score_remarks(score: Score) -> Iterator[str]:
    """What goes under the table in a notebook."""
    if score.left_out:
        yield f"left out: {coverage_text(score.left_out)}"
    yield from score_scope_remarks(score)
    yield from _grade_remarks(score)
    yield from tag_remarks(score.tags)


def _grade_remarks(score: Score) -> Iterator[str]:
    for name, measure in score.measures.items():
        yield from grade_remarks(name, measure)
