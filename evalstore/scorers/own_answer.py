"""Drops what is no part of the reply to a question: the model's reasoning, and a run-on into another question."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, compress, count
from typing import Any

from evalstore.scorers.final_answer import statements
from evalstore.systems.reasoning import (
    may_have_reasoning,
    names_reasoning,
    split_reasoning,
    without_reasoning,
)
from evalstore.text import as_text, lazy_pattern

_QUESTION = "Question|QUESTION|Q|Frage|Pregunta|Pergunta|Domanda|Вопрос|问题|問題|题目|質問|질문|문제|سؤال|السؤال|प्रश्न"
_TURN = "Problem|PROBLEM|Exercise|Aufgabe|Problème|Problema|Задача|Human|User|USER|Instruction|Input"
_STARTS = sorted({word[:4] for word in f"{_QUESTION}|{_TURN}|Next|Now,|<".split("|")})
_INITIALS = "".join(sorted({start[0] for start in _STARTS}))
# Every output is searched, so this first pattern is one that turns most lines down at their first letter.
_MAY_RUN_ON = lazy_pattern(
    rf"\n[{_INITIALS} #*\[](?:(?<=[Q<])|(?<=[ #*\[])[ #*\[]*+[{_INITIALS}][^\n]{{0,16}}[:：\].\n]"
    rf"|(?=[{''.join(start[1:2] for start in _STARTS)}])(?:{'|'.join(start[1:] for start in _STARTS if start[1:])}))"
)
_NEXT_QUESTION = lazy_pattern(
    rf"\n[ #*\[]{{0,6}}+(?=[{_INITIALS}])"
    rf"(?:(?:Next [Qq]uestion|(?P<question>{_QUESTION})|{_TURN}) ?\d{{0,3}}\**(?:[:：\]]|(?<=\d)\.|(?<=\w\w)\n)"
    # A model may also go back over the answers to the examples in its prompt.
    r"|Now, [^\n]{0,40}?(?:all (?:the |of the )?(?:final )?(?:answers|questions)|以上|所有)"
    r"|(?P<token><\|(?:im_start|user|endoftext|start_header_id)\|>))"
)
_LEAD_IN = lazy_pattern(
    r"\s*(?:sure|ok(?:ay)?|certainly|of course|here|below|let(?:['’]s| me| us)|I(?:['’]ll| will)|to (?:solve|answer)"
    r"|we (?:need|are|have) |thanks?|hello|hi\b|好的|#)",
    re.IGNORECASE,
)


def replies(outputs: Sequence[Any]) -> list[Any]:
    """Each output without its reasoning."""
    return [split_reasoning(each)[0] if type(each) is str and may_have_reasoning(each) else each for each in outputs]


def reply_for(pattern: str, text: str) -> str:
    """The text that a user's phrase or pattern is looked for in. One that names the tags sees the reasoning too."""
    return split_reasoning(text)[0] if may_have_reasoning(text) and not names_reasoning(pattern) else text


def own_answers(outputs: Sequence[Any], labels: Sequence[Any]) -> list[Any]:
    """Each output without its reasoning and its run-on, unless its label has such things too."""
    kept = list(outputs)
    texts = kept if set(map(type, kept)) == {str} else [each if type(each) is str else "" for each in kept]
    # They are searched as one text, which is twice as fast as one at a time.
    joined = "".join(texts)
    run_ons = dict(_first_matches(_MAY_RUN_ON, joined, texts))
    for place in list(compress(count(), map(may_have_reasoning, texts))):
        if not names_reasoning(as_text(labels[place])):
            kept[place], run_ons[place] = without_reasoning(kept[place]), 0
    for place, start in run_ons.items():
        if not _has_questions(as_text(labels[place])):
            kept[place] = _without_run_on(kept[place], start)
    return kept


def _first_matches(pattern: re.Pattern[str], joined: str, texts: list[str]) -> Iterator[tuple[int, int]]:
    """The place of each text that has a match, and where in that text the first one starts."""
    starts: list[int] = []
    at = 0
    while found := pattern.search(joined, at):
        starts = starts or [0, *accumulate(map(len, texts))]
        place = bisect(starts, found.start()) - 1
        yield place, found.start() - starts[place]
        at = starts[place + 1]


@lru_cache(256)
def _has_questions(label: str) -> bool:
    """A label may be a list of phrases, as JSON."""
    return bool(_NEXT_QUESTION.search("\n" + label.removeprefix('["').replace('","', "\n")))


def _without_run_on(text: str, start: int) -> str:
    checked = 0
    while found := _NEXT_QUESTION.search(text, start):
        head, start = text[: found.start()].rstrip(), found.end()
        # A reply that opens with a question has them by design, as a list of FAQs does.
        if not head or ((opening := _NEXT_QUESTION.match(f"\n{text[:40].lstrip()}")) and opening["question"]):
            break
        # With no stated answer before it, only the plain form that few-shot prompts have is taken for a run-on.
        is_plain = found.start("question") == found.start() + 1 and not _only_introduces(head)
        if is_plain or found["token"] or any(each.text for each in statements(head[checked:])):
            return head
        if found["question"]:
            break
        checked = len(head)
    return text


def _only_introduces(head: str) -> bool:
    return head.endswith((":", "：")) or ("\n" not in head and bool(_LEAD_IN.match(head)))
