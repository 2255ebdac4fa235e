"""Lays out any JSON value as parts."""

import json
import re
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec.structs import replace

from evalstore.render.values.media import attached, embedded
from evalstore.render.values.parts import Part
from evalstore.render.values.shapes import Shape, shape_of
from evalstore.values import Row, too_deep

# Past these, what is left of a value stays JSON, which is quick to write and to compare.
_MOST_VALUES = 3000
_DEEPEST = 12
_LONGEST_JSON_TEXT = 2_000_000

_USUAL = (("status", "completed"), ("status", "success"), ("additional_kwargs", {"refusal": None}))
_FENCE = re.compile(r" {0,8}(`{3,}|~{3,})[ \t]*([\w+#.-]{0,30})\s*")
_SCALAR = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?|true|false|null|\[\]|\{\}")
_CODE_KEYS = frozenset(("code", "source", "script", "sql", "command", "cmd", "patch", "diff", "stdout", "stderr"))
_CODE_LINE = re.compile(r"^(?:(?:  |\t)[ \t]*+[^\s*•\d-]|(?:def|class|import|function|SELECT) )", re.MULTILINE)


def parts_of(value: Any) -> list[Part]:
    return ValueLayout().parts(value)


def json_text(value: Any) -> str:
    """A text as it is, and any other value as indented JSON."""
    if isinstance(value, str):
        return value
    try:
        return msgspec.json.format(msgspec.json.encode(value)).decode()
    except UnicodeEncodeError:  # Half of a surrogate pair.
        return json.dumps(value, indent=2, ensure_ascii=False, default=lambda raw: json.loads(bytes(raw)))


class ValueLayout:
    """It counts the values that it has laid out, so one is used for all of a transcript."""

    def __init__(self) -> None:
        self._left = _MOST_VALUES

    def parts(self, value: Any, depth: int = 0, *, is_listed: bool = False) -> list[Part]:
        self._left -= 1
        if isinstance(value, Part):
            return [value]
        if isinstance(value, str):
            return self._text(value, depth)
        if not (value and isinstance(value, dict | list)) or depth > _DEEPEST or self._left < 0:
            return [Part("code", text=json_text(value))]
        if isinstance(value, list):
            return self._items(value, depth)
        if file := attached(value):
            return [file]
        if shape := shape_of(value, is_listed=is_listed):
            return self.shaped(shape, depth)
        return self.fields(value, depth)

    def shaped(self, shape: Shape, depth: int = 0) -> list[Part]:
        inner = [part for each in shape.content for part in self.parts(each, depth + 1)]
        inner += self.leftovers(shape.rest, shape.asides, depth)
        if shape.kind is None:
            return inner
        return [Part(shape.kind, shape.label, inner, notes=shape.notes, has_failed=shape.has_failed)]

    def leftovers(self, rest: Row, asides: Collection[str], depth: int = 0) -> list[Part]:
        """The keys that a shape or an event has besides its own."""
        filled = {key: value for key, value in rest.items() if value not in (None, [], {}, "")}
        kept = {key: value for key, value in filled.items() if key in asides or (asides and (key, value) in _USUAL)}
        parts = self.fields({key: value for key, value in filled.items() if key not in kept}, depth)
        if kept:
            parts.append(Part("aside", ", ".join(kept), [Part("code", text=json_text(kept))]))
        return parts

    def fields(self, value: Row, depth: int = 0) -> list[Part]:
        parts: list[Part] = []
        for at, (key, inner) in enumerate(value.items()):
            if self._left < 0 and at:
                return [*parts, Part("code", text=json_text(dict(list(value.items())[at:])))]
            parts.append(Part("field", key, self._member(inner, depth, key)))
        return parts

    def _items(self, values: list[Any], depth: int) -> list[Part]:
        if not any(isinstance(each, str | dict | list) for each in values):
            return [Part("code", text=msgspec.json.format(msgspec.json.encode(values), indent=0).decode())]
        members = []
        for at, each in enumerate(values):
            if self._left < 0:
                members.append([Part("code", text=json_text(values[at:]))])
                break
            members.append(self._member(each, depth))
        # Messages and blocks say themselves where each one ends.
        if any(isinstance(each, dict) and shape_of(each, is_listed=True) for each in values[: len(members)]):
            return [part for member in members for part in _unless_fields(member)]
        return [Part("item", inner=member) for member in members]

    def _member(self, value: Any, depth: int, key: str | None = None) -> list[Part]:
        if isinstance(value, str) and _SCALAR.fullmatch(value):
            # Or else the text "3" would read like the number.
            return [Part("code", text=f'"{value}"')]
        parts = self.parts(value, depth + 1, is_listed=key is None)
        if isinstance(value, str) and key in _CODE_KEYS and len(parts) == 1 and parts[0].kind == "text":
            return [replace(parts[0], kind="code")]
        return parts

    def _text(self, text: str, depth: int) -> list[Part]:
        if file := embedded(text):
            return [file]
        if depth <= _DEEPEST and (held := _json_within(text)) is not None:
            return self.parts(held, depth + 1)
        if self._left > 0 and ("```" in text or "~~~" in text):
            parts = _fenced(text, self._left)
            self._left -= len(parts)
            return parts
        return [Part("code" if "\n" in text and _CODE_LINE.search(text, 0, 5000) else "text", text=text)]


def _unless_fields(member: list[Part]) -> list[Part]:
    return [Part("item", inner=member)] if member[0].kind in ("field", "item") else member


def _json_within(text: str) -> Any:
    """The object that a text is, or its list of texts or objects. Numbers keep their spelling."""
    if len(text) > _LONGEST_JSON_TEXT or not text.lstrip().startswith(("{", "[")):
        return None
    try:
        value = json.loads(
            text, object_pairs_hook=_distinct, parse_float=msgspec.Raw, parse_int=msgspec.Raw, parse_constant=int
        )
    except (ValueError, RecursionError):
        return None
    return value if any(isinstance(each, str | dict) for each in value) and not too_deep([value]) else None


def _distinct(pairs: list[tuple[str, Any]]) -> Row:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found


def _fenced(text: str, most: int) -> list[Part]:
    """Prose and code in turn. A fence that is never closed holds the rest, as an answer that was cut off does."""
    parts: list[Part] = []
    lines: list[str] = []
    opening: re.Match[str] | None = None

    def end_part() -> None:
        if opening:
            parts.append(Part("code", opening[2] or "code", text="\n".join(lines)))
        elif prose := "\n".join(lines).strip("\r\n"):
            parts.append(Part("text", text=prose))
        lines.clear()

    for line in text.split("\n"):
        fence = _FENCE.fullmatch(line) if len(parts) < most else None
        if fence and (not opening or (fence[1].startswith(opening[1]) and not fence[2])):
            end_part()
            opening = None if opening else fence
        else:
            lines.append(line)
    end_part()
    return parts
