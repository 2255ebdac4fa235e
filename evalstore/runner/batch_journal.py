"""What is known of a batch, on disk from before it is submitted until all its replies are taken."""

import os
import time
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec import Struct

from evalstore.runner.journal import Journal, read_header, read_lines
from evalstore_objects import InputError, canonical

# The providers keep no results for longer.
_KEPT_SECONDS = 31 * 24 * 3600


class BatchHeader(Struct, frozen=True):
    # In seconds since 1970.
    submitted: float
    # The key of each request.
    requests: list[str]


class BatchIdLine(Struct, frozen=True):
    batch: str


class TakenLine(Struct, frozen=True):
    """The request with this key has had its outcome."""

    taken: str


class BatchJournal:
    """Open means locked. With no `batch`, the provider may or may not have it, and is searched for the `token`."""

    def __init__(self, journal: Journal, header: BatchHeader) -> None:
        self._journal, self.header = journal, header
        self.path, self.token = journal.path, journal.path.stem
        self.batch = next((line.batch for line in read_lines(self.path, BatchIdLine)), None)
        self.untaken = set(header.requests).difference(line.taken for line in read_lines(self.path, TakenLine))

    @classmethod
    def create(cls, folder: Path, keys: list[str]) -> Self:
        header = BatchHeader(time.time(), keys)
        return cls(Journal.create(folder / f"{os.urandom(8).hex()}.jsonl", header), header)

    def confirm(self, batch: str) -> None:
        self.batch = batch
        self._journal.append(canonical.encode(BatchIdLine(batch)))
        self._journal.sync()

    def take(self, key: str) -> None:
        self.untaken.discard(key)
        self._journal.append(canonical.encode(TakenLine(key)))

    def remove(self) -> None:
        self._journal.remove()

    def close(self) -> None:
        self._journal.close()


def left_batches(folder: Path, keys: Set[str]) -> Iterator[BatchJournal]:
    """Those that a stopped command has left with any of these requests. It removes those that are too old."""
    for path in sorted(folder.glob("*.jsonl")):
        if header := read_header(path, BatchHeader):
            # A command that is still going on has its own locked.
            with suppress(InputError):
                if header.submitted < time.time() - _KEPT_SECONDS:
                    Journal(path, patience=0).remove()
                elif not keys.isdisjoint(header.requests):
                    yield BatchJournal(Journal(path), header)
