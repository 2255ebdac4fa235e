"""Writes described results, notices and progress. All goes through here, so no user's text can steer a terminal."""

import contextlib
import functools
import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, BinaryIO

import typer

from evalstore.render.document import Block, Grid, Labelled
from evalstore.text import counted, printable
from evalstore_objects import canonical

if TYPE_CHECKING:
    from evalstore import Progress


def emit(result: object, as_json: bool, description: Iterable[Block]) -> None:
    """Prints the result as JSON, or else its description. A describer is a generator, so it runs only if needed."""
    if as_json:
        write_json(result)
    else:
        write_blocks(description)


def write_json(result: object) -> None:
    write_bytes([canonical.pretty(result)])


def write_blocks(blocks: Iterable[Block]) -> None:
    write_bytes([text_of(blocks).encode()])


def write_bytes(pieces: Iterable[bytes]) -> None:
    """Exact bytes for a file or a pipe; for a terminal, their printable form."""
    results = reserve_stdout()
    if results.isatty():
        pieces = (printable(piece.decode(errors="surrogateescape").replace("\r\n", "\n")).encode() for piece in pieces)
    # A reader that has seen enough, such as head, is no failure.
    with contextlib.suppress(BrokenPipeError):
        results.writelines(pieces)
        results.flush()


@functools.cache
def reserve_stdout() -> BinaryIO:
    """Takes stdout for results alone, and gives it. What a system or a scorer prints from now on goes to stderr."""
    sys.stdout.flush()
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return results


def write_notices(notices: Iterable[str]) -> None:
    """Remarks that are no part of the result go to stderr."""
    for notice in notices:
        write_aside(f"note: {notice}")


def write_preview(blocks: Iterable[Block]) -> None:
    """What a command is about to do goes to stderr, with a blank line after it."""
    write_aside(text_of(blocks))


def write_aside(text: str) -> None:
    """A line on stderr. Once nobody reads that, as after `2>&1 | head`, the command goes on to its own exit status."""
    try:
        print(printable(text), file=sys.stderr, flush=True)
    except BrokenPipeError:
        # Python would try again at its exit, and then change the status.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stderr.fileno())


def text_of(blocks: Iterable[Block]) -> str:
    """The blocks as lines, with every control character spelled out."""
    lines: list[str] = []
    for block in blocks:
        match block:
            case str():
                lines.append(block)
            case Grid():
                lines += _grid_lines(block)
            case Labelled():
                lines.append(_labelled_text(block))
    return printable("".join(f"{line.rstrip(' ')}\n" for line in lines))


def _grid_lines(grid: Grid) -> Iterator[str]:
    """One line for each row, in aligned columns. A column that is empty in every row takes no room."""
    rows = [grid.header, *grid.rows] if grid.header else grid.rows
    texts = [[printable(cell).replace("\n", "\\n").replace("\t", " ") for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    for row in texts:
        cells = []
        for place, (text, width) in enumerate(zip(row, widths, strict=True)):
            if width:
                padding = " " * (width - _width(text))
                cells.append(padding + text if place in grid.right else text + padding)
        yield "  ".join(cells)


def _width(text: str) -> int:
    """The columns that a text takes on a terminal."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def _labelled_text(block: Labelled) -> str:
    text = block.text if isinstance(block.text, str) else _labelled_text(block.text)
    margin = max(block.margin, len(block.label) + 1)
    return block.label.ljust(margin) + text.replace("\r\n", "\n").replace("\n", "\n" + " " * margin)


@contextlib.contextmanager
def progress_bar(name: str) -> "Iterator[Callable[[Progress], None] | None]":
    """Gives the function that moves a bar on stderr, or None where that is not a terminal."""
    with contextlib.ExitStack() as stack:
        bar = None

        def update(progress: "Progress") -> None:
            nonlocal bar
            # A judge's calls come after the system's, and have a bar of their own.
            if bar is None or progress.done < bar.pos or progress.total != bar.length:
                stack.close()
                new = typer.progressbar(length=progress.total, label=name, show_pos=True, file=sys.stderr)
                bar = stack.enter_context(new)
            bar.label = f"{name}, {counted(progress.errors, 'error')}" if progress.errors else name
            bar.update(progress.done - bar.pos)

        yield update if sys.stderr.isatty() else None
