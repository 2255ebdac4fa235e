"""The answers of a case as one line of a list each: of two, the place where they differ."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from evalstore.analysis.diff import Reply
from evalstore.render.document import one_line
from evalstore.render.values.words import words_of
from evalstore.scorers.checks import NO_MATCH
from evalstore.scorers.protocol import Scorer
from evalstore.text import excerpt, shared_end, shared_start

_WIDTH = 160
# Around a difference.
_CONTEXT = 40
_MOST_ANSWERS = 3
_NO_MATCH = "(no match)"
# Scripts without spaces have no word to keep whole.
_WORD = re.compile(r"[^\W\u2e80-\uffff]{0,20}")


class Preview(NamedTuple):
    """`marked` is what the other run's answer does not have at that place."""

    start: str
    marked: str = ""
    end: str = ""


def answer_previews(sides: Sequence[Sequence[Reply]], extractor: Scorer) -> list[Preview]:
    """For each run, the answers of its trials as the extractor reads them."""
    texts = [_answers(replies, extractor) for replies in sides]
    if len(texts) == 2 and texts[0] == texts[1] == [_NO_MATCH]:
        texts = [_answers(replies, Scorer()) for replies in sides]
    # In bytes, since a whole sentence of Japanese has few characters.
    longest = max(len("".join(own).encode(errors="replace")) for own in texts)
    if len(texts) == 2 and set(texts[0]) != set(texts[1]) and longest > _CONTEXT:
        # Of several trials, one that the other run has nowhere.
        old, new = (min(own, key=other.__contains__) for own, other in (texts, texts[::-1]))
        return _around_difference(old, new)
    return [Preview(_listed(own)) for own in texts]


def _answers(replies: Sequence[Reply], extractor: Scorer) -> list[str]:
    """Each once."""
    found = (f"error: {reply.error}" if reply.error else extractor.answers([reply.output])[0] for reply in replies)
    return list(
        dict.fromkeys(_NO_MATCH if each is NO_MATCH else one_line(words_of(each)) or "(empty)" for each in found)
    )


def _listed(answers: list[str]) -> str:
    shown = answers[:_MOST_ANSWERS]
    return " / ".join(excerpt(each, _WIDTH // len(shown)) for each in shown) + (" / …" if answers != shown else "")


def _around_difference(old: str, new: str) -> list[Preview]:
    start = _without_last_word(shared_start(old, new))
    end = _without_last_word(shared_end(old[len(start) :], new[len(start) :])[::-1])[::-1]
    if len(start) + len(end) < _CONTEXT // 4:
        # To mark all of both would say nothing.
        return [Preview(excerpt(text, _WIDTH)) for text in (old, new)]
    before = (
        start if len(start) <= _CONTEXT else "… " + _without_last_word(start[: -_CONTEXT - 1 : -1])[::-1].lstrip(" .,;")
    )
    after = end if len(end) <= _CONTEXT else _without_last_word(end[:_CONTEXT]).rstrip() + " …"
    middles = (text[len(start) : len(text) - len(end)] for text in (old, new))
    return [Preview(before, _shortened(middle), after) for middle in middles]


def _shortened(middle: str) -> str:
    """Its ends are where the texts part and meet, so their spaces stay."""
    return middle if len(middle) <= 2 * _CONTEXT + 3 else f"{middle[:_CONTEXT]} … {middle[-_CONTEXT:]}"


def _without_last_word(text: str) -> str:
    """It may have been cut in the middle."""
    word = _WORD.match(text[:-21:-1])
    return text[: len(text) - word.end()] if word else text
