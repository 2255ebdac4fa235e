"""One case, with each run's output and each scorer's evidence."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from evalstore.analysis.text_diff import fine_diff
from evalstore.render.document import BLANK, Block, Grid, Labelled
from evalstore.render.tags import annotation_rows
from evalstore.render.usage import call_texts
from evalstore.render.values.differences import compared_transcripts
from evalstore.render.values.layout import parts_of
from evalstore.render.values.plain import parting_text, plain_text, value_text
from evalstore.render.values.traces import transcript_parts
from evalstore.text import as_text

if TYPE_CHECKING:
    from evalstore.analysis.case_view import CaseView, RunAnswers, Trial
    from evalstore.analysis.text_diff import Span

REDACTED = "a secret was replaced by a marker"

_MARGIN = 12
_WIDEST_MARGIN = 20
_SPAN_MARKS = {"same": ("", ""), "removed": ("[-", "-]"), "added": ("{+", "+}")}


def describe_case(view: CaseView) -> Iterator[Block]:
    """All texts start in one column, unless a label is very long."""
    blocks = list(_case_blocks(view))
    widths = [len(block.label) + 1 for block in blocks if isinstance(block, Labelled)]
    margin = max([_MARGIN, *(width for width in widths if width <= _WIDEST_MARGIN)])
    return (replace(block, margin=margin) if isinstance(block, Labelled) else block for block in blocks)


def _case_blocks(view: CaseView) -> Iterator[Block]:
    yield Labelled("case", view.case if view.current else f"{view.case}  (no longer among the cases)", _MARGIN)
    for name, value in {"input": view.input, "expected": view.expected, **view.fields}.items():
        if value is not None or name == "input":
            yield Labelled(name, value_text(value), _MARGIN)
    for answers in view.runs:
        yield BLANK
        yield from _answers(answers)
    if differences := list(_differences(view)):
        yield BLANK
        yield from (Labelled(label, text, _MARGIN) for label, text in differences)


def _differences(view: CaseView) -> Iterator[tuple[str, str]]:
    if view.compared_trials is None:
        return
    before, after = (
        next(trial for trial in answers.trials if trial.trial == label)
        for answers, label in zip(view.runs, view.compared_trials, strict=True)
    )
    if any(len(answers.trials) > 1 for answers in view.runs):
        yield "compared", f"trial {before.trial} against trial {after.trial}"
    if before.events and after.events:
        yield "diverges", parting_text(compared_transcripts(before.events, after.events))
    if view.word_diff is not None:
        yield "word diff", _word_diff_text(_laid_out_diff(before.output, after.output) or view.word_diff)


def _laid_out_diff(before: Any, after: Any) -> list[Span] | None:
    """Between outputs that are not shown as they are stored, if that has anything to mark."""
    if (value_text(before), value_text(after)) == (as_text(before), as_text(after)):
        return None
    old, new = (plain_text(parts_of(output), has_notes=False) for output in (before, after))
    return None if old == new else fine_diff(old, new)


def describe_grades(view: CaseView) -> Iterator[Block]:
    """Each scorer's grade and evidence for the first run's answers, as they stand after an overruling."""
    rows = []
    for trial in view.runs[0].trials:
        for name, finding in trial.checks.items():
            rows.append((name, finding_text(finding.value, finding.passed, finding.awaited), finding.evidence))
    yield Grid(rows)


def _answers(answers: RunAnswers) -> Iterator[Block]:
    name = "run" if answers.name == answers.run else answers.name
    origin = "" if answers.origin == "recorded" else f"  ({answers.origin})"
    yield Labelled(name, answers.run + origin, _MARGIN)
    if answers.state == "not asked":
        yield "  was not asked this case"
    if answers.state == "changed":
        yield "  not scored: the case has changed since this run"
        yield Labelled("  was asked", value_text(answers.input), _MARGIN)
    for trial in answers.trials:
        if len(answers.trials) > 1:
            yield Labelled("  trial", trial.trial, _MARGIN)
        for label, text in _trial_rows(trial):
            yield Labelled(f"  {label}", text, _MARGIN)


def _trial_rows(trial: Trial) -> Iterator[tuple[str, str]]:
    if trial.events:
        yield "events", plain_text(transcript_parts(trial.events))
    if trial.stream is not None and isinstance(trial.output, dict):
        yield "diff", trial.output.get("diff") or "(nothing changed)"
    elif trial.error is None or trial.output is not None:
        yield "output", value_text(trial.output) or "(empty)"
    shows_tools = trial.tool_calls and not trial.events and not isinstance(trial.output, dict)
    texts = {
        "truncated": truncation_text(trial),
        "refusal": trial.refusal,
        "reasoning": trial.reasoning,
        "tools": value_text(trial.tool_calls) if shows_tools else None,
        "error": trial.error,
        "detail": trial.traceback,
        "redacted": REDACTED if trial.redacted else None,
    }
    yield from ((label, text) for label, text in texts.items() if isinstance(text, str) and text)
    for name, finding in trial.checks.items():
        grade = finding_text(finding.value, finding.passed, finding.awaited)
        yield name, f"{grade}: {finding.evidence}" if finding.evidence else grade
    if trial.annotation:
        yield from annotation_rows(trial.annotation)
    yield from call_texts(trial).items()


def finding_text(value: float | None, passed: bool | None, is_awaited: bool = False) -> str:
    """One trial's grade: pass, fail, a number, or why there is none."""
    if value is None:
        return "missing" if is_awaited else "scorer error"
    if passed is None:
        return f"{value:g}"
    return "pass" if passed else "fail"


def truncation_text(trial: Trial) -> str | None:
    """How the trial ran out of tokens, if it did."""
    if not trial.truncated:
        return None
    if trial.output:
        return "it reached its token limit in mid-answer"
    if trial.reasoning or trial.reasoning_tokens:
        return "it used up its token limit on reasoning, and wrote nothing"
    return "it reached its token limit, and wrote nothing"


def _word_diff_text(spans: list[Span]) -> str:
    if all(span.kind == "same" for span in spans):
        return "the outputs are the same"
    return "".join(map(_marked, spans))


def _marked(span: Span) -> str:
    """Spaces at the span's end stay outside its marks."""
    words = span.text.rstrip() or span.text
    start, end = _SPAN_MARKS[span.kind]
    return f"{start}{words}{end}{span.text[len(words) :]}"
