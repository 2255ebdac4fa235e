"""Writes blocks as Markdown in which the user's text is nothing but text."""

import re
from collections.abc import Iterable

from evalstore.render.document import Bullets, Code, Grid, Heading, PageBlock, Paragraph, Strong
from evalstore.text import printable

# A bracket makes a link only with the ( or [ that follows it.
_MARKUP = re.compile(r"[\\`*|~$]|(?<=\])[(\[]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
# An item that starts like a heading, a list or a number must not become one.
_ITEM_START = re.compile(r"^\s*(\d*)([-+#.)])")


def markdown_of(blocks: Iterable[PageBlock]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: PageBlock) -> str:
    match block:
        case str():
            return _escaped(block)
        case Heading():
            return f"{'#' * block.level} {_escaped(block.text)}"
        case Paragraph():
            return "".join(map(_part, block.parts))
        case Bullets():
            return "\n".join("- " + _ITEM_START.sub(r"\1\\\2", _escaped(item)) for item in block.items)
        case Grid():
            rule = "|" + "---|" * len(block.header)
            return "\n".join([_row(block.header), rule, *map(_row, block.rows)])


def _part(part: str | Strong | Code) -> str:
    match part:
        case str():
            return _escaped(part)
        case Strong():
            return f"**{_escaped(part.text)}**"
        case Code():
            return f"`{part.text}`"


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(map(_escaped, cells)) + " |"


def _escaped(text: str) -> str:
    """On one line, with nothing that Markdown or HTML would read as markup."""
    escaped = printable(text).replace("\n", " ").replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(r"\\\g<0>", escaped)
