"""Locks that the operating system holds, so that a killed process leaves none behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def locked(path: Path, *, shared: bool = False) -> Iterator[None]:
    import portalocker  # Slow to import, and readers never lock.

    with open(path, "ab") as file:
        portalocker.lock(file, portalocker.LockFlags.SHARED if shared else portalocker.LockFlags.EXCLUSIVE)
        yield


def try_lock(file: IO[bytes]) -> bool:
    """Holds the file until it is closed. False when another holds it."""
    import portalocker

    try:
        portalocker.lock(file, portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING)
    except portalocker.AlreadyLocked:
        return False
    return True
