"""Nested paths into a row, such as `metadata.plan`, `messages[-1].content` and `messages[:-1]`."""

import ast
import re
import warnings
from collections.abc import Container
from functools import lru_cache
from typing import Any

from evalstore.formats.source import fold
from evalstore.text import lazy_pattern
from evalstore.values import json_in, to_json
from evalstore_objects import Columns

_SLICE = re.compile(r"(-?\d{1,9})?:(-?\d{1,9})?")
_INDEX = re.compile(r"-?\d{1,9}")
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_PRINTED_LIST = lazy_pattern(rf"\[\s*(?:(?:{_QUOTED})[,\s]*)+\]")


def column_of(path: str, columns: Container[str]) -> str | None:
    """The one of the folded `columns` that a path starts in. A name with a dot of its own comes before any path."""
    path = fold(path)
    ends = [len(path), *(found.start() for found in reversed(list(re.finditer(r"[.\[]", path))))]
    return next((path[:end] for end in ends if path[:end] in columns), None)


def values_at(cases: Columns, path: str) -> list[Any]:
    """Each case's value at a field or a path, with null where it has none."""
    column = column_of(path, cases)
    if column is None:
        return [None] * len(cases["id"])
    return parts_at(cases[column], fold(path)[len(column) :])


def parts_at(values: list[Any], path: str) -> list[Any]:
    """The part of each value at the folded path, or null. A text that is JSON, as in a table's cell, is looked into."""
    steps = _steps(path)
    return [_follow(value, steps) for value in values] if steps else values


@lru_cache(256)
def _steps(path: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^.\[\]]+", path))


def _follow(value: Any, steps: tuple[str, ...]) -> Any:
    for step in steps:
        value = structured(value)
        if isinstance(value, dict):
            value = value[step] if step in value else next((value[key] for key in value if fold(key) == step), None)
        elif isinstance(value, list) and (ends := _SLICE.fullmatch(step)):
            value = value[slice(*(int(end) if end else None for end in ends.groups()))]
        elif isinstance(value, list) and _INDEX.fullmatch(step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def structured(value: Any) -> Any:
    """The object or list that a text spells in JSON. Any other value is left as it is."""
    if type(value) is not str or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        return json_in(value)
    except ValueError:
        return value


def list_in_cell(value: Any) -> Any:
    """As `structured`, but also a list as pandas and numpy print one."""
    value = structured(value)
    if type(value) is not str or not value.startswith("["):
        return value
    # numpy leaves out the commas, and Python would join its texts into one.
    source = f"[{','.join(re.findall(_QUOTED, value))}]" if _PRINTED_LIST.fullmatch(value) else value
    try:
        with warnings.catch_warnings(action="ignore"):
            return to_json(ast.literal_eval(source))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value
