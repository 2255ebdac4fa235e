"""Numbers as people and models write them, and whether one stands alone or is part of a larger expression."""

import re
import unicodedata
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from evalstore.text import lazy_pattern

MAX_DIGITS = 400

_SIGNS = str.maketrans("−–‑‐‒－﹣．／٫٬％⁄\u00a0\u2009\u202f\t", "-------./.,%/    ", "\u200b\u200e\u200f\u2060")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_WRAPPERS = "text|textbf|textrm|textit|mathrm|mathbf|mbox|boxed|operatorname"
_SPACES_AND_UNITS = r"q?quad|euro|pounds|degree|mu|Omega|(?:begin|end)\{\w+\*?\}|[,;: ()\[\]\\]"
# In order: each rewrites markup as the plain text that a reader sees. It is tried only on a text with one of its marks.
_REWRITES = [
    (marks, lazy_pattern(pattern), replacement)
    for marks, pattern, replacement in (
        ("<", r"<(?:<[^<>]*>|/?[a-z]+)>", ""),
        ("\\", r"\\!|\\(?:left|right|displaystyle)\b|\^\s*\{?\\circ\}?|\\(?=[$%])", ""),
        ("{'’，", r"(?<=\d)['’，](?=\d{3}(?!\d))|\{,\}", ","),
        (["**"], r"(?<=\d)\*\*(?=\d)", "^"),
        ("\\", rf"(?<=[\w}}])(?=\\(?:[dtc]?frac|{_WRAPPERS}))", " "),
        ("\\", rf"\\(?:{_WRAPPERS})\s*\{{([^{{}}]*)\}}", r"\1"),
        ("\\~&", rf"\\(?:{_WRAPPERS}|{_SPACES_AND_UNITS})|[~&]", " "),
        ("\\>≈", r"\\(?:approx|[Rr]ightarrow|to|implies|therefore)\b|[-=]>|≈", "="),
        ("\\", r"\\[dtc]?frac\s*(?:\{\s*(-?[\d.,]+)\s*\}|(\d))\s*(?:\{\s*([\d.,]+)\s*\}|(\d))", r"\1\2/\3\4"),
        (["**", "`"], r"\*\*|`", ""),
        (["  "], r"  +", " "),
    )
]
_MARKUP = lazy_pattern(r"[\\<>*`~&'{]|  |[^\x00-\x7f]")
_SCALES = {
    **dict.fromkeys(("hundred", "百"), 10**2),
    **dict.fromkeys(("thousand", "tausend", "千", "천"), 10**3),
    **dict.fromkeys(("万", "萬", "만"), 10**4),
    **dict.fromkeys(("lakh", "lakhs"), 10**5),
    **dict.fromkeys(("million", "millions", "millionen", "millones", "mio", "млн", "百万"), 10**6),
    **dict.fromkeys(("crore", "crores", "千万"), 10**7),
    **dict.fromkeys(("亿", "億", "억"), 10**8),
    **dict.fromkeys(("billion", "bn", "milliarden", "milliards", "млрд"), 10**9),
    "trillion": 10**12,
}
_SHORT_SCALES = {"k": "thousand", "K": "thousand", "m": "million", "M": "million", "B": "billion"}
_LETTER = "A-Za-zÀ-ÖØ-öø-ԯ"
_DIGITS = r"(?:[1-9]\d{0,2}(?: \d{3})+(?![\d/])|(?<![\w.])\.\d+|\d+)(?:[.,]\d+)*"
# A dash after a word or a number is a hyphen or a subtraction. With a space after it, it is a sign only after "=".
_NUMBER = lazy_pattern(
    rf"(?P<minus>(?<![{_LETTER}\d)\]}}%-])-[$€£¥₹]?|(?:(?<=[=:{{$(])|(?<=[=:$] )|(?<=\bis ))- [$€£¥₹]?"
    r"|\b(?i:negative|minus) \$?|负|零下|マイナス)?"
    rf"(?:(?P<whole>\d+)(?: | and )(?=\d+/\d))?(?P<digits>{_DIGITS})"
    r"(?:/(?P<divisor>\d+(?:[.,/]\d+)*)|[eE](?P<exponent>[-+]?\d+)"
    r"| ?(?:\\times|\\cdot|[×x*·]) ?10\^[{(]?(?P<power>[-+]?\d+)[})]?|(?P<half> and a half))?"
    # 千米 and 千克 are units.
    rf"(?: ?(?P<scale>(?i:{'|'.join(sorted(_SCALES, key=len, reverse=True))}))(?![{_LETTER}米克瓦卡분分]))?"
)
_DECIMAL = lazy_pattern(r"(?:(?!0)\d{1,3}(?:(?:[, ]\d{3})+|(?:,\d\d)+,\d{3})|\d*)(?:\.\d+)?")
_VARIABLE = rf"(?<![{_LETTER}'’])[b-zA-HJ-Z](?![{_LETTER}])"
_OPERATOR = r"(?:[-+*/×÷·^<>≤≥≠]|[<>!]=| (?:x|plus|minus|times|divided by|or|oder|ou|или) |或者?|分之)"
_FUNCTION = r"(?:\\[A-Za-z]+|[π√∛±∓]|\+/?-|\b(?:sqrt|pi|log|ln|sin|cos|tan|exp|root of|mod)(?![A-Za-z]))"
# Digits that are part of a name or a unit, as in H2O, GPT-4, m^2 or a citation, are no number at all.
_NAME_BEFORE = lazy_pattern(
    rf"(?:[{_LETTER}]{{2}}-|(?<![\d\\{_LETTER}])(?!USD|EUR|GBP|Rs|RM|{_FUNCTION})[A-Za-z]+(?:_\{{?)?"
    r"|(?:\b(?:[kcdm]?m|ft|in|yd|mi|s|units?|feet|inches|met(?:er|re)s)|\d[kcdm]?m) ?\^\{?)\Z"
)
_JOINED_BEFORE = lazy_pattern(
    rf"(?:(?:[\d)}}\]%]|{_VARIABLE}|{_FUNCTION}) ?{_OPERATOR} ?[$€£]?|[\^≤≥≠] ?"
    rf"|{_FUNCTION}(?:\[\d\]|_|_\{{?\d+\}}?(?!\d))? ?|\}}(?=\{{)|\d[:_万億亿]|[\d)](?=\()"
    r"|\d (?:and|und|et) \$?|\d(?:, ?|、)-?[\d.]+(?:,? and |, ?|、)|[(\[{]-?[\d.]+, ?"
    r"|\d ?(?:hours?|h|minutes?|min|feet|ft|小时),? ?(?:and )?)[({]*\Z"
)
_JOINED_AFTER = lazy_pattern(
    rf"[)}}%]* ?(?!/ ?[A-Za-mo-w]){_OPERATOR} ?[($€£]*(?:-?\.?\d|{_FUNCTION}|{_VARIABLE})|[. ]?{_FUNCTION}"
    rf"|\^|:\d|\(\d|\}}\{{|[abeijknqrtuw-zBM](?![{_LETTER}])| (?:squared|cubed|factorial)\b"
    r"| ?(?:hours?|h|minutes?|min|feet|ft),? (?:and )?\d+ ?(?:min|sec|inch)"
)
# The letter ends its word, and no dollar sign closes a formula after it, as in $2k$.
_SHORT_SCALE = lazy_pattern(
    rf".(?![{_LETTER}\d])(?![^$]*[^$\s]\$(?!\d)|\$)(?P<currency> (?:dollars|euros|USD|EUR|GBP))?"
)
_EXPRESSION_START = lazy_pattern(r"(?:\S*[\d\\π√±]\S* (?:\S{1,3} )?|\b\w [-+*/<>] )*\S*\Z")
_EXPRESSION_END = lazy_pattern(r"\S*(?: (?:\S{1,3} )?\S*[\d\\π√]\S*)*")
_BEFORE_WORDS = lazy_pattern(r"([0-9][0-9.,]{0,18}(?<=[0-9]))(?:\.?\s*\Z|\. | ([a-z]{2,})\b)")
# A number after one of these goes on with the same amount, as in "3 hours 30 minutes".
_UNITS = ("hour", "hours", "minute", "minutes", "min", "feet", "ft")
_JOINING_WORDS = {
    *_SCALES,
    *re.findall(r"[a-z]+", (_OPERATOR + _FUNCTION).replace(r"\b", " ")),
    *("and", "und", "et", "not", "negative", "by", "divided", "squared", "cubed", "factorial"),
    *_UNITS,
}
_WITH_DECIMAL_COMMA = lazy_pattern(r"(?<!\d)(?<!\d[.,])(?:[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|\d+,\d+)(?![.,]?\d)")
_UNUSUAL_DIGITS = lazy_pattern("[¼-¾⅐-⅞]|[⁰¹²³⁴-⁹⁻]+")


class Numeral(NamedTuple):
    """A number as it is written in a plain text. It has no value if it is malformed, or is part of an expression."""

    text: str
    value: Fraction | int | None
    start: int = 0
    end: int = 0

    def __bool__(self) -> bool:
        return bool(self.text)


def plain(text: str) -> str:
    """Without the LaTeX, Markdown and typography that do not change which numbers a text holds."""
    if not _MARKUP.search(text):
        return text
    if not text.isascii():
        text = _UNUSUAL_DIGITS.sub(_usual_digits, text).translate(_SIGNS)
    for marks, pattern, replacement in _REWRITES:
        if any(map(text.__contains__, marks)):
            text = pattern.sub(replacement, text)
    return text


def _usual_digits(found: re.Match[str]) -> str:
    if unicodedata.decomposition(found[0][0]).startswith("<fraction>"):
        follows_digit = found.string[found.start() - 1 : found.start()].isdecimal()
        return (" " if follows_digit else "") + unicodedata.normalize("NFKC", found[0])
    return "^{" + found[0].translate(_SUPERSCRIPTS) + "}"


def with_decimal_points(text: str) -> str:
    """Rewrites `1.234,5` as `1234.5`. What cannot be read so, such as `1.5`, stays."""
    return _WITH_DECIMAL_COMMA.sub(
        lambda found: found[0].replace(".", "").replace(",", "."), text.replace("{,}", ",").replace("{.}", ".")
    )


def numerals(text: str) -> list[re.Match[str]]:
    """Where a plain text has numbers. `read_numeral` reads one."""
    return [found for found in _NUMBER.finditer(text) if not _is_in_name(text, found.start())]


def lone_number(line: str, end: int) -> Numeral | None:
    """A shortcut for the digits that end at `end`, where they stand between ordinary words."""
    start = len(line[:end].rstrip("0123456789.,"))
    if not (found := _BEFORE_WORDS.match(line, start)) or found.end(1) != end or "**" in line:
        return None
    # Closing brackets may hold an aside.
    if ")" in line and line.rstrip(". \r").endswith(")"):
        return None
    if found[2] in _JOINING_WORDS and found[2] not in _UNITS:
        return None
    before = line[max(0, start - 12) : start].removesuffix("$")
    word = before[:-1].rpartition(" ")[2]
    follows_word = before.endswith(" ") and len(word) > 1 and word.isalpha() and word.isascii()
    if (follows_word and word.lower() not in _JOINING_WORDS) or before.endswith((">>", " = ")):
        digits = found[1]
        return Numeral(digits, int(digits) if digits.isdecimal() else _decimal(digits))
    return None


def _is_in_name(text: str, at: int) -> bool:
    return at > 0 and text[at - 1] not in " $=" and bool(_NAME_BEFORE.search(text, max(0, at - 20), at))


def read_numeral(found: re.Match[str]) -> Numeral:
    text, (start, end) = found.string, found.span()
    before = text[max(0, start - 30) : start]
    parts = found.groups()
    if text[end : end + 1] in _SHORT_SCALES and _has_short_scale(found):
        parts, end = (*parts[:-1], _SHORT_SCALES[text[end]]), end + 1
    written = text[start:end]
    subtracts = found["minus"] and before.rstrip(" ")[-1:].isdecimal()
    if not (subtracts or _JOINED_BEFORE.search(before, max(0, len(before) - 24)) or _JOINED_AFTER.match(text, end)):
        return Numeral(written, _value(written, *parts), start, end)
    left, right = _EXPRESSION_START.search(before), _EXPRESSION_END.match(text[end : end + 30])
    assert left and right
    return Numeral((left[0] + written + right[0]).strip(" $.,"), None, start, end)


def _has_short_scale(found: re.Match[str]) -> bool:
    """As in `$5M` or `70k`. Without a currency, `5m` is a length, `300K` a temperature and `2k` algebra."""
    text, end = found.string, found.end()
    if found.end("digits") != end or not (letter := _SHORT_SCALE.match(text, end)):
        return False
    is_money = letter["currency"] or text.endswith(("$", "€", "£", "¥", "₹"), 0, found.start("digits"))
    return bool(is_money) or (text[end] == "k" and len(found["digits"]) > 1)


@lru_cache(1 << 14)
def _value(written: str, *parts: str | None) -> Fraction | int | None:
    minus, whole, digits, divisor, exponent, power, half, scale = parts
    if len(written) > MAX_DIGITS or len((exponent or power or "").lstrip("+-")) > 3:
        return None
    numerator, denominator = _decimal(digits or ""), _decimal(divisor or "1")
    if numerator is None or not denominator or (whole and numerator >= denominator):
        return None
    value = int(whole or 0) + numerator / denominator + (Fraction(1, 2) if half else 0)
    value *= Fraction(10) ** int(exponent or power or 0) * _SCALES.get((scale or "").lower(), 1)
    if minus:
        value = -value
    return value.numerator if value.denominator == 1 else value


@lru_cache(1 << 14)
def _decimal(digits: str) -> Fraction | None:
    return Fraction(digits.replace(",", "").replace(" ", "")) if _DECIMAL.fullmatch(digits) else None
