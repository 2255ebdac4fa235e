"""Everything reaches the terminal through here, so that no text of a user's can steer it."""

import contextlib
import functools
import os
import shlex
import sys
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from evalstore.text import printable
from evalstore_objects import canonical


@functools.cache
def _results() -> BinaryIO:
    """Takes stdout for results alone. What a system or a scorer prints from now on goes to stderr."""
    sys.stdout.flush()
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return results


def reserve_stdout() -> None:
    _results()


def write_bytes(pieces: Iterable[bytes]) -> None:
    """Exact bytes for a file or a pipe; for a terminal, their printable form."""
    results = _results()
    if results.isatty():
        pieces = (printable(piece.decode(errors="surrogateescape").replace("\r\n", "\n")).encode() for piece in pieces)
    # A reader that has seen enough, such as head, is no failure.
    with contextlib.suppress(BrokenPipeError):
        results.writelines(pieces)
        results.flush()


def write_lines(lines: Iterable[str]) -> None:
    write_bytes([printable("".join(f"{line.rstrip(' ')}\n" for line in lines)).encode()])


def emit(result: Any, as_json: bool, render: Callable[[], Iterable[str]]) -> None:
    if as_json:
        write_bytes([canonical.pretty(result)])
    else:
        write_lines(render())


def note(*notes: str) -> None:
    for text in notes:
        print(printable(f"note: {text}"), file=sys.stderr)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def table(rows: Iterable[Sequence[str]], right: Collection[int] = ()) -> Iterator[str]:
    """Aligned columns, one line a row. Those numbered in `right` are set flush right."""
    cells = [[printable(cell).replace("\n", "\\n").replace("\t", " ") for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        yield "  ".join(
            gap + cell if at in right else cell + gap
            for at, (cell, gap) in enumerate(zip(row, gaps, strict=True))
            if widths[at]
        )


def labelled(label: str, text: str, width: int = 10) -> str:
    """A text of any number of lines, all of them indented, so that none can pass for a line of ours."""
    margin = max(width, len(label) + 1)
    return label.ljust(margin) + text.replace("\r\n", "\n").replace("\n", "\n" + " " * margin)


def next_step(*words: str, split: str | None = None) -> str:
    return f"next:   {shlex.join(['evalstore', *words, *(('--split', split) if split else ())])}"
