"""Keeps what a system reads in its journal, ahead of the answers that depend on it."""

from collections.abc import Iterator
from contextlib import contextmanager

from evalstore.runner.journal import Journal, ReadsLine
from evalstore.systems.watching.watcher import Watcher
from evalstore_objects import canonical


@contextmanager
def journalling_reads(watcher: Watcher | None, journal: Journal) -> Iterator[None]:
    if watcher is None:
        yield
        return
    journal.append(canonical.encode(ReadsLine(watcher.reads())))
    with watcher.watching(lambda reads: journal.append(canonical.encode(ReadsLine(reads)))):
        yield
