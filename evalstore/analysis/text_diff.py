"""Differences between two texts."""

import re
from typing import Literal, TypeAlias

from msgspec import Struct

from evalstore.analysis.matching import matches
from evalstore.text import shared_end, shared_start, tidy

SpanKind: TypeAlias = Literal["same", "removed", "added"]

# Thai, Lao, Myanmar, Khmer, Japanese and Chinese are written without spaces, and are compared letter by letter.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_ACCENTS = "\u0e31\u0e33-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb3-\u0ebc\u0ec8-\u0ecd\u102b-\u103e\u17b4-\u17d3\u3099\u309a"
_PUNCTUATION = r"!-/:-@\[-^`{-~\u060c\u061f\u2010-\u2027"
_WORDS = rf"(?:[^\s{_UNSPACED}]+|\S[{_ACCENTS}]*)\s*|\s+"
_WORDS_AND_SIGNS = rf" ?(?:\d+(?:[.,]\d+)+|[^\s{_UNSPACED}{_PUNCTUATION}]{{1,40}}|\S[{_ACCENTS}]*)|\s"
_SENTENCES = r"[^\n.!?\u3002]+[\n.!?\u3002]*|[\n.!?\u3002]+"
_INVISIBLE = r"\u00ad\u200b-\u200f\u2060\ufe0f\ufeff"
_UNSEEN = rf"[\s{_INVISIBLE}\u0300-\u036f]"
# Past this many changed letters, a sentence that differs is marked whole.
_MOST_BY_WORDS = 1_000_000


class Span(Struct, frozen=True):
    kind: SpanKind
    text: str


def _spans(before: list[str], after: list[str]) -> list[tuple[SpanKind, list[str]]]:
    spans: list[tuple[SpanKind, list[str]]] = []
    for is_same, old, new in matches(before, after):
        spans += [("same", before[old])] if is_same else [("removed", before[old]), ("added", after[new])]
    return [(kind, tokens) for kind, tokens in spans if tokens]


def word_diff(before: str, after: str) -> list[Span]:
    """Each word is marked with the space after it."""
    old, new = re.findall(_WORDS, before), re.findall(_WORDS, after)
    return [Span(kind, "".join(words)) for kind, words in _spans(old, new)]


def fine_diff(before: str, after: str) -> list[Span]:
    """Marks words, numbers and signs apart. It stays fine, and quick, in a text of any length."""
    # Words are only looked for between the first difference and the last.
    head, tail = _shared_ends(before, after, 100)
    spans = [Span("same", before[:head])]
    spans += _refined(before[head : len(before) - tail], after[head : len(after) - tail])
    return _joined([*spans, Span("same", before[len(before) - tail :])])


def differing_excerpts(before: str, after: str, width: int) -> tuple[str, str]:
    """One line of each. Of a long text, it is the stretch from the first difference to the last."""
    if differ_unseen(before, after):
        before, after = _spelled_out(before, after)
    if max(len(before), len(after)) <= width or before == after:
        return excerpt_of_words(before, width), excerpt_of_words(after, width)
    start, end = _shared_ends(before, after, width // 4)
    old, new = (excerpt_of_words(text[start : len(text) - end], width) for text in (before, after))
    opening, closing = "… " if start else "", " …" if end else ""
    return opening + old + closing, opening + new + closing


def excerpt_of_words(text: str, width: int) -> str:
    """As `excerpt`, but cut at spaces where there are any near."""
    if len(text) > width:
        head, tail = text[: width // 2 + 1], text[len(text) - width // 2 + 2 :]
        text = re.sub(r"\s\S{0,15}\Z", "", head) + " … " + re.sub(r"\A\S{0,15}\s", "", tail)
    return " ".join(text.split())


def differ_unseen(before: str, after: str) -> bool:
    """Whether they differ only in spacing, in invisible characters or in how accents are composed."""
    return before != after and _as_seen(before) == _as_seen(after)


def _as_seen(text: str) -> list[str]:
    return (text if text.isascii() else tidy(re.sub(f"[{_INVISIBLE}]", "", text))).split()


def _spelled_out(before: str, after: str) -> tuple[str, str]:
    """From the first difference to the last, with a sign for each space and a code for what cannot be seen."""
    start, end = _shared_ends(before, after, 0)

    def spelled(text: str) -> str:
        stop = len(text) - end
        middle = text[start:stop].replace(" ", "␣")
        return text[:start] + re.sub(_UNSEEN, lambda found: ascii(found[0])[1:-1], middle) + text[stop:]

    return spelled(before), spelled(after)


def _shared_ends(before: str, after: str, margin: int) -> tuple[int, int]:
    """How much both start and end with, less a margin around what differs, which ends at a space if it can."""
    start = shared_start(before, after)
    end = shared_end(before[len(start) :], after[len(start) :])
    lengths = []
    for shared in (start, end[::-1]):
        length = max(0, len(shared) - margin)
        space = shared.find(" ", length, length + margin // 2) if length else -1
        lengths.append(length if space < 0 else space)
    return lengths[0], lengths[1]


def _refined(before: str, after: str) -> list[Span]:
    """A long text is matched by sentences first, and then those that differ by words."""
    if max(len(before), len(after)) <= 2000:
        return _by_words(before, after)
    old, new = re.findall(_SENTENCES, before), re.findall(_SENTENCES, after)
    spans, left = [], _MOST_BY_WORDS
    for is_same, removed, added in matches(old, new):
        texts = "".join(old[removed]), "".join(new[added])
        if is_same:
            spans.append(Span("same", texts[0]))
        elif (left := left - sum(map(len, texts))) < 0:
            spans += Span("removed", texts[0]), Span("added", texts[1])
        else:
            spans += _by_words(*texts)
    return spans


def _by_words(before: str, after: str) -> list[Span]:
    old, new = re.findall(_WORDS_AND_SIGNS, before), re.findall(_WORDS_AND_SIGNS, after)
    return [Span(kind, "".join(words)) for kind, words in _spans(old, new)]


def _joined(spans: list[Span]) -> list[Span]:
    """Changes that only a space or a sign lies between become one, without the space before its first word."""
    spans = [span for span in spans if span.text]
    joined: list[Span] = []
    same = removed = added = ""
    for at, span in enumerate(spans):
        is_between = bool(removed or added) and at + 1 < len(spans) and spans[at + 1].kind != "same"
        if span.kind != "same" or (is_between and len(span.text) == 1 and not span.text.isalnum()):
            removed += "" if span.kind == "added" else span.text
            added += "" if span.kind == "removed" else span.text
        elif removed or added:
            joined += _change(same, removed, added)
            same, removed, added = span.text, "", ""
        else:
            same += span.text
    return joined + _change(same, removed, added)


def _change(same: str, removed: str, added: str) -> list[Span]:
    if removed.startswith(" ") and added.startswith(" "):
        same, removed, added = f"{same} ", removed[1:], added[1:]
    return [span for span in (Span("same", same), Span("removed", removed), Span("added", added)) if span.text]


def line_diff(before: str, after: str, context: int = 3) -> list[str]:
    """Lines marked with "-", "+" or " ". A line "…" stands for unchanged ones that are left out."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    spans = _spans(old, new)
    lines: list[str] = []
    for place, (kind, texts) in enumerate(spans):
        marked = [{"same": " ", "removed": "-", "added": "+"}[kind] + text.rstrip("\r\n") for text in texts]
        head, tail = context if place > 0 else 0, context if place < len(spans) - 1 else 0
        if kind == "same" and len(marked) > head + tail + 1:
            marked = [*marked[:head], "…", *marked[len(marked) - tail :]]
        lines += marked
    return lines
