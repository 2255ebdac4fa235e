"""Whole numbers that are spelt out in English, as in "two hundred and five"."""

import re

from evalstore.text import lazy_pattern

_BELOW_TWENTY = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = dict(zip((*_BELOW_TWENTY, *_TENS), (*range(20), *range(20, 100, 10)), strict=True))
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}

_DIGIT = "|".join(_BELOW_TWENTY[1:10])
_BELOW_HUNDRED = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{_DIGIT}))?|{'|'.join(_BELOW_TWENTY)})\b"
_GROUP = rf"{_BELOW_HUNDRED}(?: hundred\b(?:(?: and)? {_BELOW_HUNDRED})?)?"
_SCALE = rf" (?:{'|'.join(_SCALES)})\b"
_SPELT = lazy_pattern(rf"\b{_GROUP}(?:{_SCALE},?(?: and)? {_GROUP})*(?:{_SCALE})?", re.IGNORECASE | re.ASCII)
# With one of these, the whole number is only a part of the amount.
_OTHER_AMOUNT = lazy_pattern(
    r"\b(?:half|halves|thirds?|quarters?|(?:four|fif|six|seven|eigh|nin|ten|hundred|thousand)ths?|point|dozen"
    r"|a (?:hundred|thousand|million|billion))\b|ty-(?:first|second)",
    re.IGNORECASE,
)


def in_digits(text: str) -> str | None:
    """The text with its spelt numbers as digits. None if it has none, or if they may be misread."""
    spelt = [each.lower() for each in _SPELT.findall(text)]
    # Among other words, "one" is mostly a pronoun, as in "no one knows".
    may_be_pronoun = set(spelt) == {"one"} and len(text.split()) > 1
    if not spelt or may_be_pronoun or _OTHER_AMOUNT.search(text):
        return None
    return _SPELT.sub(_digits, text)


def _digits(found: re.Match[str]) -> str:
    total = group = 0
    for word in re.findall(r"\w+", found[0].lower()):
        if word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        elif word == "hundred":
            group *= 100
        elif word != "and":
            group += _VALUES[word]
    return str(total + group)
