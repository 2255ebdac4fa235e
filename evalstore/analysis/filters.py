"""A filter of cases, and its one text form, for a flag, a URL and the API: `failing=answer passing=retrieval`."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, Self, TypeAlias, cast

from msgspec import Struct

from evalstore.text import quoted
from evalstore_objects import InputError

# With none, the name stands alone: a state such as `failing`, or anything that has a value.
Operator: TypeAlias = Literal["", "=", "!=", "~", "<", "<=", ">", ">="]

_IN_QUOTES = r""""(?:[^"]|"")*"|'(?:[^']|'')*\'"""
_PLAIN_NAME = r"""[^\s=!~<>,"']+"""
_PLAIN_VALUE = r"""[^\s=<>,"'][^\s,]*"""
_VALUE = f"{_IN_QUOTES}|{_PLAIN_VALUE}"
_CONDITION = re.compile(
    rf"\s*(?:and\s+)?(?P<negated>not\s+)?(?P<name>{_IN_QUOTES}|{_PLAIN_NAME})"
    rf"(?:\s*(?P<operator>!=|<=|>=|==?|[~<>])\s*(?P<values>(?:{_VALUE})(?:\s*,\s*(?:{_VALUE}))*))?"
    r"(?!\s*[=!~<>,])(?:\s+|\Z)",
    re.IGNORECASE,
)


class Condition(Struct, frozen=True):
    """With several values, any of them will do."""

    name: str
    operator: Operator = ""
    values: tuple[str, ...] = ()
    is_negated: bool = False

    def __str__(self) -> str:
        is_plain = re.fullmatch(_PLAIN_NAME, self.name) and self.name.lower() not in ("and", "or", "not")
        values = ",".join(map(written_value, self.values))
        text = f"{self.name if is_plain else _quote(self.name)}{self.operator}{values}"
        return f"not {text}" if self.is_negated else text


class CaseFilter(Struct, frozen=True):
    """Conditions that must all hold of a trial. `str` gives the text that `parse` reads."""

    conditions: tuple[Condition, ...] = ()

    @classmethod
    def parse(cls, given: "Where") -> Self:
        """Several texts, as from a flag that is repeated, make one filter."""
        if isinstance(given, CaseFilter):
            return cls(given.conditions)
        texts = [given] if isinstance(given, str) else given or ()
        if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
            raise InputError(f"a filter is text, not {type(given).__name__}", 'write it like "failing topic=refunds"')
        return cls(tuple(condition for text in texts for condition in _conditions(text.strip())))

    def __str__(self) -> str:
        return " ".join(map(str, self.conditions))

    def __bool__(self) -> bool:
        return bool(self.conditions)

    def __and__(self, other: "CaseFilter") -> "CaseFilter":
        return CaseFilter(tuple(dict.fromkeys(self.conditions + other.conditions)))

    @property
    def compares(self) -> bool:
        """Whether it needs a baseline."""
        names = (condition.name.lower() for condition in self.conditions)
        return any(name in ("worse", "better") or name.startswith("baseline.") for name in names)


Where: TypeAlias = CaseFilter | str | Sequence[str] | None


def _conditions(text: str) -> Iterable[Condition]:
    place = 0
    while place < len(text):
        found = _CONDITION.match(text, place)
        if not found or found["name"].lower() in ("and", "or", "not"):
            raise InputError(
                f"the filter cannot be read from {quoted(text[place:])}",
                'write conditions that must all hold, like: failing topic=refunds,billing tag="wrong unit" latency>2',
            )
        operator = cast(Operator, (found["operator"] or "").replace("==", "="))
        values = tuple(map(_unquote, re.findall(_VALUE, found["values"] or "")))
        yield Condition(_unquote(found["name"]), operator, values, bool(found["negated"]))
        place = found.end()


def written_value(value: str) -> str:
    """In quotes, if a filter needs them."""
    return value if re.fullmatch(_PLAIN_VALUE, value) else _quote(value)


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _unquote(text: str) -> str:
    mark = text[0]
    return text[1:-1].replace(mark * 2, mark) if mark in "\"'" else text
