"""Scores and diffs as lines of text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.gate.wording import coverage_text
from evalstore.render.wording import (
    DIFF_COLUMNS,
    MANY_SLICES,
    SCORE_COLUMNS,
    change_texts,
    confusion_rows,
    diff_remarks,
    diff_rows,
    errors_text,
    grade_remarks,
    score_rows,
    usage_rows,
)
from evalstore.stats.figures import money
from evalstore.text import counted, excerpt, some
from evalstore_cli.terminal import table

if TYPE_CHECKING:
    from evalstore.analysis.diff import Diff
    from evalstore.analysis.outcome import Outcome
    from evalstore.analysis.run_info import RunInfo
    from evalstore.analysis.score import Score
    from evalstore.analysis.usage import Usage
    from evalstore.scorers.grader import Judging

FEW = 6
NO_MEASURES = "no measures: add a [scorers.NAME] table to evalstore.toml"


def run_text(info: RunInfo) -> str:
    remarks = [info.origin_text()] * (info.origin_text() != "recorded") + [info.note or ""] * (info.origin != "amended")
    return "  ".join([info.id, *(f"({excerpt(remark, 200)})" for remark in remarks if remark)])


def cases_text(cases: int, split: str, dataset_version: str, repeats: int = 1) -> str:
    return f"{cases:,} in {split}{f', {repeats} trials each' * (repeats > 1)}, dataset {dataset_version[:12]}"


def id_list(ids: list[str], everything: bool | None) -> str:
    """`everything` is None in a command that has no --all."""
    return " ".join(ids) if everything or len(ids) <= FEW else some(ids, FEW, " ") + " (--all)" * (everything is False)


def score_lines(score: Score, everything: bool | None, ref: str | None = None) -> Iterator[str]:
    head = [("run", run_text(score.info)), *[("ref", ref or "")] * bool(ref)]
    head.append(("cases", cases_text(score.cases, score.split, score.dataset_version, score.info.repeats)))
    if model := score.info.model_text():
        head.append(("model", model))
    if score.info.bundle:
        head.append(("agent", ", ".join(filter(None, (score.info.harness, f"bundle {score.info.bundle[:12]}")))))
    if score.left_out:
        head.append(("left out", coverage_text(score.left_out)))
    yield from table(head)
    yield ""
    yield from score_table(score)
    if _is_worth_showing(score.usage):
        yield from ("", *table(usage_rows([score.usage])))
    remarks = [remark for name, measure in score.measures.items() for remark in grade_remarks(name, measure)]
    remarks += (f"missing: {command}" for command in score.awaited)
    yield from ["", *map(_one_line, remarks)] * bool(remarks)
    if score.error_cases:
        yield from ("", f"errors: {id_list(score.error_cases, everything)}")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def judging_text(judging: Judging) -> str:
    parts = [counted(judging.calls, "call"), f"{counted(judging.reused, 'verdict')} reused" * bool(judging.reused)]
    parts += [money(judging.cost) if judging.cost else "", counted(judging.errors, "error") * bool(judging.errors)]
    first = f", first: {excerpt(judging.first_error, 240)}" if judging.first_error else ""
    return ", ".join(filter(None, parts)) + first


def _is_worth_showing(usage: Usage) -> bool:
    """A plain function that answers at once has nothing to show."""
    has_counts = usage.input_tokens is not None or usage.known_cost is not None or usage.truncated or usage.refused
    return bool(has_counts) or (usage.p95_latency or 0) >= 0.005


def score_table(score: Score) -> Iterator[str]:
    header = SCORE_COLUMNS
    yield from table([("", *header), *score_rows(score.measures)], right=(1, 2)) if score.measures else [NO_MEASURES]
    for name, measure in score.measures.items():
        if measure.classification:
            (_, *columns), *classes = confusion_rows(measure.classification)
            yield from ("", *table([(f"{name}: expected", *columns), *classes], right=range(1, len(columns) + 1)))
    for field, slices in score.slices.items():
        rows = [(label, str(part.cases), *row) for label, part in slices.items() for row in score_rows(part.measures)]
        yield from ("", *table([(field, "cases", "", *header), *rows], right=(1, 3, 4)))


def changes_rows(diff: Diff) -> Iterator[tuple[str, str]]:
    for place, text in enumerate(change_texts(diff)):
        yield "" if place else "changed", text


def left_out_rows(diff: Diff) -> Iterator[tuple[str, str]]:
    for side, gap in (("baseline", diff.baseline_left_out), ("candidate", diff.candidate_left_out)):
        if gap:
            yield "left out", f"for the {side}, {coverage_text(gap)}"


def diff_table(diff: Diff) -> Iterator[str]:
    header = DIFF_COLUMNS
    yield from (
        table([("", *header), *diff_rows(diff.measures)], right=(1, 2, 3, 5, 6)) if diff.measures else [NO_MEASURES]
    )
    for field, slices in diff.slices.items():
        rows = [(label, str(part.cases), *row) for label, part in slices.items() for row in diff_rows(part.measures)]
        yield from ("", *table([(field, "cases", "", *header), *rows], right=(1, 3, 4, 5, 7, 8)))
    yield from [MANY_SLICES] * bool(diff.slices)


def diff_figures(diff: Diff, everything: bool | None) -> Iterator[str]:
    yield from (*diff_table(diff), "")
    usages = diff.baseline_usage, diff.candidate_usage
    if any(_is_worth_showing(usage) for usage in usages):
        yield from (*table([("", "baseline", "candidate"), *usage_rows(usages)], right=(1, 2)), "")
    for name, measure in diff.measures.items():
        within = f" in {name}" * (len(diff.measures) > 1)
        for side, score in (("baseline", measure.baseline_score), ("candidate", measure.candidate_score)):
            if score.errors:
                yield f"errors{within}: the {side} has {errors_text(score)}, scored as the worst value"
        for direction, ids in (("better", measure.better), ("worse", measure.worse)):
            if ids:
                yield f"{direction + within + ':':7} {id_list(ids, everything)}"
        yield from map(_one_line, diff_remarks(name, measure))
    yield from (f"missing: {command}" for command in diff.awaited)
    if diff.unpaired_measures:
        yield f"not compared, because only one run has them: {some(diff.unpaired_measures)}"


def first_moved(diff: Diff) -> str | None:
    """The case to look at first: one that got worse."""
    lists = [measure.worse for measure in diff.measures.values()] + [
        measure.better for measure in diff.measures.values()
    ]
    return next((ids[0] for ids in lists if ids), None)


def outcome_lines(outcome: Outcome) -> Iterator[str]:
    if outcome.score is None:
        asked = f"{outcome.cases:,} in {outcome.info.split}"
        yield from table(
            [("run", run_text(outcome.info)), *[("ref", outcome.ref or "")] * bool(outcome.ref), ("cases", asked)]
        )
        return
    yield from score_lines(outcome.score, None, outcome.ref)
    yield from (f"verdicts for {name}: {judging_text(judging)}" for name, judging in outcome.judging.items())
    if outcome.first_error:
        yield f"first:  {excerpt(outcome.first_error, 200)}"
    yield ""
    if outcome.diff:
        against = ("against", f"{outcome.against}, {run_text(outcome.diff.baseline_info)}")
        yield from table([against, *changes_rows(outcome.diff), *left_out_rows(outcome.diff)])
        yield ""
        yield from diff_figures(outcome.diff, None)
