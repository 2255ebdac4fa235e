"""A score or a diff as a notebook shows it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from typing import Any

from evalstore.analysis.diff import Diff
from evalstore.analysis.notebook import notebook_html
from evalstore.analysis.score import Score
from evalstore.gate.wording import coverage_text
from evalstore.render import wording
from evalstore.text import counted, printable, some


def score_html(score: "Score") -> str:
    remarks = [f"left out: {coverage_text(score.left_out)}"] * bool(score.left_out)
    remarks += (remark for name, each in score.measures.items() for remark in wording.grade_remarks(name, each))
    return _html(score.run, score, wording.SCORE_COLUMNS, wording.score_rows, remarks)


def diff_html(diff: "Diff") -> str:
    remarks = [f"changed: {'; '.join(wording.change_texts(diff))}"]
    for side, gap in (("baseline", diff.baseline_left_out), ("candidate", diff.candidate_left_out)):
        remarks += [f"left out for the {side}: {coverage_text(gap)}"] * bool(gap)
    for name, each in diff.measures.items():
        for side, score in (("baseline", each.baseline_score), ("candidate", each.candidate_score)):
            remarks += [f"errors of the {side} in {name}: {wording.errors_text(score)}"] * bool(score.errors)
        remarks += [f"worse in {name}: {some(each.worse)}"] * bool(each.worse) + wording.diff_remarks(name, each)
    return _html(f"{diff.candidate} against {diff.baseline}", diff, wording.DIFF_COLUMNS, wording.diff_rows, remarks)


def _html(
    title: str,
    result: "Score | Diff",
    columns: Sequence[str],
    rows_of: Callable[[Mapping[str, Any]], Iterable[Sequence[str]]],
    remarks: Sequence[str],
) -> str:
    rows = list(rows_of(result.measures))
    for field, slices in result.slices.items():
        for label, part in slices.items():
            rows += ((f"{name}, {field} = {label}", *rest) for name, *rest in rows_of(part.measures))
    head = "".join(_element("th", cell) for cell in ("", *columns))
    body = "".join(
        f"<tr>{_element('th', name)}{''.join(_element('td', cell) for cell in rest)}</tr>" for name, *rest in rows
    )
    caption = _element("caption", f"{title}, on {counted(result.cases, 'case')} in {result.split}")
    table = f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    # The classes keep Jupyter from reading a dollar sign as the start of a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{"".join(_element("p", each) for each in remarks)}</div>'


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(printable(text))}</{tag}>"


notebook_html.register(Score, score_html)
notebook_html.register(Diff, diff_html)
