"""Writes parts as plain text. What is inside a part is indented, so no line of a text can pass for a speaker."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalstore.analysis.text_diff import differing_excerpts
from evalstore.render.values.differences import Sides, differ
from evalstore.render.values.layout import parts_of
from evalstore.render.values.parts import Part, walk
from evalstore.text import as_text

_WIDTH = 100


def value_text(value: Any) -> str:
    """A text stays as it is, and so does short JSON that holds no message, call, document or file."""
    text = as_text(value)
    if isinstance(value, str) and not text.startswith("data:"):
        return text
    parts = parts_of(value)
    is_plain = all(part.kind in ("field", "item", "text", "code") for part in walk(parts))
    return text if is_plain and len(text) <= _WIDTH and "\\n" not in text else plain_text(parts)


def plain_text(parts: Sequence[Part], *, has_notes: bool = True) -> str:
    """Without notes, it is the same for trials that differ only in their ids, times and costs."""
    return "\n".join(_lines(parts, has_notes))


def _lines(parts: Sequence[Part], has_notes: bool) -> Iterator[str]:
    for part in parts:
        if part.kind in ("image", "file"):
            yield f"[{part.kind}: {part.text}]"
        elif part.kind == "code" and part.label:
            yield from (f"```{part.label}", *part.text.split("\n"), "```")
        elif part.kind in ("text", "code", "patch", "remark"):
            yield from (part.text or "(empty)").split("\n")
        elif part.kind != "aside":
            yield from _group(part, has_notes)
        elif has_notes and part.notes:
            yield f"({', '.join(part.notes)})"


def _group(part: Part, has_notes: bool) -> Iterator[str]:
    lines = list(_lines(part.inner, has_notes))
    notes = ["failed"] if part.has_failed else []
    notes += part.notes if has_notes else ()
    head = _name(part) + (f" ({', '.join(notes)})" if notes else "")
    if part.kind == "item":
        yield from (f"{'  ' if at else '- '}{line}" for at, line in enumerate(lines))
    elif len(lines) == 1 and part.kind != "step":
        yield f"{head}: {lines[0]}"
    else:
        yield head if part.kind == "step" else f"{head}:"
        yield from (f"  {line}" for line in lines)


def _name(part: Part) -> str:
    return " ".join(f"{part.title} {part.label}".split())


def parting_text(sides: Sides) -> str:
    """Where two compared transcripts first differ, and what each has there."""
    if not differ(sides):
        return "nowhere: the transcripts take the same steps"
    (*steps, old), (*_, new) = map(_way_to_parting, sides)
    texts = differing_excerpts(plain_text([old], has_notes=False), plain_text([new], has_notes=False), _WIDTH)
    place = [f"in {' > '.join(map(_name, steps))}"] if steps else []
    return "\n".join([*place, f"- {texts[0]}", f"+ {texts[1]}"])


def _way_to_parting(parts: Sequence[Part]) -> list[Part]:
    for part in parts:
        if part.is_parting:
            return [part]
        if way := _way_to_parting(part.inner):
            return [part, *way]
    return []
