"""The run in which a case's reply last changed, and the case's history."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.render.case_view import finding_text
from evalstore.render.changes import change_text
from evalstore.render.document import BLANK, Block, Grid, show_step
from evalstore.render.runs import run_text
from evalstore.text import excerpt

if TYPE_CHECKING:
    from evalstore.analysis.blame import Blame
    from evalstore.analysis.case_view import RunAnswers, Trial


def describe_blame(blame: Blame) -> Iterator[Block]:
    rows = [("case", blame.case), ("last changed in" if blame.previous else "unchanged since", run_text(blame.info))]
    if blame.previous:
        rows.append(("previous run", blame.previous))
        rows += [("changed", change_text(change)) for change in blame.changed]
        if blame.score_changed_in != blame.run:
            rows.append(("score changed in", blame.score_changed_in or "no run"))
    yield Grid(rows)
    yield BLANK
    yield Grid([_history_row(answers) for answers in blame.history])
    if blame.previous:
        yield BLANK
        yield show_step(blame.case, blame.previous, blame.run)


def _history_row(answers: RunAnswers) -> tuple[str, ...]:
    first = answers.trials[0]
    reply = excerpt(f"error: {first.error}" if first.error else first.output, 50)
    return answers.name, answers.run, "older input" if answers.state == "changed" else _grades_text(answers), reply


def _grades_text(answers: RunAnswers) -> str:
    """Each measure, with its grade in each trial."""
    names = dict.fromkeys(name for trial in answers.trials for name in trial.checks)
    return "  ".join(f"{name} {','.join(_grade_text(trial, name) for trial in answers.trials)}" for name in names)


def _grade_text(trial: Trial, measure: str) -> str:
    if finding := trial.checks.get(measure):
        return finding_text(finding.value, finding.passed, finding.awaited)
    return "missing" if trial.error is None else "error"
