"""Two runs compared: what changed, what moved, and what to keep in mind about the comparison."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.gate.wording import coverage_text
from evalstore.render.changes import change_rows, change_text, change_texts
from evalstore.render.diff_tables import diff_grid
from evalstore.render.document import BLANK, Block, Extent, Grid, Labelled, id_list, one_line, rest_line, show_step
from evalstore.render.measures import (
    NO_MEASURES,
    corrected_text,
    counting_text,
    errors_text,
    grade_remarks,
    scope_remarks,
)
from evalstore.render.runs import cases_text, origin_text, run_text
from evalstore.render.slices import MANY_SLICES, slices_grid
from evalstore.render.tags import ONLY_COUNTS, paired_tag_blocks, tag_remarks
from evalstore.render.usage import compared_usage_rows, is_worth_showing
from evalstore.text import as_text, counted, some

if TYPE_CHECKING:
    from evalstore.analysis.diff import Diff, Reply
    from evalstore.analysis.figures import MeasureDiff, MeasureScore
    from evalstore.analysis.scored import Coverage


def describe_diff(diff: Diff, extent: Extent) -> Iterator[Block]:
    cases = ("cases", cases_text(diff.cases, diff.split, diff.dataset_version))
    yield Grid([*pair_rows(diff), cases, *left_out_rows(diff.baseline_left_out, diff.candidate_left_out)])
    yield BLANK
    yield from _patches(diff)
    yield from diff_blocks(diff, extent)
    yield from _changed_replies(diff)
    if case := first_moved(diff):
        yield show_step(case, *(diff.names or (diff.baseline, diff.candidate)))


def pair_rows(diff: Diff) -> list[tuple[str, str]]:
    """The two runs and what changed between them, as labels and values."""
    return [
        ("baseline", run_text(diff.baseline_info)),
        ("candidate", run_text(diff.candidate_info)),
        *change_rows(diff),
    ]


def left_out_rows(baseline: Coverage, candidate: Coverage) -> list[tuple[str, str]]:
    sides = (("baseline", baseline), ("candidate", candidate))
    return [("left out", f"for the {side}, {coverage_text(left_out)}") for side, left_out in sides if left_out]


def diff_tables(diff: Diff) -> Iterator[Block]:
    """The measures, and the slices by each field."""
    yield diff_grid(diff.measures) if diff.measures else NO_MEASURES
    yield from diff_scope_remarks(diff)
    for field, slices in diff.slices.items():
        yield BLANK
        yield slices_grid(field, slices, diff_grid)
    if diff.slices:
        yield MANY_SLICES
    yield from paired_tag_blocks(diff.baseline_tags, diff.candidate_tags)


def diff_blocks(diff: Diff, extent: Extent) -> Iterator[Block]:
    """The tables, the usage, and each measure's errors and moved cases."""
    yield from diff_tables(diff)
    yield BLANK
    usages = diff.baseline_usage, diff.candidate_usage
    if any(map(is_worth_showing, usages)):
        yield Grid(compared_usage_rows(usages), ("", "baseline", "candidate"), right=(1, 2))
        yield BLANK
    for name, measure in diff.measures.items():
        within = f" in {name}" if len(diff.measures) > 1 else ""
        for side, score in side_scores(measure):
            if score.errors:
                counting = counting_text(score, "scored as the worst value")
                yield f"errors{within}: the {side} has {errors_text(score)}, {counting}"
        for direction, ids in (("better", measure.better), ("worse", measure.worse), ("unknown", measure.unknown)):
            if ids:
                label = f"{direction}{within}:"
                yield f"{label:7} {id_list(ids, extent)}"
        yield from map(one_line, diff_grade_remarks(name, measure))
    for command in diff.awaited:
        yield f"to get what is missing: {command}"
    yield from unpaired_lines(diff)


def unpaired_lines(diff: Diff) -> Iterator[str]:
    if diff.unpaired_measures:
        yield f"not compared, because only one run has them: {some(diff.unpaired_measures)}"


def error_lines(diff: Diff) -> Iterator[str]:
    """Each run's own failures, which a table of differences has no column for. `run_doubts` has the unknowns."""
    scores = [pair for measure in diff.measures.values() for pair in side_scores(measure)]
    for side in ("baseline", "candidate"):
        # A measure may apply to only some of the cases.
        if count := max((score.errors - score.unknown for own, score in scores if own == side), default=0):
            yield f"errors: the {side} gave no answer in {counted(count, 'trial')}, scored as the worst value"


def diff_scope_remarks(diff: Diff) -> Iterator[str]:
    """Of the measures whose figures are means."""
    applying = {
        name: measure.candidate_score.cases + len(measure.unknown)
        for name, measure in diff.measures.items()
        if measure.difference is not None and None in (measure.baseline_score.passed, measure.candidate_score.passed)
    }
    return scope_remarks(applying, diff.cases)


def _patches(diff: Diff) -> Iterator[Block]:
    for change in diff.changed:
        if change.patch:
            yield change_text(change)
            yield from (f"  {line}" for line in change.patch)
            yield BLANK


def _changed_replies(diff: Diff) -> Iterator[Block]:
    if diff.changed_outputs is None or diff.outputs is None:
        return
    yield BLANK
    yield f"replies changed in {counted(len(diff.changed_outputs), 'case')}"
    yield BLANK
    for change in diff.outputs:
        yield change.case
        yield from (_reply("  -", reply) for reply in change.baseline)
        yield from (_reply("  +", reply) for reply in change.candidate)
        yield BLANK
    if rest := len(diff.changed_outputs) - len(diff.outputs):
        yield rest_line(rest)


def _reply(mark: str, reply: Reply) -> Labelled:
    return Labelled(mark, f"error: {reply.error}" if reply.error else as_text(reply.output), margin=4)


def first_moved(diff: Diff) -> str | None:
    """The case to look at first: one that got worse, or else one that got better."""
    worse = [measure.worse for measure in diff.measures.values()]
    better = [measure.better for measure in diff.measures.values()]
    return next((ids[0] for ids in worse + better if ids), None)


def side_scores(measure: MeasureDiff) -> list[tuple[str, MeasureScore]]:
    return [("baseline", measure.baseline_score), ("candidate", measure.candidate_score)]


def diff_grade_remarks(name: str, measure: MeasureDiff) -> list[str]:
    """What people have made of a measure in each run, and of its difference."""
    remarks = []
    for side, score in side_scores(measure):
        remarks += grade_remarks(name, score, side)
    if measure.corrected:
        remarks.append(f"the difference in {name}, corrected: {corrected_text(measure.corrected, signed=True)}")
    return remarks


def diff_remarks(diff: Diff) -> Iterator[str]:
    """What goes under the table in a notebook."""
    yield f"changed: {'; '.join(change_texts(diff))}"
    yield from diff_scope_remarks(diff)
    for side, left_out in (("baseline", diff.baseline_left_out), ("candidate", diff.candidate_left_out)):
        if left_out:
            yield f"left out for the {side}: {coverage_text(left_out)}"
    for name, measure in diff.measures.items():
        for side, score in side_scores(measure):
            if score.errors:
                yield f"errors of the {side} in {name}: {errors_text(score)}"
        if measure.unknown:
            yield f"left out of {name} as unknown: {some(measure.unknown)}"
        if measure.worse:
            yield f"worse in {name}: {some(measure.worse)}"
        yield from diff_grade_remarks(name, measure)
    if diff.candidate_tags:
        yield from tag_remarks(diff.baseline_tags, "baseline")
        yield from tag_remarks(diff.candidate_tags, "candidate")
        yield ONLY_COUNTS


def run_doubts(diff: Diff, *, with_coverage: bool = True) -> Iterator[str]:
    """What a reader should know of either run before relying on a verdict."""
    for name, measure in diff.measures.items():
        if measure.unknown:
            yield f"Unknown in {name}, and left out of its difference: {counted(len(measure.unknown), 'case')}"
    sides = (
        ("baseline", diff.baseline_left_out, diff.baseline_info, diff.baseline_usage),
        ("candidate", diff.candidate_left_out, diff.candidate_info, diff.candidate_usage),
    )
    for side, left_out, info, usage in sides:
        if left_out and with_coverage:
            yield f"Incomplete: the {side} leaves out {coverage_text(left_out)}"
        if info.origin == "amended":
            yield f"The {side} was {origin_text(info)}"
        if usage.truncated:
            yield f"{counted(usage.truncated, 'answer')} of the {side} reached the limit on tokens"
        if info.edited_while_running:
            yield f"Edited while the {side} was running: {some(info.edited_while_running)}"
