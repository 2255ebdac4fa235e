"""Keeps count of a program's processes and of the disk that it fills.

The kernel can limit neither for us: its limit on processes passes over root, and a quota on a folder needs privileges.
"""

import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

# Even an empty file uses up something.
_LEAST_FILE_BYTES = 4096
# After a look that took a second, the next is this many seconds away.
_REST_FACTOR = 10


class Quota(NamedTuple):
    """`memory` is in MiB for each process. `disk` is in MiB for the whole workspace."""

    memory: int
    processes: int
    disk: int

    def check(self) -> None:
        if not all(0 < limit < 1 << 31 for limit in self):
            raise ValueError("memory, processes and disk must each be from 1 to 2,147,483,647")


class QuotaWatch:
    """Each method says in words which limit has been passed, if any."""

    def __init__(self, quota: Quota, folder: Path) -> None:
        self._quota, self._folder = quota, folder
        self._next_count = self._next_measure = 0.0
        self._processes: list[str] = []

    def while_running(self, leader: int) -> str | None:
        """It may be called often: each look is taken only as often as it can be afforded."""
        if time.monotonic() >= self._next_count:
            started = time.thread_time()
            self._processes = _started_by(leader)
            self._next_count = _rest_after(started)
            if len(self._processes) > self._quota.processes:
                return f"it ran more than the limit of {self._quota.processes:,} processes at once"
        if time.monotonic() < self._next_measure:
            return None
        started = time.thread_time()
        passed = self._past_disk(self._processes)
        self._next_measure = _rest_after(started)
        return passed

    def at_end(self) -> str | None:
        return self._past_disk([])

    def _past_disk(self, processes: list[str]) -> str | None:
        left, seen = self._quota.disk << 20, set()
        for file in chain(_files_in(self._folder), _removed_files(processes, self._folder.stat().st_dev)):
            if file.st_ino not in seen:
                seen.add(file.st_ino)
                left -= max(file.st_blocks * 512, _LEAST_FILE_BYTES)
            if left < 0:
                return f"it filled more than the limit of {self._quota.disk:,} MiB of disk"
        return None


def _rest_after(started: float) -> float:
    return time.monotonic() + _REST_FACTOR * (time.thread_time() - started)


def _started_by(leader: int) -> list[str]:
    """The IDs of its descendants, and of the orphans in its session. Without /proc there are none."""
    children: defaultdict[str, list[str]] = defaultdict(list)
    waiting = []
    for process in filter(str.isdecimal, _names_in("/proc")):
        with suppress(OSError, ValueError), open(f"/proc/{process}/stat", "rb", buffering=0) as file:
            _, parent, _, session, _ = file.read(1024).rpartition(b")")[2].decode().split(maxsplit=4)
            children[parent].append(process)
            if int(session) == leader:
                waiting.append(process)
    found = set()
    while waiting:
        found.add(process := waiting.pop())
        waiting += children.pop(process, ())
    return list(found - {str(leader)})


def _names_in(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _files_in(folder: Path) -> Iterator[os.stat_result]:
    """Files come and go meanwhile."""
    waiting = [str(folder)]
    while waiting:
        parent = waiting.pop()
        for name in _names_in(parent):
            with suppress(OSError):
                found = os.lstat(path := f"{parent}/{name}")
                if stat.S_ISDIR(found.st_mode):
                    waiting.append(path)
                yield found


def _removed_files(processes: list[str], device: int) -> Iterator[os.stat_result]:
    """Those that are in no folder any more, but take up room for as long as they are open."""
    for process in processes:
        for number in _names_in(f"/proc/{process}/fd"):
            with suppress(OSError):
                found = os.stat(f"/proc/{process}/fd/{number}")
                if not found.st_nlink and found.st_dev == device:
                    yield found
