"""Unfinished work on disk: a header line, then a line for each result as it arrives."""

import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
from blake3 import blake3

from evalstore.formats.source import BATCH_BYTES
from evalstore.systems.calls import TrialResult
from evalstore.systems.watching.reads import Reads, merged
from evalstore_objects import Hash, InputError, canonical
from evalstore_objects.disk import make_folder, replacing, save_file, sync_folder
from evalstore_objects.locks import try_lock

T = TypeVar("T")
Line = TypeVar("Line", bound=msgspec.Struct)


class ResultLine(TrialResult, kw_only=True):
    """A result, with the question that it answers. `input` is that question's input key."""

    id: str
    trial: int
    input: str


class ModuleLine(msgspec.Struct, frozen=True):
    """A module that the system imported only while it was answering."""

    module: str
    hash: Hash


class ReadsLine(msgspec.Struct, frozen=True):
    """What the system has read since the last such line."""

    reads: Reads


class Journal:
    """Open means locked: no other process can resume it. A line that a kill or a power cut tore is passed over."""

    def __init__(self, path: Path, patience: float = 0.5, *, new_header: bytes | None = None) -> None:
        """It waits `patience` seconds for the lock, which a process that has just been killed may still hold.

        With `new_header`, it writes the file once it has the lock, so that no other process takes it for abandoned.
        """
        self.path = path
        self._lock = threading.Lock()
        # On Windows a lock keeps readers out too, so it is on a file of its own.
        self._guard = open(path.with_suffix(".lock"), "ab")  # noqa: SIM115
        deadline = time.monotonic() + patience
        while not (is_locked := try_lock(self._guard)) and time.monotonic() < deadline:
            time.sleep(0.02)
        with ExitStack() as unless_opened:
            unless_opened.callback(self._guard.close)
            if is_locked and new_header:
                save_file(path, new_header + b"\n")
            if not is_locked or not path.exists():
                raise InputError("that run is still in progress in another process", "wait for it, or stop it first")
            self._open()
            unless_opened.pop_all()

    def _open(self) -> None:
        self._file = open(self.path, "r+b", buffering=0)  # noqa: SIM115
        self._file.seek(-1, os.SEEK_END)
        if self._file.read(1) != b"\n":
            self._file.write(b"\n")

    @classmethod
    def create(cls, path: Path, header: Any) -> Self:
        make_folder(path.parent)
        return cls(path, new_header=canonical.encode(header))

    def append(self, encoded: bytes) -> None:
        """Unbuffered, so that the line outlives this process."""
        line = encoded + b"\n"
        with self._lock:
            while line:
                line = line[self._file.write(line) :]

    def extend(self, lines: Iterable[bytes]) -> None:
        """For lines that can be had again, and so need not be written one by one."""
        block = bytearray()
        for line in lines:
            block += line + b"\n"
            if len(block) > BATCH_BYTES:
                self.append(bytes(block[:-1]))
                block.clear()
        if block:
            self.append(bytes(block[:-1]))

    def rewrite(self, header: Any, joined: Sequence["Journal"] = ()) -> None:
        """Gives it a new header, and moves the lines of the `joined` journals to its end. A stop loses none."""
        with replacing(self.path) as copy:
            copy.write(canonical.encode(header) + b"\n")
            for journal in (self, *joined):
                with open(journal.path, "rb") as file:
                    file.readline()
                    shutil.copyfileobj(file, copy)
            self._file.close()
        self._open()
        sync_folder(self.path.parent)
        for journal in joined:
            journal.remove()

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
    """Removes a journal that is not open, and the files beside it."""
    for suffix in (path.suffix, ".calls", ".lock"):
        path.with_suffix(suffix).unlink(missing_ok=True)


def is_open(path: Path) -> bool:
    """Whether a run is writing to it."""
    with suppress(FileNotFoundError), open(path.with_suffix(".lock"), "r+b") as guard:
        return not try_lock(guard)
    return False


def input_key(value: Any) -> str:
    """Stands for a question's input in the line that answers it."""
    return blake3(canonical.encode(value)).hexdigest(8)


def read_header(path: Path, shape: type[T]) -> T | None:
    try:
        with open(path, "rb") as file:
            return canonical.decode_as(file.readline(), shape)
    except (FileNotFoundError, ValueError, msgspec.ValidationError):
        return None


def read_results(path: Path, offset: int = 0) -> Iterator[list[ResultLine]]:
    """The results in a journal, or those from a byte `offset` on, in batches, in the order in which they came."""
    decoder = msgspec.json.Decoder(list[ResultLine])
    for lines in _batches(path, offset):
        try:
            results = decoder.decode(canonical.join_lines(lines)) if lines[-1].endswith(b"\n") else []
        except (ValueError, msgspec.DecodeError):
            results = []
        yield results if len(results) == len(lines) else list(_readable(lines, ResultLine))


def each_result(path: Path, offset: int = 0) -> Iterator[ResultLine]:
    return chain.from_iterable(read_results(path, offset))


def read_lines(path: Path, shape: type[Line]) -> Iterator[Line]:
    """The lines of one kind, which its first field tells from the others."""
    field = b'"%b":' % shape.__struct_fields__[0].encode()
    return _readable(_lines_with(path, field), shape)


def read_modules(path: Path) -> dict[str, Hash]:
    """The hash of each module that a journal names, by its path."""
    return {line.module: line.hash for line in read_lines(path, ModuleLine)}


def read_reads(path: Path) -> Reads | None:
    """All that a journal says its system read. None where nothing was watched."""
    candidates = (line for line in _lines_with(path, b'{"reads"') if line.startswith(b'{"reads"'))
    parts = [line.reads for line in _readable(candidates, ReadsLine)]
    return merged(parts).less_written() if parts else None


def _batches(path: Path, offset: int = 0) -> Iterator[list[bytes]]:
    with open(path, "rb") as file:
        file.seek(offset or len(file.readline()))
        while lines := file.readlines(BATCH_BYTES):
            yield lines


def _lines_with(path: Path, mark: bytes) -> Iterator[bytes]:
    """For a mark that few lines have, so that most blocks need not be split."""
    with open(path, "rb") as file:
        file.readline()
        while block := file.read(BATCH_BYTES) + file.readline():
            if mark in block:
                yield from (line for line in block.split(b"\n") if mark in line)


def _readable(lines: Iterable[bytes], shape: type[T]) -> Iterator[T]:
    """Passes over the lines that are torn, or of another kind."""
    for line in lines:
        with suppress(ValueError, msgspec.DecodeError):
            yield canonical.decode_as(line, shape)
