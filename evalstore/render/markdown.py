"""Markdown in which the user's text is nothing but text."""

import re
from collections.abc import Iterable, Sequence

from evalstore.text import printable

# A bracket makes a link only with the ( or [ that follows it.
_MARKUP = re.compile(r"[\\`*|~$]|(?<=\])[(\[]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")


def plain(text: str) -> str:
    """On one line."""
    escaped = printable(text).replace("\n", " ").replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(r"\\\g<0>", escaped)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ("| " + " | ".join(map(plain, row)) + " |" for row in (header, *rows))
    return "\n".join([next(lines), "|" + "---|" * len(header), *lines])


def bullets(items: Iterable[str]) -> str:
    # An item that starts like a heading, a list or a number must not become one.
    return "\n".join("- " + re.sub(r"^\s*(\d*)([-+#.)])", r"\1\\\2", plain(item)) for item in items)
