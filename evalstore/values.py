"""What may be stored: JSON values, within limits that are far above real use."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeAlias

import msgspec

from evalstore_objects import canonical

Row: TypeAlias = dict[str, Any]

MAX_VALUE_BYTES = 64 << 20
MAX_DEPTH = 100
TOO_DEEP = f"a value is nested more than {MAX_DEPTH} levels deep"
_FENCE = re.compile(r"(`{3,}|~{3,})[ \t]*(json[c5]?|[A-Za-z][\w+#-]*(?=[ \t]*\r?\n))?", re.IGNORECASE)
# A string of JSON may hold a fence.
_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_CONTAINERS = frozenset((dict, list))


def too_deep(values: list[Any]) -> bool:
    for _ in range(MAX_DEPTH):
        if _CONTAINERS.isdisjoint(map(type, values)):
            return False
        containers = (
            value.values() if type(value) is dict else value for value in values if type(value) in _CONTAINERS
        )
        values = [inner for container in containers for inner in container]
    return not _CONTAINERS.isdisjoint(map(type, values))


def to_json(value: Any, *, keep_order: bool = False) -> Any:
    """A Python object as the JSON value that it will read back as. Raises TypeError or ValueError."""
    if type(value) is str:
        return value
    try:
        plain = msgspec.to_builtins(
            value, str_keys=True, enc_hook=_unwrap, order=None if keep_order else "deterministic"
        )
        encoded = canonical.encode_in_order(plain) if keep_order else canonical.encode(plain)
        plain = canonical.decode(encoded)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    # Counting brackets is far quicker than walking the value.
    if encoded.count(b"[") + encoded.count(b"{") > MAX_DEPTH and too_deep([plain]):
        raise ValueError(TOO_DEEP)
    return plain


def _unwrap(value: Any) -> Any:
    if hasattr(value, "model_dump"):  # pydantic
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # numpy
        return value.tolist()
    if isinstance(value, datetime):  # pandas, where a missing time is not equal to itself
        return value.isoformat() if value == value else None
    if isinstance(value, str):
        return "".join(value)
    raise TypeError(f"a {type(value).__name__} is not text or JSON")


def without_none(row: Row) -> Row:
    return {key: value for key, value in row.items() if value is not None}


def json_or_text(text: Any) -> Any:
    """The value of JSON text. Anything else is given back as it is."""
    try:
        value = canonical.decode(text.encode())
    except (ValueError, AttributeError, RecursionError):
        return text
    return text if too_deep([value]) else value


def pick(value: Any, path: str) -> Any:
    """The part at a path such as `choices.0.text` or `$.choices[0].text`. Raises LookupError."""
    for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
        if isinstance(value, list) and step.removeprefix("-").isdecimal():
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value[step]
        else:
            raise LookupError(step)
    return value


def json_in(value: Any) -> Any:
    """A structured value as it is; for text, the strict JSON that it is, or that a code fence in it holds.

    That is the last fence that is marked as JSON; without one, the last unmarked one that is valid.

    Raises ValueError.
    """
    if not isinstance(value, str):
        return value
    try:
        return _strict_json(value)
    except ValueError:
        fenced = list(_fenced(value))
        marked = [code for language, code in fenced if language.startswith("json")]
        candidates = marked[-1:] or [code for language, code in fenced if not language]
        if not candidates:
            raise
    for code in reversed(candidates):
        with suppress(ValueError):
            return _strict_json(code)
    return _strict_json(candidates[-1])


def _fenced(text: str) -> Iterator[tuple[str, str]]:
    """The language and the code of each code fence."""
    at = 0
    while opening := _FENCE.search(text, at):
        marks = re.compile(f"{_JSON_STRING}|({opening[1]})").finditer(text, opening.end())
        if not (closing := next((mark for mark in marks if mark[1]), None)):
            return
        yield (opening[2] or "").lower(), text[opening.end() : closing.start()]
        at = closing.end()


def _strict_json(text: str) -> Any:
    try:
        value = msgspec.json.decode(text.encode(errors="replace"))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error).removeprefix("JSON is malformed: ")) from None
    if too_deep([value]):
        raise ValueError(TOO_DEEP)
    return value
