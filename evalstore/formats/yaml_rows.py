"""YAML, with only JSON's types: `no`, `007`, `1.10` and dates stay text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from evalstore.formats.limits import read_whole
from evalstore.text import quoted
from evalstore.values import MAX_DEPTH, TOO_DEEP
from evalstore_objects import InputError

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_INTEGER = re.compile(r"0|-?[1-9]\d{0,400}")
_FLOAT = re.compile(r"-?(?:0|[1-9]\d*)\.\d+(e[-+]\d+)?")
_MAX_COPIED = 64 << 20


def read_yaml(path: Path, name: str) -> Any:
    """The file's document, or a list of them if it has several."""
    events = yaml.parse(read_whole(path, name), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        builder = _YamlBuilder(events, name)
        documents = [builder.value(next(events), 0) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise InputError(
            f"{name}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {problem}",
            "check its indentation, and put a text with : or # in quotes",
        ) from None
    documents = [document for document in documents if document is not None]
    return documents[0] if len(documents) == 1 else documents


class _YamlBuilder:
    """Builds values from the parser's events, with a limit on depth and on what aliases unpack to."""

    def __init__(self, events: Iterator[Any], name: str) -> None:
        self._events, self._name = events, name
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = self._copied = 0

    def value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH + 3:
            raise self._error(event, TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        start = self._size
        self._size += 16 + len(getattr(event, "value", ""))
        found: Any
        if isinstance(event, yaml.ScalarEvent):
            found = _plain(event.value) if not event.style and event.tag is None else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            found = [self.value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            found = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = found, self._size - start
        return found

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(
                event, f"there is no anchor {quoted(event.anchor)}; put a text that starts with * in quotes"
            )
        found, size = self._anchors[event.anchor]
        self._size += size
        self._copied += size
        if self._copied > _MAX_COPIED:
            raise self._error(event, "its aliases unpack to more than 64 MiB")
        return found

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key in self._until(yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(key, "a key must be text; put a value that starts with {{ in quotes")
            if key.value in own:
                raise self._error(key, f"the key {quoted(key.value)} is used twice; is a dash missing before it?")
            own[key.value] = self.value(next(self._events), depth + 1)
        merged = own.pop("<<", [])
        bases = [base for base in (merged if isinstance(merged, list) else [merged]) if isinstance(base, dict)]
        return {key: value for base in reversed(bases) for key, value in base.items()} | own

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _error(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self._name}, line {event.start_mark.line + 1}: {problem}", "correct that line")


def _plain(text: str) -> Any:
    """An unquoted scalar's value. It is a number only if the number would be written in the same way."""
    if _INTEGER.fullmatch(text):
        return int(text)
    if (found := _FLOAT.fullmatch(text)) and (found[1] or repr(float(text)) == text):
        return float(text)
    return _WORDS.get(text, text)
