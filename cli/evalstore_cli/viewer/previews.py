"""The answers of a case as one line of a list each: of two, the place where they differ."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from evalstore.analysis.diff import Reply
from evalstore.render.answers import NO_MATCH_TEXT, answer_text
from evalstore.render.document import one_line
from evalstore.scorers.protocol import Scorer
from evalstore.text import excerpt, shared_end, shared_start

_WIDTH = 160
# Around a difference.
_CONTEXT = 40
_MOST_ANSWERS = 3
# Scripts without spaces have no word to keep whole.
_WORD = re.compile(r"[^\W\u2e80-\uffff]{0,20}")


class Preview(NamedTuple):
    """`marked` is what the other run's answer does not have at that place."""

    start: str
    marked: str = ""
    end: str = ""


def answer_previews(
    sides: Sequence[Sequence[Reply]], extractor: Scorer, moved: tuple[int, int] | None
) -> list[Preview]:
    """For each run, the answers of its trials as the extractor reads them. `moved` are the trials that show a move."""
    answers = [_answers(replies, extractor) for replies in sides]
    if len(answers) == 2 and {*answers[0], *answers[1]} == {NO_MATCH_TEXT}:
        answers = [_answers(replies, Scorer()) for replies in sides]
    texts = [list(dict.fromkeys(own)) for own in answers]
    # In bytes, since a whole sentence of Japanese has few characters.
    longest = max(len("".join(own).encode(errors="replace")) for own in texts)
    if len(texts) != 2 or set(texts[0]) == set(texts[1]) or longest <= _CONTEXT:
        return [Preview(_listed(own)) for own in texts]
    if moved and (old := answers[0][moved[0]]) != (new := answers[1][moved[1]]):
        return _around_difference(old, new)
    # Of several trials, one that the other run has nowhere.
    old, new = (min(own, key=other.__contains__) for own, other in (texts, texts[::-1]))
    return _around_difference(old, new)


def _answers(replies: Sequence[Reply], extractor: Scorer) -> list[str]:
    return [one_line(answer_text(reply.output, reply.error, extractor)) or "(empty)" for reply in replies]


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
