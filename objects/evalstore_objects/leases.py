"""Tells a collector since when a process has been writing, so that it spares what is not named yet."""

import os
import weakref
from pathlib import Path
from typing import IO

from evalstore_objects.locks import try_lock

# File systems round times, some to two seconds.
_SLACK_SECONDS = 2


def take_lease(root: Path, holder: object) -> None:
    """It lasts as long as `holder`. The caller holds the writers' lock."""
    (root / "leases").mkdir(exist_ok=True)
    path = root / "leases" / os.urandom(8).hex()
    file = open(path, "xb")  # noqa: SIM115
    try_lock(file)
    weakref.finalize(holder, _release, file, path, os.getpid())


def _release(file: IO[bytes], path: Path, owner: int) -> None:
    file.close()
    if os.getpid() == owner:
        path.unlink(missing_ok=True)


def oldest_lease(root: Path) -> float | None:
    """It removes those of processes that have died. The caller holds the writers' lock alone."""
    times = []
    for path in root.glob("leases/*"):
        try:
            with open(path, "r+b") as file:
                if not try_lock(file):
                    times.append(os.fstat(file.fileno()).st_mtime - _SLACK_SECONDS)
                    continue
            path.unlink()
        except FileNotFoundError:
            continue
    return min(times, default=None)
