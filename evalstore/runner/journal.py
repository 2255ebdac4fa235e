"""An unfinished run: a header line, then a line for each answer as it arrives."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from blake3 import blake3

from evalstore.formats.source import BATCH_BYTES
from evalstore_objects import InputError, canonical
from evalstore_objects.disk import save_file
from evalstore_objects.locks import try_lock


class Journal:
    """Open means locked: no other process can resume it. A line that a kill or a power cut tore is passed over."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        # On Windows a lock keeps readers out too, so it is on a file of its own.
        self._guard = open(path.with_suffix(".lock"), "ab")  # noqa: SIM115
        if not try_lock(self._guard) or not path.exists():
            self._guard.close()
            raise InputError("that run is still going on in another process", "wait for it, or stop it first")
        self._file = open(path, "r+b", buffering=0)  # noqa: SIM115
        self._file.seek(-1, os.SEEK_END)
        if self._file.read(1) != b"\n":
            self._file.write(b"\n")

    @classmethod
    def create(cls, path: Path, header: Any) -> Self:
        save_file(path, canonical.encode(header) + b"\n")
        return cls(path)

    def append(self, encoded: bytes) -> None:
        """Unbuffered, so that the line outlives this process."""
        line = encoded + b"\n"
        with self._lock:
            while line:
                line = line[self._file.write(line) :]

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._lock:
            self._file.close()
            self._guard.close()

    def remove(self) -> None:
        # Windows removes no open file.
        self._file.close()
        self.path.unlink()
        self.close()
        remove_journal(self.path)


def remove_journal(path: Path) -> None:
    """One that is closed."""
    for each in (path, path.with_suffix(".lock")):
        each.unlink(missing_ok=True)


def input_key(value: Any) -> str:
    """Stands for a question's input in the line that answers it."""
    return blake3(canonical.encode(value)).hexdigest(8)


def read_lines(path: Path) -> Iterator[list[dict[str, Any]]]:
    """Batches of the lines after the header."""
    with open(path, "rb") as file:
        file.readline()
        while lines := file.readlines(BATCH_BYTES):
            try:
                batch = canonical.decode(canonical.join_lines(lines)) if lines[-1].endswith(b"\n") else []
            except ValueError:
                batch = []
            yield batch if len(batch) == len(lines) else list(_whole(lines))


def _whole(lines: list[bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        with suppress(ValueError):
            yield canonical.decode(line)
