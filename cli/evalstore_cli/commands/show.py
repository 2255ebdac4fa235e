from collections.abc import Iterator

import click

from evalstore.analysis.case_view import CaseView, RunAnswers, Trial
from evalstore.analysis.text_diff import Span
from evalstore.render.wording import call_texts, finding_text, truncation_text
from evalstore.systems.transcripts import event_text
from evalstore.text import as_text
from evalstore_cli import options
from evalstore_cli.terminal import emit, labelled

_WIDTH = 12


@click.command("show")
@click.argument("case")
@click.option(
    "--run",
    "runs",
    metavar="RUN",
    multiple=True,
    shell_complete=options.complete_refs,
    help="Show this run's answer. May be repeated.",
)
@options.as_json
def command(case: str, runs: tuple[str, ...], as_json: bool) -> None:
    """Show a case, each run's output with each scorer's evidence, and a word diff between two runs."""
    view = options.open_project(*runs).show(case, runs)
    emit(view, as_json, lambda: _lines(view))


def _lines(view: CaseView) -> Iterator[str]:
    yield labelled("case", view.case + "  (no longer among the cases)" * (not view.current), _WIDTH)
    for name, value in {"input": view.input, "expected": view.expected, **view.fields}.items():
        if value is not None or name == "input":
            yield labelled(name, as_text(value), _WIDTH)
    for answer in view.runs:
        yield from ("", *_answer_lines(answer))
    if view.word_diff is not None:
        is_same = all(span.kind == "same" for span in view.word_diff)
        yield from (
            "",
            labelled(
                "word diff", "the outputs are the same" if is_same else "".join(map(_marked, view.word_diff)), _WIDTH
            ),
        )


def _answer_lines(answer: RunAnswers) -> Iterator[str]:
    name = "run" if answer.name == answer.run else answer.name
    yield labelled(name, answer.run + f"  ({answer.origin})" * (answer.origin != "recorded"), _WIDTH)
    if answer.state == "not asked":
        yield "  was not asked this case"
    if answer.state == "changed":
        yield from (
            "  is not scored: the case has changed since",
            labelled("  was asked", as_text(answer.input), _WIDTH),
        )
    for trial in answer.trials:
        yield from [labelled("  trial", trial.trial, _WIDTH)] * (len(answer.trials) > 1)
        yield from (labelled(f"  {label}", text, _WIDTH) for label, text in _trial_rows(trial))


def _trial_rows(trial: Trial) -> Iterator[tuple[str, str]]:
    for event in trial.events or ():
        yield event["id"], labelled(*event_text(event))
    if trial.stream is not None and isinstance(trial.output, dict):
        yield "diff", trial.output.get("diff") or "(nothing changed)"
    elif trial.error is None or trial.output is not None:
        yield "output", as_text(trial.output) or "(empty)"
    texts = {
        "truncated": truncation_text(trial),
        "refusal": trial.refusal,
        "reasoning": trial.reasoning,
        "tools": trial.tool_calls and not isinstance(trial.output, dict) and as_text(trial.tool_calls),
        "error": trial.error,
        "detail": trial.traceback,
        "redacted": trial.redacted and "a secret was replaced by a marker",
    }
    yield from ((label, text) for label, text in texts.items() if isinstance(text, str) and text)
    for name, finding in trial.checks.items():
        yield (
            name,
            ": ".join(filter(None, (finding_text(finding.value, finding.passed, finding.awaited), finding.evidence))),
        )
    yield from call_texts(trial).items()


def _marked(span: Span) -> str:
    words = span.text.rstrip() or span.text
    start, end = {"same": ("", ""), "removed": ("[-", "-]"), "added": ("{+", "+}")}[span.kind]
    return f"{start}{words}{end}{span.text[len(words) :]}"
