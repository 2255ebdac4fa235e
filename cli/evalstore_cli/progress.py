"""A bar on a terminal, and nothing elsewhere."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

from evalstore.runner.control import Progress
from evalstore.text import counted


@contextlib.contextmanager
def progress_bar(name: str) -> Iterator[Callable[[Progress], None] | None]:
    with contextlib.ExitStack() as stack:
        bars: list[Any] = []

        def update(progress: Progress) -> None:
            # A judge's calls come after the system's, and have a bar of their own.
            if bars and (progress.done < bars[0].pos or progress.total != bars[0].length):
                stack.close()
                bars.clear()
            if not bars:
                bars.append(
                    stack.enter_context(
                        click.progressbar(length=progress.total, label=name, show_pos=True, file=sys.stderr)
                    )
                )
            bars[0].label = f"{name}, {counted(progress.errors, 'error')}" if progress.errors else name
            bars[0].update(progress.done - bars[0].pos)

        yield update if sys.stderr.isatty() else None
