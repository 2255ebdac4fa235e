"""Runs a command in a child process, because users' code can end the one that it runs in, and with any status."""

import faulthandler
import mmap
import os
import signal
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import NamedTuple, NoReturn

from evalstore.runner import heartbeat

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
# Ctrl-C reaches the child twice: from the terminal, and from its parent.
_ECHO_SECONDS = 1.0
# For threads that users' code has left running, which Python would wait for without end.
_EXIT_SECONDS = 5
_UNFINISHED = 255


class Crash(NamedTuple):
    """How a child ended before its command did. `is_exit` tells a call to exit() from a fault."""

    process: int
    cause: str
    is_exit: bool


def stop_on_signals() -> None:
    """Each has the effect of Ctrl-C, unless it is ignored, as under nohup."""
    last = -_ECHO_SECONDS

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal last
        if time.monotonic() > last + _ECHO_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    for number in _heeded():
        signal.signal(number, interrupt)


def supervise(command: Callable[[], int], leave: Callable[[int], NoReturn]) -> int | Crash:
    """Gives the command's status, or how the child crashed. The child ends in `leave`."""
    status = mmap.mmap(-1, 1)
    status[0] = _UNFINISHED
    lifeline, held = os.pipe()
    heartbeat.rest()
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    if child := os.fork():
        os.close(lifeline)
        ended, is_stuck = _wait_for(child)
        os.close(held)
        return _crash(child, ended, is_stuck=is_stuck) if status[0] == _UNFINISHED else status[0]
    os.close(held)
    _end_with_parent(lifeline)
    faulthandler.enable()
    stop_on_signals()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    status[0] = command()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_EXIT_SECONDS)
    return leave(status[0])


def _heeded() -> list[signal.Signals]:
    return [number for number in STOP_SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]


def _end_with_parent(lifeline: int) -> None:
    """The pipe closes when the parent is killed, and that sends SIGIO."""
    import fcntl

    # Linux ends the process by default, even while C code is running. Other systems ignore the signal.
    if sys.platform != "linux":
        signal.signal(signal.SIGIO, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _wait_for(child: int) -> tuple[int, bool]:
    """Its exit status, or a signal's number negated, and whether it was ended for being stuck in a call."""
    seen, silent_seconds, is_stuck = 0, 0, False

    # Ticks are counted, since the clock runs on while both processes are suspended.
    def listen(number: int, frame: FrameType | None) -> None:
        nonlocal seen, silent_seconds, is_stuck
        beats, allowed = heartbeat.last_beat()
        seen, silent_seconds = beats, silent_seconds + 1 if beats == seen and allowed else 0
        if silent_seconds > allowed:
            is_stuck = True
            os.kill(child, signal.SIGKILL)

    for number in _heeded():
        signal.signal(number, lambda number, _: os.kill(child, number))
    signal.signal(signal.SIGALRM, listen)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    ended = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.setitimer(signal.ITIMER_REAL, 0)
    for number in _heeded():
        signal.signal(number, signal.SIG_DFL)
    return ended, is_stuck


def _crash(child: int, ended: int, *, is_stuck: bool) -> Crash:
    if is_stuck:
        return Crash(child, "timed out in code that cannot be interrupted", is_exit=False)
    if ended >= 0:
        return Crash(child, f"exit status {ended}", is_exit=True)
    if -ended not in (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT, signal.SIGTRAP):
        # It was killed, and so the command is.
        os.kill(os.getpid(), -ended)
    return Crash(child, signal.strsignal(-ended) or f"signal {-ended}", is_exit=False)
