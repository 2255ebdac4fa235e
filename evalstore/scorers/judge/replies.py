"""Finds the verdicts in a judge's reply. Where a reader could doubt what one says, it has no grade."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from evalstore.text import lazy_pattern

GradeReader = Callable[[str], int | None]

_LABEL = lazy_pattern(
    r"""verdict(?:-(?P<code>[0-9a-f]{12}))?(?:[\s*_"'`\\\]]{0,12}[:=]"""
    r"|(?P<loose>[*_]*(?: is\b[*_]*:?| [-–—]+ |>|[ \r]*(?=\n))))",
    re.IGNORECASE,
)
# Marks and emoji may come first, but not an empty tick box, a strike-through or a sign of negation.
_VALUE = lazy_pattern(
    r"(?P<lead>(?:\\(?:n|boxed|text\w*)|</?(?:b|strong|em)>|(?!\[ \])[^\w~!¬≠☐]|_){0,40}?)"
    r"(?P<word>[a-z]+|[-−]?\d+(?:[.,]\d+)?(?: ?(?:/|out of) ?\d+)?)",
    re.IGNORECASE,
)
_END_OF_VALUE = lazy_pattern(r"""\n|\\n|</\w+>|\\?"\s*[,}]|,\s*\\?["']\w+\\?["']:""")
_FILLER = lazy_pattern(
    r"[\W_]*(?:(?:points?|stars?|answer|response|output|one)\b)?(?: (?:is better|wins))?[\W_]*", re.I
)
_REASONS = lazy_pattern(r"""[*_`'">\])]* ?(?:[.,;:!(—]|[-–] |(?:because|since|as|with)\b|[^\w\s/|?%+–-])""", re.I)
# These make a verdict less than whole, as in "pass (partially)".
_IN_PART = r"(?:partial(?:ly)?|partly|in part|half|conditional(?:ly)?|provisional(?:ly)?|tentative(?:ly)?)\b"
_HEDGE = lazy_pattern(
    rf"[\W_]*(?:(?:but|though|only|at least) )*(?:{_IN_PART}|mostly|largely|almost|nearly|somewhat|borderline|maybe"
    r"|perhaps|possibly|probably|arguably|unsure|uncertain|not (?:sure|quite|really|fully|entirely)|(?:kind|sort) of"
    r"|more or less|ish|to some (?:extent|degree))[*_ ]*(?:[^\w\s]|$)",
    re.IGNORECASE,
)
_PARTIAL = lazy_pattern(rf"[\W_]*(?:(?:but|though|only|with) )*{_IN_PART}", re.IGNORECASE)
_RANGE = lazy_pattern(r"[\W_]*(?:or|to|maybe|possibly|perhaps|out of|of)?[\W_]*\d", re.IGNORECASE)
_SUPPOSING = lazy_pattern(
    r"\b(?:if|unless|whether|would have|otherwise|not|cannot|n['’]t)\b[^.,;:!?\n]*\Z", re.IGNORECASE
)
_SECOND_THOUGHT = lazy_pattern(
    r"\b(?:wait|actually|correction|on (?:reflection|second thoughts?)|I meant?|revis\w+|chang\w+ (?:it|that|my))\b",
    re.IGNORECASE,
)
_NOT_ASCII = lazy_pattern(r"[^\x00-\x7f]")
_ONLY_MARKS = lazy_pattern(r"(?:[^\w?%]|_)*")
_WORD = lazy_pattern(r"[a-z]+|\d+", re.IGNORECASE)
# They also open ordinary sentences, as in "No errors were found".
_EVERYDAY = frozenset(("yes", "no", "true", "false"))


class StatedVerdict(NamedTuple):
    """`code` is the one in its label, if any. `end` is its place in the reply."""

    code: str | None
    text: str
    grade: int | None
    end: int


def legible(text: str) -> str:
    """Without invisible characters, and with full-width ones as their usual forms."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text)
    for each in set(_NOT_ASCII.findall(text)):
        if unicodedata.category(each) == "Cf":
            text = text.replace(each, "")
    return text


def may_name_a_verdict(text: str) -> bool:
    """A quick test that most texts fail. The word's "i" has spellings that `lower` does not fold."""
    return "verd" in legible(text).lower()


def bare_grade(text: str, read: GradeReader) -> int | None:
    """The grade of a reply that is a verdict and nothing else."""
    found = _VALUE.match(text)
    return read(found["word"]) if found and _ONLY_MARKS.fullmatch(text, found.end()) else None


def stated_verdicts(text: str, read: GradeReader) -> list[StatedVerdict]:
    verdicts = []
    for label in _LABEL.finditer(text):
        if not (value := _VALUE.match(text, label.end())):
            continue
        rest = _END_OF_VALUE.split(text[value.end() : value.end() + 400], maxsplit=1)[0]
        is_set_off = label["loose"] is not None or "\n" in value["lead"]
        grade = _grade(value["word"], rest, read, may_give_reasons=not (is_set_off and value["word"][-1].isdigit()))
        if _SUPPOSING.search(text, max(0, label.start() - 60), label.start()):
            grade = None
        # "The verdict is clear" is only a sentence.
        if label["loose"] is None or read(value["word"]) is not None:
            code = label["code"] and label["code"].lower()
            verdicts.append(StatedVerdict(code, (value["word"] + rest).strip(), grade, value.end()))
    return verdicts


def _grade(word: str, rest: str, read: GradeReader, *, may_give_reasons: bool) -> int | None:
    """`rest` is what follows the word on its line."""
    grade = read(word)
    if grade is None or rest.lstrip("*_ ").startswith(("?", "%")):
        return None
    if _FILLER.fullmatch(rest):
        return grade
    is_number = word[-1].isdigit()
    if not may_give_reasons or not _REASONS.match(rest) or (is_number and _RANGE.match(rest)):
        return None
    # "Partially correct" is a reason for a fail, but takes back a pass.
    if (not is_number and _HEDGE.match(rest)) or (grade == read("pass") and _PARTIAL.match(rest)):
        return None
    named = _named_grades(rest, read)
    if word.lower() in _EVERYDAY or (is_number and read("pass") is not None):
        return grade if named == {grade} else None
    # Reasons may name the other answer of a pair, or count things. Only a list of verdicts is a hedge then.
    if is_number or (read("pass") is None and not re.match(r"\W*(?:or )?(?:first|second|tie)\b", rest, re.IGNORECASE)):
        return grade
    return (
        grade
        if named <= {grade} and not re.match(r"\W*(?:no|not)\W*$|\W*(?:if|unless|only if)\b", rest, re.I)
        else None
    )


def _named_grades(text: str, read: GradeReader) -> set[int]:
    words = (word for word in _WORD.findall(text) if word.lower() not in _EVERYDAY)
    is_scale = read("pass") is None
    return {grade for word in words if (is_scale or not word.isdigit()) and (grade := read(word)) is not None}


def is_taken_back(text: str, verdict: StatedVerdict, read: GradeReader) -> bool:
    """Whether the judge has second thoughts after it, and names another grade."""
    thought = _SECOND_THOUGHT.search(text, verdict.end)
    return bool(thought and _named_grades(text[thought.end() :], read) - {verdict.grade})
