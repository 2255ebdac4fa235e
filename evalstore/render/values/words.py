"""A value on one line, for a list of cases or a search."""

from collections.abc import Sequence
from typing import Any

from evalstore.analysis.text_diff import excerpt_of_words
from evalstore.render.document import one_line
from evalstore.render.values.layout import parts_of
from evalstore.render.values.parts import Part

_WIDTH = 160


def words_of(value: Any) -> str:
    """All that a value says, without JSON's marks and escapes."""
    if isinstance(value, str) and not value.lstrip().startswith(("{", "[{", '["', "[\n", "data:")):
        return value
    return words_in(parts_of(value))


def words_in(parts: Sequence[Part]) -> str:
    return " · ".join(filter(None, map(_words_of_part, parts)))


def _words_of_part(part: Part) -> str:
    if part.kind == "aside":
        return ""
    if part.kind in ("image", "file"):
        return f"[{part.text or part.kind}]"
    if not part.inner and part.text:
        return part.text
    heading, inner = f"{part.title} {part.label}".strip(), words_in(part.inner)
    return f"{heading}: {inner}" if heading and inner else heading or inner


def preview(value: Any) -> str:
    """A long chat is known by its last turns, and a question by its text rather than by its options."""
    text = one_line(words_of(value))
    if len(text) > _WIDTH and isinstance(value, list | dict):
        parts = parts_of(value)
        parts = list(parts[0].inner) if len(parts) == 1 else parts
        if len(parts) > 1 and parts[-1].kind == "turn":
            return "… " + excerpt_of_words(one_line(words_in(parts[-1:])), _WIDTH)
        if isinstance(value, dict) and len(value) > 1:
            text = one_line(words_in(sorted(parts, key=_is_list)))
    return excerpt_of_words(text, _WIDTH)


def _is_list(part: Part) -> bool:
    return any(inner.kind == "item" for inner in part.inner)
