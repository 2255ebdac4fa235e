"""What changed between two runs' systems."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalstore.analysis.changes import Change
    from evalstore.analysis.diff import Diff


def change_text(change: Change) -> str:
    return f"{change.what} ({change.detail})"


def change_texts(diff: Diff) -> list[str]:
    """Each change, or one text that says why none is listed."""
    if diff.baseline == diff.candidate:
        return ["nothing: this is one and the same run"]
    if diff.changed:
        return [change_text(change) for change in diff.changed]
    if "import" in (diff.baseline_info.system, diff.candidate_info.system):
        return ["not known: an import has no record of its prompt, model or code"]
    return ["nothing that is recorded"]


def change_rows(diff: Diff) -> list[tuple[str, str]]:
    """`change_texts` as labels and values, with the label on the first row only."""
    first, *rest = change_texts(diff)
    return [("changed", first), *(("", text) for text in rest)]
