"""The values that a name in a filter stands for, as arrays over a run's trials."""

import math
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.analysis.filters import Condition, written_value
from evalstore.cases.conditions import comparable
from evalstore.stats.arrays import Flags
from evalstore.text import quoted, suggestion, without_point_zero
from evalstore_objects import InputError

_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_PLAIN_MARKS = dict.fromkeys("‘’‚‛′ʼ", "'") | dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‐‑–—−", "-")
_MOST_TO_SUGGEST_FROM = 2000
_LONGEST_TO_SUGGEST = 80


class FilterColumn:
    """Each distinct value is tested once. A trial may have several values, as with tags, or none."""

    def __init__(self, values: Iterable[tuple[int, Any]], size: int, repeats: int = 1) -> None:
        """`values` are by the place of a trial, or with `repeats`, of a case. Trials that are hidden have none."""
        self._size, self._repeats = size, repeats
        self._codes_by_text: dict[str, int] = {}
        self._has_texts = False
        known: dict[str | int, int] = {}
        places, codes = [], []
        for place, value in values:
            for item in value if type(value) is list else (value,):
                if item is None or item == "":
                    continue
                if type(item) not in (str, int) or (code := known.get(item)) is None:
                    self._has_texts |= type(item) is str
                    code = self._codes_by_text.setdefault(comparable(_plain(item)), len(self._codes_by_text))
                    if type(item) is int or (type(item) is str and len(item) <= _LONGEST_TO_SUGGEST):
                        known[item] = code
                places.append(place)
                codes.append(code)
        self._places, self._codes = np.array(places, np.intp), np.array(codes, np.intp)

    def __bool__(self) -> bool:
        return bool(self._codes_by_text)

    @cached_property
    def _numbers(self) -> NDArray[np.float64]:
        return np.array(list(map(_number, self._codes_by_text)), np.float64)

    @cached_property
    def _present(self) -> Flags:
        return self._having(np.ones(len(self._codes_by_text), np.bool_))

    def _having(self, wanted: Flags) -> Flags:
        flags = np.zeros(self._size, np.bool_)
        flags[self._places[wanted[self._codes]]] = True
        return flags if self._repeats == 1 else np.repeat(flags, self._repeats)

    def matching(self, condition: Condition) -> Flags:
        """Raises InputError for a value that no trial has, which is more often a slip than a finding."""
        if not condition.operator:
            return self._present & ~self._having(self._equal("false"))
        if condition.operator in _ORDERINGS:
            return self._having(_ORDERINGS[condition.operator](self._numbers, self._limit(condition)))
        if condition.operator == "~":
            return containing(condition, self._with_part)
        found = np.any([self._with(value, condition) for value in condition.values], axis=0)
        return np.asarray(~found if condition.operator == "!=" else found)

    def _with_part(self, part: str) -> Flags:
        return self._having(np.array([part in _as_typed(each) for each in self._codes_by_text], np.bool_))

    def _with(self, value: str, condition: Condition) -> Flags:
        text, texts = comparable(value), self._codes_by_text
        wanted = self._equal(text)
        # A flag that is off is not stored.
        if text == "false" and texts and texts.keys() <= {"true", "false"}:
            return self._having(wanted) | ~self._present
        if not wanted.any():
            raise InputError(f"no case has {condition.name} = {quoted(value)}", self._hint(text, condition.name))
        return self._having(wanted)

    def _equal(self, text: str) -> Flags:
        wanted = np.zeros(len(self._codes_by_text), np.bool_)
        whole = without_point_zero(text)
        spellings = [each for each in (whole, f"{whole}.0") if without_point_zero(each) == whole]
        if codes := [self._codes_by_text[each] for each in spellings if each in self._codes_by_text]:
            wanted[codes] = True
        # 2.50 is the number 2.5, but the text 1.10 is not the text 1.1.
        elif not self._has_texts and "." in text and math.isfinite(number := _number(text)):
            return np.asarray(self._numbers == number)
        return wanted

    def _limit(self, condition: Condition) -> float:
        if len(condition.values) != 1 or math.isnan(limit := _number(condition.values[0])):
            raise InputError(f"{condition}: {condition.operator} needs one number", "compare texts with = or ~")
        if np.isnan(self._numbers).all():
            raise InputError(f"no case has a number as its {condition.name}", "compare texts with = or ~")
        return limit

    def _hint(self, text: str, name: str) -> str:
        known = [each for each in self._codes_by_text if len(each) <= _LONGEST_TO_SUGGEST][:_MOST_TO_SUGGEST_FROM]
        if self and not known:
            return f"look for a part of it with {name}~TEXT"
        return suggestion(text, map(written_value, sorted(known)), f"values of {name}")


def containing(condition: Condition, find: Callable[[str], Flags]) -> Flags:
    """The trials that a `~` selects. `find` gives those whose `searchable` text has a given part."""
    found = [find(searchable(value)) for value in condition.values]
    for value, flags in zip(condition.values, found, strict=True):
        if not flags.any():
            raise InputError(f"no case has {quoted(value)} in its {condition.name}", "try a shorter text")
    return np.asarray(np.any(found, axis=0))


def searchable(value: Any) -> str:
    """The text in which `~` and the viewer's search look. No match runs from one item of a list into the next."""
    items = value if type(value) is list else (value,)
    return "\0".join([_as_typed(comparable(_plain(item))) for item in items if item is not None])


def _as_typed(text: str) -> str:
    """A comparable text without the differences that a keyboard makes."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text)
    for mark, plain in _PLAIN_MARKS.items():
        text = text.replace(mark, plain)
    return text.casefold()


def _plain(value: Any) -> Any:
    return int(value) if type(value) is float and value.is_integer() else value


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
