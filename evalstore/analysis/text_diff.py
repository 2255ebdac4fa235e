"""Differences between two texts."""

import re
from typing import Literal, TypeAlias

from msgspec import Struct

SpanKind: TypeAlias = Literal["same", "removed", "added"]

# Matching takes time that grows with the square of the length. Past this, a stretch counts as replaced whole.
_MAX_TOKENS = 4000


class Span(Struct, frozen=True):
    kind: SpanKind
    text: str


def _spans(before: list[str], after: list[str]) -> list[tuple[SpanKind, list[str]]]:
    import difflib  # Slow to import, and most commands compare no texts.

    shorter = min(len(before), len(after))
    head = next((at for at in range(shorter) if before[at] != after[at]), shorter)
    tail = next((at for at in range(shorter - head) if before[-1 - at] != after[-1 - at]), shorter - head)
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    steps = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _MAX_TOKENS:
        steps = list(difflib.SequenceMatcher(None, old, new).get_opcodes())
    spans: list[tuple[SpanKind, list[str]]] = [("same", before[:head])]
    for step, old_start, old_end, new_start, new_end in steps:
        if step == "equal":
            spans.append(("same", old[old_start:old_end]))
        else:
            spans += (("removed", old[old_start:old_end]), ("added", new[new_start:new_end]))
    spans.append(("same", before[len(before) - tail :]))
    return [(kind, tokens) for kind, tokens in spans if tokens]


def word_diff(before: str, after: str) -> list[Span]:
    old, new = (re.findall(r"\S+\s*|\s+", text) for text in (before, after))
    return [Span(kind, "".join(words)) for kind, words in _spans(old, new)]


def line_diff(before: str, after: str, context: int = 3) -> list[str]:
    """Lines marked with "-", "+" or " ". A line "…" stands for unchanged ones that are left out."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    spans = _spans(old, new)
    lines: list[str] = []
    for place, (kind, texts) in enumerate(spans):
        marked = [{"same": " ", "removed": "-", "added": "+"}[kind] + text.rstrip("\r\n") for text in texts]
        head, tail = context * (place > 0), context * (place < len(spans) - 1)
        if kind == "same" and len(marked) > head + tail + 1:
            marked = [*marked[:head], "…", *marked[len(marked) - tail :]]
        lines += marked
    return lines
