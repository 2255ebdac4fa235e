"""The sections on a gate's verdict in a Markdown report, and the summary for a pull request that is made of them."""

import re
from collections.abc import Iterator

from evalstore.analysis.score import Score
from evalstore.cases.fields import HOLDOUT
from evalstore.gate.stopped import Decision
from evalstore.gate.verdict import Gate
from evalstore.render.decision import decision_rows
from evalstore.render.diff import diff_scope_remarks, error_lines, unpaired_lines
from evalstore.render.diff_tables import summary_grid
from evalstore.render.document import Bullets, Grid, Heading, PageBlock, Paragraph, Strong
from evalstore.render.gate import (
    NOT_THE_HOLDOUT,
    VERDICTS,
    blockers_grid,
    criteria_grid,
    gate_doubts,
    holdout_text,
    rules_grid,
)
from evalstore.render.markdown import markdown_of
from evalstore.render.measures import score_cells
from evalstore.render.score import score_scope_remarks
from evalstore.text import counted

_BLOCKERS_IN_A_SUMMARY = 50
# An output that names someone must not notify them, nor a case called #12 link to that issue.
_REFERENCE = re.compile(r"(?<!pass)@|(?<!\w)#(?=\d)")


def gate_summary(gate: Gate) -> str:
    """The gate as Markdown that is short enough for a comment on a pull request."""
    text = markdown_of(_summary(gate))
    return _REFERENCE.sub("\\g<0>\u2060", text)


def _summary(gate: Gate) -> Iterator[PageBlock]:
    yield Heading("Evaluation gate", level=1)
    yield from verdict_opening(gate)
    for edit in gate.edits:
        yield Paragraph([Strong("Review:"), f" {edit}."])
    against = f" against {gate.baseline}" if gate.baseline else ""
    if gate.cases:
        yield f"{gate.candidate}{against}, on {counted(gate.cases, 'case')}."
    if isinstance(gate, Decision):
        yield Bullets([f"{label.capitalize()}: {text}" for label, text in decision_rows(gate)] + gate.notes[1:])
    if gate.diff:
        yield summary_grid(gate.diff)
        yield from diff_scope_remarks(gate.diff)
        yield from error_lines(gate.diff)
        yield from unpaired_lines(gate.diff)
    elif gate.score:
        yield _score_grid(gate.score)
        yield from score_scope_remarks(gate.score)
    yield from verdict_details(gate, _BLOCKERS_IN_A_SUMMARY)


def _score_grid(score: Score) -> Grid:
    rows = []
    for name, measure in score.measures.items():
        cells = score_cells(name, measure)
        rows.append((cells.label, cells.total, cells.interval, cells.errors))
    return Grid(rows, ("Measure", "Candidate", "95% interval", "Errors"))


def verdict_opening(gate: Gate) -> Iterator[PageBlock]:
    """The verdict, its reasons, and what would settle it."""
    yield Paragraph([Strong(f"Verdict: {VERDICTS[gate.verdict]}")])
    if gate.verdict == "ship" and gate.caution:
        yield f"Caution: {gate.caution}."
    if gate.split not in (HOLDOUT, ""):
        yield NOT_THE_HOLDOUT
    yield Bullets([*gate.reasons, *gate_doubts(gate)])
    if gate.settle:
        yield "What would settle it:"
        yield Bullets(gate.settle)
    if gate.holdout:
        yield f"{holdout_text(gate.holdout)}."


def verdict_details(gate: Gate, most: int | None = None) -> Iterator[PageBlock]:
    """The blockers, up to `most` of each kind, then the acceptance criteria and the rules."""
    for title, blockers in (("Blockers", gate.blockers), ("Waived", gate.waived)):
        if blockers:
            shown = blockers[:most]
            yield Heading(title)
            yield blockers_grid(shown)
            if rest := len(blockers) - len(shown):
                yield f"And {rest:,} more."
    if gate.criteria:
        yield Heading("Acceptance criteria")
        yield criteria_grid(gate)
    yield Heading("Rules applied")
    yield rules_grid(gate)
