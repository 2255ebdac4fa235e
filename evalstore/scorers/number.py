import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import Any, ClassVar, Literal

from evalstore.scorers.checks import Unscorable
from evalstore.scorers.final_answer import Statement, closing_start, closing_statement, final_answer
from evalstore.scorers.number_words import in_digits
from evalstore.scorers.numerals import (
    MAX_DIGITS,
    Numeral,
    lone_number,
    numerals,
    plain,
    read_numeral,
    with_decimal_points,
)
from evalstore.scorers.protocol import Reading
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, excerpt, lazy_pattern, quoted

_SHORT = 24
# A longer reply that has no digits and states no answer may only mention a number.
_SHORT_REPLY = 120
_NOTHING = Numeral("", None)
_SOURCES = lazy_pattern(r"\n[#* ]*(?:Sources?|References?|Citations?)\**(?::\**|(?=\n))")
_UP_TO_LAST_DIGIT = lazy_pattern(r".*[\d¼-¾⅐-⅞]", re.DOTALL)
_CLOSING = closing_statement(r"\$?(-?[0-9]{1,18}+(?:[.,][0-9]{1,18}+){0,3}+)")
_SENTENCE_END = lazy_pattern(r"(?<=[.!?])\s+(?=[A-Z*(])|[。；]")
_REMARK = lazy_pattern(r" \((?![\d., -]+\))|[,;，] ?(?=[^\W\d])| (?:because|since|as|which|after|when|for|if|but)\b")
_HEDGE = lazy_pattern(
    r"\S*(?: [^\W\d]+)?,? (?:or|and|to)(?: maybe| possibly| perhaps)? \$?-?\d|\$?[,;、] ?\$?(?:\w ?= ?)?-?\d"
)
_LEAD = lazy_pattern(
    r"""(?:[\s$€£¥₹"'(\[{*_=]|\b(?:about|approximately|approx\.|roughly|around|exactly|USD|EUR|Rs\.?)|约|約)*""",
    re.IGNORECASE,
)
# What follows a bold answer, as in "**320** dollars after 3 years".
_CIRCUMSTANCE = lazy_pattern(r"[^\d=;]*(?:\b(?:after|in|for|per|over|at|on|of|with|by|from|the|all) \$?\d+[^\d=;]*)*")
# A number that is denied, or working in brackets after its result.
_ASIDE = lazy_pattern(r",? \(?not \$?-?[\d.,]*\d|(?<=\w) \([\d$., ]+[-+*/×x÷][-+*/×x÷\d$., ]+\)\.?$")
# The mark of a citation, or the footnote that it leads to.
_CITATION = lazy_pattern(
    r"(?:(?<=[\w.*%)。]) ?(?:\[\^?\d\d?\])+(?!\{)|(?<=\.) ?\[\d\d?(?:[,–-] ?\d\d?)+\])(?:\(http[^()]*\))?"
    r"|【\d[\d:]*†[^】]*】|(?<=\.)[¹²³⁴-⁹]+|^\[\^?\d\d?\]:? [^\W\d].*"
)
_SUPERSCRIPT = lazy_pattern("[¹²³⁴-⁹]")
# Brackets that end a sentence, with words in them. They explain its number if they hold several, or give a reason.
_IN_BRACKETS = lazy_pattern(r" \((?=[^()]*[^\W\d]{2})([^()]*)\)(?=\.?\s*$)")
_REASON = lazy_pattern(r"(?:since|because|as|after|from|for|at|see|assuming|rounded|including|excluding)\b")
_BOLD = lazy_pattern(r"\*\*([^*\n]*\d[^*\n]*)(?<!:)\*\*(?!:)")


class Number(RuleScorer, frozen=True, kw_only=True):
    """The final answer is the expected number, exactly or within `tolerance`.

    That is the number that is boxed or announced, or else the last one. Currency, units and markup around it are
    ignored. Digits that could be read in two ways, such as `3,5`, and a part of an expression, such as the 3 of
    `5\\sqrt{3}`, are no number, and fail. The label may be a worked solution that states its answer, as in `#### 18`.
    With `decimal_mark = ","`, `3,5` is three and a half, and `1.500` fifteen hundred.
    """

    tolerance: float = 0
    decimal_mark: Literal[".", ","] = "."

    reading: ClassVar[Reading] = "answer"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.tolerance < math.inf:
            raise ValueError("the tolerance must be zero or more")
        if self.decimal_mark not in (".", ","):
            raise ValueError('the decimal_mark must be "." or ","')

    def _text(self, value: Any) -> str:
        return with_decimal_points(value) if self.decimal_mark == "," and type(value) is str else as_text(value)

    def check_label(self, label: Any) -> None:
        _expected_number(self._text(label))

    def grade(self, answer: Any, expected: Any) -> bool:
        if type(answer) is not str or self.decimal_mark == ",":
            answer, expected = self._text(answer), self._text(expected)
        elif len(answer) > _SHORT and (closing := _CLOSING.match(answer, closing_start(answer))):
            answer = closing[1]
        # Two whole numbers in their only spelling, which is most answers.
        are_whole = type(expected) is str and answer.isdecimal() and expected.isdecimal()
        if are_whole and (answer == expected or ("1" <= answer < ":" and "1" <= expected < ":" and not self.tolerance)):
            return bool(answer == expected)
        wanted, found = _expected_number(as_text(expected)).value, final_number(answer).value
        if found is None or wanted is None:
            return False
        return found == wanted or (
            self.tolerance > 0 and abs(Fraction(found - wanted)) <= Fraction(str(self.tolerance))
        )

    def evidence(self, answer: Any, expected: Any) -> str:
        number, label = final_number(self._text(answer)), self._text(expected)
        if not number.text:
            found = "no number"
        elif number.value is None:
            found = f"{quoted(number.text)}, which is not one number"
        else:
            found = excerpt(number.text)
        return f"found {found}, expected {excerpt(label if len(label) <= 20 else _expected_number(label).text)}"


def final_number(text: str) -> Numeral:
    if len(text) <= _SHORT:
        return _in_short_text(text)
    if closing := _CLOSING.match(text, closing_start(text)):
        return _in_short_text(closing[1])
    return final_answer(text, _stated_number, _last_number)


@lru_cache(1 << 14)
def _in_short_text(text: str) -> Numeral:
    return final_answer(text, _stated_number, _last_number)


def _stated_number(statement: Statement) -> Numeral | None:
    return _stated(statement.kind, statement.text)


@lru_cache(1 << 14)
def _stated(kind: str, written: str) -> Numeral | None:
    text = plain(written).strip()
    if text.startswith("- "):
        text = "-" + text[2:]
    if kind == "box":
        return sole_number(written) if any(map(str.isdecimal, text)) else _spelt_answer(text) or Numeral(written, None)
    sentence = _SENTENCE_END.split(text, maxsplit=1)[0]
    clause = _REMARK.split(sentence, maxsplit=1)[0]
    working, equals, result = clause.rpartition("=")
    clause = equals + result
    if not (found := numerals(clause)):
        return _spelt_answer(sentence) if kind in ("announcement", "opening") else None
    number = read_numeral(found[0])
    comes_first, rest = _LEAD.fullmatch(clause, 0, number.start), clause[number.end :]
    if kind != "announcement":
        is_heading = kind == "mark" and re.match(r"[.):] \S", text[number.end :])
        is_working = kind != "mark" and any(map(str.isdecimal, working))
        if not comes_first or is_heading or is_working or len(rest.split()) > 2 or (len(found) > 1 and kind != "mark"):
            return None
    if _HEDGE.match(sentence, len(working) + number.end):
        return Numeral(sentence[len(working) + number.start :].rstrip("."), None)
    if comes_first:
        return number
    # A whole sentence is announced, as in "Answer: She makes $18 a day."
    if re.match(r"not\b|(?:in)?correct\b|wrong\b|rounded\b|given\b|in\b", text, re.IGNORECASE):
        return None
    return _bold_number(written) or (number if len(numerals(sentence)) == 1 or number.value is None else None)


def _spelt_answer(sentence: str) -> Numeral | None:
    """A number in words counts only where it is the statement, perhaps with a unit or a reason."""
    clause = in_digits(_REMARK.split(sentence, maxsplit=1)[0])
    if not clause or clause.endswith(":") or not (found := numerals(clause)):
        return None
    number = read_numeral(found[0])
    if not _LEAD.fullmatch(clause, 0, number.start) or len(clause[number.end :].split()) > 2:
        return None
    is_alone = len(found) == 1 and not _HEDGE.match(in_digits(sentence) or "", number.end)
    return number if is_alone else Numeral(sentence, None)


def sole_number(written: str) -> Numeral:
    """It has no value unless the text is one number, perhaps with a unit or as in `x = 3`."""
    text = plain(written).strip()
    text = "=" + text.rpartition("=")[2] if text.count("=") == 1 or "," not in text else text
    found = numerals(text)
    if len(found) == 1 and (number := read_numeral(found[0])).value is not None:
        is_algebra = re.search(r"[\\!^_]|\b[abeijknqrtuw-z]\b", re.sub(r"\^\{?-?\d\}?", "", text[number.end :]))
        if not is_algebra and not re.search(r"[\\^_+<>|]|\b(?:[b-z]|not|than)\b", text[: number.start]):
            return number
    return Numeral(written, None)


def _bold_number(line: str) -> Numeral | None:
    bold = _BOLD.findall(line) if "**" in line else []
    found = numerals(plain(bold[0])) if len(bold) == 1 else []
    if len(found) != 1:
        return None
    # It is read where it stands, since it may be part of an expression there.
    return next((read_numeral(each) for each in numerals(plain(line)) if each[0] == found[0][0]), None)


def _last_number(text: str) -> Numeral:
    # The numbers in a closing list of sources are those of pages and years.
    if (sources := _SOURCES.search(text)) and _UP_TO_LAST_DIGIT.match(text, 0, sources.start()):
        has_later_prose = re.search(r"\n\n[^\W\d]", text[sources.end() :].lstrip())
        text = text if has_later_prose else text[: sources.start()]
    end = len(text)
    # Only the line of the last digit is read, so a long output costs no more than a short one.
    while head := _UP_TO_LAST_DIGIT.match(text, 0, end):
        start = max(text.rfind("\n", 0, head.end()) + 1, head.end() - 2 * MAX_DIGITS)
        line = text[start : head.end() + 40].partition("\n")[0]
        if number := lone_number(line, head.end() - start) or _last_in_line(line):
            return number
        end = start
    spelt = in_digits(plain(text)) if len(text) <= _SHORT_REPLY else None
    return _only_number(spelt) if spelt else _NOTHING


def _last_in_line(line: str) -> Numeral | None:
    if "[" in line or "†" in line or (not line.isascii() and _SUPERSCRIPT.search(line)):
        line = _CITATION.sub("", line)
    if " (" in line:
        line = _without_explanation(line)
    if "**" in line and not line.lstrip("#-*0123456789. ").startswith("Step"):
        sentence = _SENTENCE_END.split(line.strip())[-1]
        if _CIRCUMSTANCE.fullmatch(sentence.rpartition("**")[2]) and (number := _bold_number(sentence)):
            return number
    text = _ASIDE.sub("", plain(line))
    if not (found := numerals(text)):
        return None
    if len(found) > 1 and not re.search(r"[^\d\s,;.$-]", text):
        return Numeral(text.strip(), None)
    return read_numeral(found[-1])


def _without_explanation(line: str) -> str:
    if not (brackets := _IN_BRACKETS.search(line)):
        return line
    head, inside = line[: brackets.start()], brackets[1]
    sentence = _SENTENCE_END.split(head)[-1]
    explains = "=" not in inside and (len(numerals(plain(inside))) > 1 or _REASON.match(inside))
    return head if _bold_number(sentence) or (explains and numerals(plain(sentence))) else line


@lru_cache(1 << 14)
def _expected_number(text: str) -> Numeral:
    number = final_answer(text, _stated_number, _only_number)
    if number.value is None:
        hint = 'to compare expressions, write type = "math"' if re.search(r"[\\^π√]", number.text or text) else None
        if not hint and _only_number(with_decimal_points(text)).value is not None:
            hint = 'if the labels have decimal commas, and points between thousands, write decimal_mark = ","'
        raise Unscorable(
            f"the expected value {quoted(text)} is not one number",
            hint or 'correct the label, or name the field that holds the number, as in against = "answer"',
        )
    return number


def _only_number(text: str) -> Numeral:
    found = numerals(plain(text))
    return read_numeral(found[0]) if len(found) == 1 else _NOTHING
