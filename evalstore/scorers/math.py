import json
import re
from fractions import Fraction
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, ClassVar

from evalstore.cases.dataset import Dataset
from evalstore.extras import needing_extra
from evalstore.process.workers import Worker, WorkerNotReady
from evalstore.scorers.checks import Unscorable
from evalstore.scorers.final_answer import Statement, final_answer
from evalstore.scorers.number import final_number, sole_number
from evalstore.scorers.number_words import in_digits
from evalstore.scorers.protocol import Reading
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, excerpt, lazy_pattern, quoted
from evalstore_objects import InputError

# What decides whether two expressions are equal.
_LIBRARIES = ("math-verify", "latex2sympy2_extended", "sympy")
_MAX_LENGTH = 2000
_FORMULA = lazy_pattern(
    r"\$\$(.{1,2000}?)\$\$|\\\[(.{1,2000}?)\\\]|\\\((.{1,2000}?)\\\)"
    # Two prices on a line are no formula.
    r"|(?<!\\)\$(?!\d[\d,.]* [A-Za-z]{3})((?:\\.|[^$\\\n]){1,2000}?)\$(?!\d)",
    re.DOTALL,
)
_BETWEEN_FORMULAS = lazy_pattern(r"(?<!\\)\$,? ?(?:,|and|or) \$|\\\),? ?(?:,|and|or) \\\(")
_NOT_PROSE = lazy_pattern(r"\\(?:text\w*|mathrm|mbox|begin|end|operatorname)\s*\{[^{}]*\}|\\[A-Za-z]+")
_WORD = lazy_pattern(
    r"\b(?!(?:sqrt|sin|cos|tan|log|exp|abs|inf|and|xyz|abc)\b)(?:[A-Za-z]{3,}|is|it|so|no)\b"
    r"|[\u0400-\u1dff\u3040-\ud7af]"
)
_WORD_ANSWER = lazy_pattern(r"(?:\\text\w*\{ ?)?((?=[A-Za-z]*[aeiou])(?!abcd?$)[A-Za-z]{3,}) ?\}?")
_CLAUSE_END = lazy_pattern(r"\.(?:\s|$)|。|,? (?:because|since|which|as|when|where)\b")
_INTRODUCTION = lazy_pattern(r".*(?:\b(?:is|are|get|equals)\b:?|[:：](?<!\d.)|[是为])", re.DOTALL)
_PLAIN_SIGNS = str.maketrans(
    {"π": r"\pi ", "∞": r"\infty ", "−": "-", "×": r"\times ", "·": r"\cdot ", "±": r"\pm ", "≤": r"\le ", "≥": r"\ge "}
    | {"∪": r"\cup ", "²": "^2", "³": "^3", "°": r"^\circ", "½": r"\frac{1}{2}"}
)
_ROOT = lazy_pattern(r"(?:√|(?<![\\A-Za-z])sqrt)\s*(?:\(([^()]*)\)|(\d+|[a-z]))")

# Letters that touch a number are its factors, as in 2m or 2xy, unless the library knows them as a longer unit.
_FACTORS = lazy_pattern(r"[\d}][A-Za-z]{1,2}(?![A-Za-z])(?![-+]?\d)|\d (?:[x-z]{2,3}|ab|mn|pq)\b")
_LAST_VARIABLE = lazy_pattern(r"(?<![A-Za-z\\])(?<!\d )([A-Za-z])(?=(?:\^\{?\d\}?)?$)")

_WORKER = Worker(Path(__file__).with_name("math_worker.py"))


class Math(RuleScorer, frozen=True, kw_only=True):
    """The final answer is an expression that equals the expected one, as the library math-verify decides.

    The label may be a worked solution that boxes its answer. A comparison that takes more than `timeout` seconds is a
    scorer error.
    """

    timeout: float = 5

    reading: ClassVar[Reading] = "answer"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.timeout <= 3600:
            raise ValueError("the timeout must be more than 0, and at most 3600")

    def definition(self) -> dict[str, Any]:
        return super().definition() | {"library": _installed_libraries()}

    def validate(self, name: str, dataset: Dataset) -> None:
        super().validate(name, dataset)
        if _installed_libraries() is None:
            with needing_extra(f"the scorer {name}"):
                raise ModuleNotFoundError(name="math_verify")

    def check_label(self, label: Any) -> None:
        _expected_expression(as_text(label))

    def grade(self, answer: Any, label: Any) -> bool:
        wanted, found = _expected_expression(as_text(label)), final_expression(as_text(answer))
        if not found or len(found) > _MAX_LENGTH:
            return False
        if (is_equal := _plainly_equal(wanted, found)) is not None:
            return is_equal
        are_equal = _are_equal(wanted, found, self.timeout)
        if are_equal is None:
            raise Unscorable(f"{quoted(found)} could not be compared with {quoted(wanted)} in {self.timeout:g} seconds")
        return are_equal

    def evidence(self, answer: Any, label: Any) -> str:
        found = excerpt(final_expression(as_text(answer))) or "no expression"
        return f"found {found}, expected {excerpt(_expected_expression(as_text(label)))}"


def _plainly_equal(wanted: str, found: str) -> bool | None:
    """None where it takes the library. That reads a word as a product of letters, and rounds to six places."""
    if found == wanted:
        return True
    if word := _WORD_ANSWER.fullmatch(wanted):
        other = _WORD_ANSWER.fullmatch(found)
        return other[1].casefold() == word[1].casefold() if other else found == in_digits(word[1])
    if _FACTORS.search(wanted) or _FACTORS.search(found):
        return None
    first, second = sole_number(wanted).value, sole_number(found).value
    if first is None or second is None:
        return None
    if first == second:
        return True
    return None if "%" in wanted + found or abs(Fraction(first - second)) * 1000 < abs(Fraction(first)) else False


@cache
def _installed_libraries() -> str | None:
    from importlib import metadata  # Slow to import.

    try:
        return ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    except metadata.PackageNotFoundError:
        return None


@lru_cache(1 << 14)
def _are_equal(wanted: str, found: str, timeout: float) -> bool | None:
    """None if it was not decided in time."""
    try:
        reply = _WORKER.ask(json.dumps([_as_latex(wanted), _as_latex(found), timeout]))
    except WorkerNotReady as error:
        raise InputError(f"math-verify could not be loaded: {error}", "pip install 'evalstore[math]'") from None
    return None if reply is None else reply == "True"


def _as_latex(expression: str) -> str:
    expression = _ROOT.sub(r"\\sqrt{\1\2}", expression.translate(_PLAIN_SIGNS)).replace("**", "^")
    # The library would drop a last m, s or h as a unit.
    expression = _LAST_VARIABLE.sub(r"{\1}", expression)
    return re.sub(r"(?<![\\A-Za-z])(pi|sin|cos|tan|log|ln)\b", r"\\\1", expression)


def final_expression(text: str) -> str:
    """Empty where the text has none."""
    return final_answer(text, _stated, _last)


def _stated(statement: Statement) -> str | None:
    if statement.kind == "box":
        return statement.text
    text = _BETWEEN_FORMULAS.sub(", ", statement.text.strip("* "))
    if formula := _FORMULA.match(text):
        is_alone = not text[formula.end() :].strip("*. ")
        return _inside(formula) if is_alone or statement.kind == "announcement" else None
    clause = _trimmed(_CLAUSE_END.split(text, maxsplit=1)[0])
    if clause and not _is_prose(clause):
        return clause
    if statement.kind != "announcement":
        return None
    if len(formulas := list(_FORMULA.finditer(clause))) == 1:
        return _inside(formulas[0])
    return final_number(f"The answer is {clause}").text or None


def _last(text: str) -> str:
    text = _BETWEEN_FORMULAS.sub(", ", text.strip())
    formulas = list(_FORMULA.finditer(text))
    if formulas and not re.search(r"\d", text[formulas[-1].end() :]):
        return _result(_inside(formulas[-1]))
    line = _trimmed(text.rpartition("\n")[2])
    if _is_prose(text) or "\n\n" in text:
        ending = _trimmed(_INTRODUCTION.sub("", line, 1))
        return _result(ending) if ending and not _is_prose(ending) else final_number(text).text or _lone_word(text)
    return _result(_trimmed(text) if "\\begin" in text else line)


def _trimmed(text: str) -> str:
    """A point at the start is a decimal point."""
    return text.lstrip("* ").rstrip("*. ")


def _result(working: str) -> str:
    """Of `6 × 3 = 18` it is 18, but an equation such as `y = 2x + 1` is whole."""
    left, _, right = working.rpartition("=")
    return (
        right.strip()
        if left and "," not in left and not re.search(r"[a-zA-Z<>]", _NOT_PROSE.sub("", left))
        else working
    )


def _lone_word(text: str) -> str:
    """A few problems have a word for an answer, such as "even"."""
    return word if (word := text.strip("*. ")).isalpha() and len(word) <= 20 else ""


def _inside(formula: re.Match[str]) -> str:
    return next(filter(None, formula.groups())).strip().removesuffix(".")


def _is_prose(text: str) -> bool:
    return bool(_WORD.search(_NOT_PROSE.sub(" ", text)))


@lru_cache(1 << 14)
def _expected_expression(text: str) -> str:
    if expression := final_answer(text, _stated, _whole_label):
        return expression
    hint = 'put its answer in \\boxed{}, or name the field that holds the answer, as in against = "answer"'
    raise Unscorable(f"the expected value {quoted(text)} is not an expression, and boxes none", hint)


def _whole_label(text: str) -> str:
    text = _BETWEEN_FORMULAS.sub(", ", text.strip())
    if (formula := _FORMULA.match(text)) and formula.end() >= len(text.rstrip(".")):
        return _inside(formula)
    # A label such as "5 cm" or "18 dollars" has a unit.
    return text if len(text) <= _MAX_LENGTH and not _is_prose(re.sub(r"(?<=\d) \w+$", "", text)) else _lone_word(text)
