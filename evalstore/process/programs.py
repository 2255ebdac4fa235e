"""Ends a program together with all that it started."""

import contextlib
import os
import signal
import sys


def kill_group(pid: int) -> None:
    """Of a process that was started in a session of its own. Windows has no such groups."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
