"""An unfinished run: a header line, then a line for each answer as it arrives."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec
from blake3 import blake3

from evalstore.rows.source import BATCH_BYTES
from evalstore.runs.record import Git
from evalstore.systems.snapshot import Tree
from evalstore_objects import Hash, InputError, canonical
from evalstore_objects.disk import save_file
from evalstore_objects.locks import try_lock


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    """What a run is asked to cover, and how it is to be named. None leaves a choice to the default."""

    split: str | None = None
    repeats: int | None = None
    limit: int | None = None
    cases: list[str] | None = None
    ref: str | None = None
    note: str | None = None
    # A run to take answers from. With `retry` it also gives the cases, so that only its errors are asked.
    reuse: str | None = None
    retry: str | None = None
    # The git commit that the system is taken from.
    at: str | None = None

    def over(self, earlier: "Selection") -> "Selection":
        given = {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}
        return msgspec.structs.replace(earlier, **given)


class Header(msgspec.Struct, frozen=True, kw_only=True):
    system: str
    started: str
    definition: dict[str, Any]
    prompt: Tree
    code: Tree
    environment: Hash
    git: Git | None
    selection: Selection
    split: str
    trials: int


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
    def create(cls, folder: Path, header: Header) -> Self:
        path = folder / f"{header.system}-{os.urandom(6).hex()}.jsonl"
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


def read_header(path: Path) -> Header | None:
    try:
        with open(path, "rb") as file:
            return canonical.decode_as(file.readline(), Header)
    except (FileNotFoundError, ValueError, msgspec.ValidationError):
        return None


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


def unfinished(folder: Path) -> list[tuple[Path, Header]]:
    """Newest first."""
    found = [(path, header) for path in folder.glob("*.jsonl") if (header := read_header(path))]
    return sorted(found, key=lambda journal: journal[1].started, reverse=True)
