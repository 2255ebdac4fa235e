"""A span as a plain record, and the reading of its attributes."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from evalstore.text import as_text
from evalstore.values import Row, too_deep


class SpanRecord(msgspec.Struct, kw_only=True):
    """Times are nanoseconds since the epoch. A span with no `end` was still open.

    `events` are its span events, each a name and attributes. `error` is its status's message, where that status is an
    error. `scope` names the instrumentation that made it.
    """

    id: str
    parent: str | None = None
    name: str = ""
    start: int = 0
    end: int | None = None
    attributes: Row = {}
    events: list[tuple[str, Mapping[str, Any]]] = []
    error: str | None = None
    scope: str = ""

    def first(self, *keys: str) -> Any:
        """The value of the first of these attributes that it has."""
        for key in keys:
            if (value := self.attributes.get(key)) is not None:
                return value
        return None

    def failure(self) -> str | None:
        if self.error is None:
            return None if self.end is not None else "it had not ended"
        raised: Mapping[str, Any] = next((about for name, about in reversed(self.events) if name == "exception"), {})
        return self.error or as_text(raised.get("exception.message") or self.first("error.type") or "it failed")


def flattened_list(attributes: Mapping[str, Any], prefix: str) -> list[Row]:
    """A list that was flattened to keys such as `prefix.0.name`. Each item has what follows its number as its keys."""
    items: dict[int, Row] = {}
    prefix += "."
    for key in attributes:
        if key.startswith(prefix):
            number, _, rest = key[len(prefix) :].partition(".")
            if number.isdecimal() and len(number) < 10:
                items.setdefault(int(number), {})[rest] = attributes[key]
    return [items[number] for number in sorted(items)]


def decoded(value: Any) -> Any:
    """An attribute holds an object or a list as JSON text. Any other value is given as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            found = msgspec.json.decode(value)
            # It is stored some levels down in its event.
            if value.count("{") + value.count("[") < 90 or not too_deep([[[[[[[[found]]]]]]]]):
                return found
    return list(value) if isinstance(value, tuple) else value


def object_in(value: Any) -> Row:
    found = decoded(value)
    return found if isinstance(found, dict) else {}


def objects_in(value: Any) -> list[Row]:
    found = decoded(value)
    return [item for item in map(decoded, found) if isinstance(item, dict)] if isinstance(found, list) else []
