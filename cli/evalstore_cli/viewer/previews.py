"""The answers of a case as one line of a list each: of two, the place where they differ."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from evalstore.analysis.diff import Reply
from evalstore.analysis.text_diff import differing_excerpts, excerpt_of_words
from evalstore.render.answers import NO_MATCH_TEXT, answer_text
from evalstore.render.document import one_line
from evalstore.scorers.protocol import Scorer
from evalstore.text import shared_end, shared_start

_WIDTH = 160
_LONGEST_UNMARKED = 40
_FEWEST_SHARED = 10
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
    if len(texts) != 2 or set(texts[0]) == set(texts[1]) or longest <= _LONGEST_UNMARKED:
        return [Preview(_listed(own)) for own in texts]
    if moved and (old := answers[0][moved[0]]) != (new := answers[1][moved[1]]):
        return _marked(old, new)
    # Of several trials, one that the other run has nowhere.
    old, new = (min(own, key=other.__contains__) for own, other in (texts, texts[::-1]))
    return _marked(old, new)


def _answers(replies: Sequence[Reply], extractor: Scorer) -> list[str]:
    return [one_line(answer_text(reply.output, reply.error, extractor)) or "(empty)" for reply in replies]


def _listed(answers: list[str]) -> str:
    shown = answers[:_MOST_ANSWERS]
    texts = (excerpt_of_words(each, _WIDTH // len(shown)) for each in shown)
    return " / ".join(texts) + (" / …" if answers != shown else "")


def _marked(before: str, after: str) -> list[Preview]:
    old, new = differing_excerpts(before, after, _WIDTH)
    start = _without_last_word(shared_start(old, new))
    end = _without_last_word(shared_end(old[len(start) :], new[len(start) :])[::-1])[::-1]
    if len(start) + len(end) < _FEWEST_SHARED:
        # To mark all of both would say nothing.
        return [Preview(old), Preview(new)]
    return [Preview(start, text[len(start) : len(text) - len(end)], end) for text in (old, new)]


def _without_last_word(text: str) -> str:
    """It may have been cut in the middle."""
    word = _WORD.match(text[:-21:-1])
    return text[: len(text) - word.end()] if word else text
