"""Writes a score or a diff as a notebook shows it.

Every command that scores a run imports this module, so its functions import what they need when they are called.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from evalstore.analysis.diff import Diff
from evalstore.analysis.notebook import notebook_html
from evalstore.analysis.score import Score
from evalstore.text import counted, printable

if TYPE_CHECKING:
    from evalstore.render.document import Grid


def score_html(score: Score) -> str:
    from evalstore.render.runs import in_split
    from evalstore.render.score import score_grid, score_remarks
    from evalstore.render.slices import grid_with_slices

    caption = f"{score.run}, on {counted(score.cases, 'case')}{in_split(score.split)}"
    return _html(caption, grid_with_slices(score.measures, score.slices, score_grid), score_remarks(score))


def diff_html(diff: Diff) -> str:
    from evalstore.render.diff import diff_remarks
    from evalstore.render.diff_tables import diff_grid
    from evalstore.render.runs import in_split
    from evalstore.render.slices import grid_with_slices

    caption = f"{diff.candidate} against {diff.baseline}, on {counted(diff.cases, 'case')}{in_split(diff.split)}"
    remarks = [*diff.notes, *diff_remarks(diff)]
    return _html(caption, grid_with_slices(diff.measures, diff.slices, diff_grid), remarks)


def _html(caption: str, grid: Grid, remarks: Iterable[str]) -> str:
    head = f"<tr>{_elements('th', grid.header)}</tr>"
    body = "".join(f"<tr>{_elements('th', row[:1])}{_elements('td', row[1:])}</tr>" for row in grid.rows)
    table = f"<table>{_elements('caption', [caption])}<thead>{head}</thead><tbody>{body}</tbody></table>"
    # The classes keep Jupyter from reading a dollar sign as the start of a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{_elements("p", remarks)}</div>'


def _elements(tag: str, texts: Iterable[str]) -> str:
    from html import escape

    return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)


notebook_html.register(Score, score_html)
notebook_html.register(Diff, diff_html)
