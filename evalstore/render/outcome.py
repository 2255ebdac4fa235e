"""A run that was just recorded, imported, amended or judged: its score, and its change against the baseline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from evalstore.cases.fields import HOLDOUT
from evalstore.render.changes import change_rows
from evalstore.render.diff import diff_blocks, first_moved, left_out_rows
from evalstore.render.document import BLANK, Block, Extent, Grid, next_step, show_step
from evalstore.render.runs import in_split, run_text
from evalstore.render.score import score_blocks
from evalstore.render.usage import judging_text
from evalstore.text import counted, excerpt

if TYPE_CHECKING:
    from evalstore.analysis.outcome import Outcome


def describe_outcome(outcome: Outcome) -> Iterator[Block]:
    """Without a next step, which depends on the command."""
    if outcome.score is None:
        yield _unscored(outcome)
        return
    yield from score_blocks(outcome.score, Extent.FEW_WITHOUT_OPTION, outcome.ref)
    for name, judging in outcome.judging.items():
        yield f"verdicts for {name}: {judging_text(judging)}"
    if outcome.first_error:
        yield f"first error: {excerpt(outcome.first_error, 200)}"
    yield BLANK
    if diff := outcome.diff:
        against = ("against", f"{outcome.against}, {run_text(diff.baseline_info)}")
        yield Grid([against, *change_rows(diff), *left_out_rows(diff.baseline_left_out, diff.candidate_left_out)])
        yield BLANK
        yield from diff_blocks(diff, Extent.FEW_WITHOUT_OPTION)


def _unscored(outcome: Outcome) -> Grid:
    rows = [("run", run_text(outcome.info))]
    if outcome.ref:
        rows.append(("ref", outcome.ref))
    rows.append(("cases", f"{outcome.cases:,}{in_split(outcome.info.split)}"))
    return Grid(rows)


def describe_import(outcome: Outcome) -> Iterator[Block]:
    yield from describe_outcome(outcome)
    yield next_step("diff", outcome.against, outcome.ref) if outcome.against and outcome.ref else next_step("log")


def describe_amendment(outcome: Outcome, amended: str) -> Iterator[Block]:
    """`amended` is what the user called the run that was corrected."""
    yield from describe_outcome(outcome)
    split = HOLDOUT if outcome.info.split == HOLDOUT else None
    yield next_step("diff", outcome.info.parent or amended, outcome.ref or outcome.run, "--outputs", split=split)


def step_after_runs(outcomes: Sequence[Outcome], split: str | None) -> str:
    """Several runs that were compared with nothing are put in one table, once no outage is left to retry."""
    for outcome in outcomes:
        if any(measure.network_errors for measure in outcome.measures.values()):
            return step_after_run(outcome, split)
    if len(outcomes) > 1 and not any(outcome.against for outcome in outcomes):
        return next_step("score", *(outcome.ref or outcome.run for outcome in outcomes), split=split)
    return step_after_run(outcomes[-1], split)


def step_after_run(outcome: Outcome, split: str | None) -> str:
    """The likely next command: errors come first, then cases that moved."""
    name = outcome.ref or outcome.run
    if any(measure.network_errors for measure in outcome.measures.values()):
        return next_step("run", "--retry-errors", name)
    if outcome.score and outcome.score.error_cases:
        return show_step(outcome.score.error_cases[0], name)
    if outcome.diff and outcome.against and (case := first_moved(outcome.diff)):
        return show_step(case, outcome.against, name)
    if outcome.against:
        return next_step("diff", outcome.against, name, "--outputs", split=split)
    if outcome.ref not in (None, "baseline"):
        return next_step("ref", "baseline", name)
    return next_step("log")


def run_notices(outcome: Outcome) -> Iterator[str]:
    """What happened while the run was recorded that its score does not show."""
    system = outcome.info.system
    if outcome.invalid:
        yield f"the benchmark {system} is not valid, so no ref was moved: {outcome.invalid}"
    if outcome.resumed is not None:
        yield f"{system} resumed from {counted(outcome.resumed, 'saved answer')}"
    for path in outcome.info.edited_while_running:
        yield f"{path} changed while {system} was running"
