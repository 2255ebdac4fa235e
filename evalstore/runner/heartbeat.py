"""Shows another process that calls are still being timed, which stops when one of them never lets other threads run."""

import mmap
import struct

# How many beats there have been, and the seconds within which the next is due. Zero means that none is.
_STATE = struct.Struct("<Qd")
_MARGIN_SECONDS = 5

# Shared with the processes that are forked from this one.
_shared = mmap.mmap(-1, _STATE.size)


def beat(timeout: float) -> None:
    """While calls with this time limit are in flight."""
    _STATE.pack_into(_shared, 0, last_beat()[0] + 1, timeout + _MARGIN_SECONDS)


def rest() -> None:
    _STATE.pack_into(_shared, 0, 0, 0)


def last_beat() -> tuple[int, float]:
    beats, seconds = _STATE.unpack_from(_shared)
    return beats, seconds
