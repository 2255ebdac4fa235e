from functools import lru_cache
from typing import Any, ClassVar

from evalstore.scorers.comparing import is_blank, is_whole, phrase_text, without_emphasis
from evalstore.scorers.protocol import Reading
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, quoted, some, without_point_zero


class Contains(RuleScorer, frozen=True, kw_only=True):
    """The answer holds the expected text, or every text in an expected list, in any spacing and typography.

    With `whole_words`, a part of a word or of a number does not count: `Nigeria` does not hold `Niger`, nor `15` `5`.
    """

    ignore_case: bool = False
    whole_words: bool = False

    reading: ClassVar[Reading] = "answer"

    def lacks_label(self, expected: Any) -> bool:
        return expected == [] or any(map(is_blank, _phrases(expected)))

    def _absent(self, answer: Any, expected: Any) -> list[Any]:
        text, holds = as_text(answer), _holds_whole if self.whole_words else _holds
        return [
            phrase
            for phrase in _phrases(expected)
            if not any(holds(text, spelling, self.ignore_case) for spelling in _spellings(phrase))
        ]

    def grade(self, answer: Any, expected: Any) -> bool:
        if type(answer) is str and type(expected) is str and not self.whole_words:
            return _holds(answer, expected, self.ignore_case)
        return not self._absent(answer, expected)

    def evidence(self, answer: Any, expected: Any) -> str:
        absent = self._absent(answer, expected)
        return f"{'lacks' if absent else 'holds'} {some([quoted(phrase) for phrase in absent or _phrases(expected)])}"


def _holds(text: str, phrase: str, ignore_case: bool) -> bool:
    if phrase in text:
        return True
    if phrase.isalnum() and phrase.isascii() and text.isascii():
        return ignore_case and phrase.lower() in text.lower()
    if _holds_in_any_spacing(text, phrase, ignore_case):
        return True
    seen = without_emphasis(text)
    return seen != text and _holds_in_any_spacing(seen, phrase, ignore_case)


def _holds_in_any_spacing(text: str, phrase: str, ignore_case: bool) -> bool:
    plain, longest_word = _wanted(phrase, ignore_case)
    # Where its longest word is absent, a long text need not be gone through.
    if text.isascii() and longest_word not in (text.lower() if ignore_case else text):
        return False
    return plain in phrase_text(text, ignore_case)


def _holds_whole(text: str, phrase: str, ignore_case: bool) -> bool:
    if not _holds(text, phrase, ignore_case):
        return False
    wanted = _wanted(phrase, ignore_case)[0]
    return any(_has_whole(phrase_text(each, ignore_case), wanted) for each in {text, without_emphasis(text)})


def _has_whole(text: str, wanted: str) -> bool:
    at = text.find(wanted)
    while at >= 0 and not is_whole(text, at, at + len(wanted)):
        at = text.find(wanted, at + 1)
    return at >= 0


@lru_cache(1 << 14)
def _wanted(phrase: str, ignore_case: bool) -> tuple[str, str]:
    plain = phrase_text(phrase, ignore_case)
    return plain, max(plain.split(" "), key=len)


def _spellings(phrase: Any) -> set[str]:
    """The number 3.0 is also written 3. The text "3.0" may be a version."""
    text = as_text(phrase)
    if type(phrase) is bool:
        return {text, text.title(), text.upper()}
    return {text, without_point_zero(text)} if type(phrase) is float else {text}


def _phrases(expected: Any) -> list[Any]:
    return expected if isinstance(expected, list) else [expected]
