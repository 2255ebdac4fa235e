import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import Any

from evalstore.scorers.checks import Unscorable
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, excerpt, quoted

_MAX_LENGTH = 400
_UP_TO_LAST_DIGIT = re.compile(r".*\d", re.DOTALL)
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{\s*(-?[\d.]+)\s*\}\{\s*([\d.]+)$")
_THOUSANDS_MARK = re.compile(r"(?<=\d)(?:\{,\}|\\,|[\u2009\u202f'’])(?=\d{3}(?!\d))")
# A dash after a word or a number is a hyphen or a subtraction, not a sign.
_TOKEN = re.compile(
    r"(?P<minus>(?<![\w)\]%-])[-−–]\\?[$€£¥]?)?"
    r"(?P<digits>(?:(?<![\w.])\.)?\d+(?:[.,/]\d+)*(?:[eE][-+]?\d+)?)"
)
_DECIMAL = r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d+)?"
_WELL_FORMED = re.compile(rf"{_DECIMAL}(?:/{_DECIMAL}|[eE][-+]?\d{{1,3}})?")


class Number(RuleScorer, frozen=True, kw_only=True):
    """The last number in the answer equals the expected number, exactly or within `tolerance`.

    Currency, percent signs and markup around it are ignored. `1,000`, `−3`, `1/2` and `1e3` are read as numbers.
    Digits that could be read in two ways, such as `3,5` or `1.2.3`, are no number, and fail.
    """

    tolerance: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.tolerance < math.inf:
            raise ValueError("the tolerance must be zero or more")

    def check_label(self, label: Any) -> None:
        _expected_number(as_text(label))

    def grade(self, answer: Any, expected: Any) -> bool:
        if type(answer) is str and type(expected) is str and not self.tolerance and _are_plain(answer, expected):
            return answer == expected
        wanted = _expected_number(as_text(expected))
        found = _value(_last_token(as_text(answer)))
        if found is None:
            return False
        return found == wanted or (
            self.tolerance > 0 and abs(Fraction(found - wanted)) <= Fraction(str(self.tolerance))
        )

    def evidence(self, answer: Any, expected: Any) -> str:
        token = _last_token(as_text(answer))
        if not token:
            found = "no number"
        elif _value(token) is None:
            found = f"{quoted(token)}, which is not one number"
        else:
            found = excerpt(token)
        return f"found {found}, expected {excerpt(expected)}"


def _are_plain(a: str, b: str) -> bool:
    """Two whole numbers in their only spelling, which is most answers."""
    return a.isdecimal() and b.isdecimal() and "1" <= a[0] <= "9" and "1" <= b[0] <= "9"


def _tokens(text: str) -> list[str]:
    text = _LATEX_FRACTION.sub(r"\1/\2", _THOUSANDS_MARK.sub(",", text))
    return [("-" if minus else "") + digits for minus, digits in _TOKEN.findall(text)]


def _last_token(text: str) -> str:
    head = _UP_TO_LAST_DIGIT.match(text)
    if not head:
        return ""
    # Only the text just before the last digit is read, so a long output costs no more than a short one.
    window = text[max(0, head.end() - 2 * _MAX_LENGTH) : head.end()]
    word = window.rpartition(" ")[2]
    return word if word.isdecimal() else _tokens(window if "}" in window[-40:] else word)[-1]


@lru_cache(1 << 14)
def _value(token: str) -> Fraction | int | None:
    digits = token.removeprefix("-")
    if not 0 < len(digits) <= _MAX_LENGTH or not _WELL_FORMED.fullmatch(digits):
        return None
    if digits.isdecimal():
        return int(token)
    numerator, _, denominator = token.replace(",", "").partition("/")
    divisor = Fraction(denominator or 1)
    return Fraction(numerator) / divisor if divisor else None


@lru_cache(1 << 14)
def _expected_number(text: str) -> Fraction | int:
    tokens = _tokens(text.strip().removesuffix("}"))
    number = _value(tokens[0]) if len(tokens) == 1 else None
    if number is None:
        raise Unscorable(f"the expected value {quoted(text)} is not one number")
    return number
