"""Runs in a list, newest first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.render.document import Block, Grid, rest_line
from evalstore.render.measures import awaited_text, measure_label
from evalstore.stats.figures import figure
from evalstore.text import counted, excerpt

if TYPE_CHECKING:
    from evalstore.analysis.figures import MeasureScore
    from evalstore.analysis.history import Log, LogEntry


def describe_log(log: Log) -> Iterator[Block]:
    if not log.runs:
        yield "no runs yet"
        return
    yield Grid([_row(entry) for entry in log.runs], ("run", "time (UTC)", "cases", "score", "refs", "branch", "note"))
    if log.total > len(log.runs):
        yield rest_line(log.total - len(log.runs))


def _score_text(name: str, score: MeasureScore) -> str:
    text = f"{measure_label(name, score)} {figure(score.mean)}"
    return f"{text} ({awaited_text(score)})" if score.awaited else text


def _row(entry: LogEntry) -> tuple[str, ...]:
    cases = f"{entry.cases:,} {entry.split}"
    if entry.info.partial:
        cases += " (partial)"
    scores = [_score_text(name, score) for name, score in entry.measures.items()]
    if errors := max((score.errors - score.awaited for score in entry.measures.values()), default=0):
        scores.append(counted(errors, "error"))
    branch = entry.branch or ""
    if entry.info.dirty:
        branch += "*"
    note = excerpt(entry.note or "", 100)
    if entry.info.origin == "amended":
        note = f"amended: {note}"
    return entry.run, entry.time[:16].replace("T", " "), cases, ", ".join(scores), " ".join(entry.refs), branch, note
