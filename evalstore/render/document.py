"""The blocks that a result is described in. They hold plain text, which each writer escapes and lays out."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import TypeAlias

from msgspec import Struct

from evalstore.text import some

BLANK = ""
_FEW_IDS = 6


class Grid(Struct, frozen=True):
    """A table. Without a header, it is a list of aligned labels and values."""

    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    # The places of the columns that hold numbers, which a terminal sets flush right.
    right: Collection[int] = ()


class Labelled(Struct, frozen=True):
    """A text of any number of lines, all indented by `margin`, so that none can pass for a line of ours."""

    label: str
    text: str | Labelled
    margin: int = 10


class Heading(Struct, frozen=True):
    text: str
    level: int = 2


class Bullets(Struct, frozen=True):
    items: Sequence[str]


class Strong(Struct, frozen=True):
    text: str


class Code(Struct, frozen=True):
    """A command or a hash. It is not escaped, so it is never a user's text."""

    text: str


class Paragraph(Struct, frozen=True):
    """A text in which some parts stand out."""

    parts: Sequence[str | Strong | Code]


# What a command prints. A string is a line.
Block: TypeAlias = str | Grid | Labelled
# What a page holds. A string is a paragraph.
PageBlock: TypeAlias = str | Grid | Heading | Bullets | Paragraph


class Extent(Enum):
    """How much of a long list is shown."""

    ALL = auto()
    # The first few, with a pointer to --all.
    FEW = auto()
    # The first few, in a command that has no --all.
    FEW_WITHOUT_OPTION = auto()


def id_list(ids: Sequence[str], extent: Extent) -> str:
    most = len(ids) if extent is Extent.ALL else _FEW_IDS
    text = some(ids, most, ", " if any(" " in each for each in ids[:most]) else " ")
    return f"{text} (--all)" if extent is Extent.FEW and len(ids) > most else text


def rest_line(count: int) -> str:
    """The line under a table that was cut short by `count` rows."""
    return f"and {count:,} more (--all)"


def one_line(text: str) -> str:
    return " ".join(text.split())


def next_line(command: str) -> str:
    """The line that ends an output with what to do next."""
    return f"next:   {command}"


def next_step(*arguments: str, split: str | None = None) -> str:
    """`next_line` for an evalstore command, quoted for a shell."""
    words = ["evalstore", *arguments]
    if split:
        words += ["--split", split]
    return next_line(shlex.join(words))


def show_step(case: str, *runs: str) -> str:
    """`next_line` for the command that shows these runs' answers to a case."""
    options = [word for run in runs for word in ("--run", run)]
    if case.startswith("-"):
        return next_step("show", *options, "--", case)
    return next_step("show", case, *options)
