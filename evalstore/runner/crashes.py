"""Finds the call that ended the whole process, as a segfault does, so that a resumed run can get past it."""

import mmap
import os
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from evalstore.runner.journal import Journal, each_result, read_lines
from evalstore.systems.calls import CaseError, Question
from evalstore_objects import InputError, canonical

_SUFFIX = ".calls"
# The process, and the size that the journal had when that began its calls.
_HEAD = struct.Struct("<QQ")
# A call's trial, and its case's id, of which `_ID_BYTES` are kept.
_ID_BYTES = 240
_SLOT = struct.Struct(f"<I{_ID_BYTES + 4}p")
_SLOTS = 1024
# The last byte says whether the latest turn to begin was a simulated user's.
_SIZE = _HEAD.size + _SLOTS * _SLOT.size + 1
# A trial that is in flight when the process ends gets strikes: fewer for a kill, which may be the user's.
_FOR_A_KILL, _FOR_A_CRASH = 1, 2
_TO_SUSPECT, _TO_GIVE_UP = 2, 4


class CrashLine(Struct, frozen=True):
    """The trials that were being asked when the process ended. Without a `cause`, it may have been killed."""

    in_flight: list[tuple[str, int]]
    cause: str | None
    was_alone: bool
    in_simulator: bool = False


class StartedCalls:
    """The latest calls, in a mapped file beside the journal: that costs no system call, and outlasts a crash."""

    def __init__(self, journal: Journal) -> None:
        self._path = journal.path.with_suffix(_SUFFIX)
        if self._path.exists():
            calls = _in_flight(journal.path)
            _note(journal, calls, None, was_alone=len(calls) == 1)
        with open(self._path, "w+b") as file:
            # Written out in full, since a full disk would otherwise show only as a SIGBUS.
            file.write(_HEAD.pack(os.getpid(), journal.path.stat().st_size) + bytes(_SIZE - _HEAD.size))
            file.flush()
            self._map = mmap.mmap(file.fileno(), 0)
        self._count = 0

    def add(self, question: Question) -> None:
        offset = _HEAD.size + self._count % _SLOTS * _SLOT.size
        self._count += 1
        _SLOT.pack_into(self._map, offset, question.trial, question.case.encode()[:_ID_BYTES])

    def note_turn(self, is_simulators: bool) -> None:
        # A call that was given up on may outlast the run.
        with suppress(ValueError):
            self._map[-1] = is_simulators

    def close(self) -> None:
        self._map.close()
        self._path.unlink(missing_ok=True)


class Suspects:
    """What earlier crashes say about a journal's open questions."""

    def __init__(self, journal: Path) -> None:
        strikes: Counter[tuple[str, int]] = Counter()
        self._culprits: dict[tuple[str, int], CaseError] = {}
        for line in read_lines(journal, CrashLine):
            for trial in line.in_flight:
                strikes[trial] += _FOR_A_CRASH if line.cause else _FOR_A_KILL
                if line.was_alone and strikes[trial] >= _TO_GIVE_UP:
                    self._culprits[trial] = _failure(line)
        self._suspected = {trial for trial, count in strikes.items() if count >= _TO_SUSPECT}

    def __bool__(self) -> bool:
        return bool(self._suspected)

    def __contains__(self, question: Question) -> bool:
        return (_shortened(question.case), question.trial) in self._suspected

    def failure_of(self, question: Question) -> CaseError | None:
        """For a question that is not to be asked again."""
        return self._culprits.get((_shortened(question.case), question.trial))


def note_crash(journals: Path, process: int, cause: str) -> list[str]:
    """Notes a crash in the journals that `process` had open, and gives the cases that may have caused it."""
    found = {
        path: _in_flight(path)
        for path in (each.with_suffix(".jsonl") for each in _left_by(journals, process))
        if path.exists()
    }
    cases = [case for calls in found.values() for case, _ in calls]
    for path, calls in found.items():
        # It may have been resumed already.
        with suppress(InputError), closing(Journal(path)) as journal:
            _note(journal, calls, cause, was_alone=len(cases) == 1)
    return cases


def _left_by(journals: Path, process: int) -> Iterator[Path]:
    for path in journals.rglob(f"*{_SUFFIX}"):
        with suppress(FileNotFoundError, struct.error), open(path, "rb") as file:
            if _HEAD.unpack(file.read(_HEAD.size))[0] == process:
                yield path


def _note(journal: Journal, calls: list[tuple[str, int]], cause: str | None, *, was_alone: bool) -> None:
    started = journal.path.with_suffix(_SUFFIX)
    journal.append(canonical.encode(CrashLine(calls, cause, was_alone, started.read_bytes()[_SIZE - 1 :] == b"\1")))
    started.unlink()


def _failure(crash: CrashLine) -> CaseError:
    if crash.cause and crash.in_simulator:
        return CaseError(f"the simulated user ended the whole process: {crash.cause}", fault="network")
    if crash.cause:
        return CaseError(f"it ended the whole process: {crash.cause}")
    return CaseError("the process ended each time that this was asked, perhaps for want of memory", fault="network")


def _in_flight(journal: Path) -> list[tuple[str, int]]:
    """The trials that began and have no result."""
    content = journal.with_suffix(_SUFFIX).read_bytes()
    if len(content) != _SIZE:
        return []
    slots = _SLOT.iter_unpack(content[_HEAD.size : -1])
    still_open = {(case.decode(errors="ignore"), trial) for trial, case in slots if trial}
    for line in each_result(journal, _HEAD.unpack_from(content)[1]):
        still_open.discard((_shortened(line.id), line.trial))
    return sorted(still_open)


def _shortened(case: str) -> str:
    return case.encode()[:_ID_BYTES].decode(errors="ignore")
