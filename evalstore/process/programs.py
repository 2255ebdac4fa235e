"""The one way to run a program, and to end it together with all that it started."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

# A shell's way to say that it could not run something.
NOT_RUN_STATUSES = (126, 127)
_POLL_SECONDS = 0.05
# For the pipes to empty after the kill. Only a process that has left the group can hold them longer.
_DRAIN_SECONDS = 2


class Limits(NamedTuple):
    seconds: float
    # For stdout and stderr together.
    output_bytes: int
    # After the program has exited, a child that holds its stdout is waited for until it has been silent this long.
    linger_seconds: float = 0
    # It is called now and then with the program's process ID, and names any other limit that has been passed.
    watch: Callable[[int], str | None] | None = None


class Ended(NamedTuple):
    """How a program ended. A negative `status` is a signal's number."""

    status: int
    stdout: bytes
    stderr: bytes
    seconds: float
    # The limit at which it was killed, in words.
    limit: str | None

    @property
    def cause(self) -> str:
        return self.limit or f"exit status {self.status}"


def run_program(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], stdin: bytes, limits: Limits, stop: threading.Event
) -> Ended:
    """Runs it until it exits, passes a limit, or `stop` is set. Nothing of its process group is left afterwards."""
    started, pipe = time.monotonic(), subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as process:
        try:
            # `communicate` stops writing after its first time-out, so the input has a thread of its own.
            threading.Thread(target=_feed, args=(process.stdin, stdin), daemon=True).start()
            process.stdin = None
            limit = _wait(process, limits, stop)
            seconds = time.monotonic() - started
        finally:
            _kill(process)
        try:
            stdout, stderr = process.communicate(timeout=_DRAIN_SECONDS)
        except subprocess.TimeoutExpired as held:
            stdout, stderr = held.stdout or b"", held.stderr or b""
    if len(stdout) + len(stderr) > limits.output_bytes:
        limit = f"it printed more than the limit of {limits.output_bytes >> 20} MiB"
    return Ended(process.returncode, stdout, stderr, seconds, limit)


def _feed(pipe: IO[bytes], data: bytes) -> None:
    # A program need not read its input.
    with contextlib.suppress(OSError), pipe:
        pipe.write(data)


def _wait(process: "subprocess.Popen[bytes]", limits: Limits, stop: threading.Event) -> str | None:
    """Reads what it prints until there is no more to wait for. Gives the limit that ended it, if any."""
    assert process.stdout
    deadline, heard_at, printed = time.monotonic() + limits.seconds, 0.0, 0
    while True:
        try:
            process.communicate(timeout=_POLL_SECONDS)
            return None
        except subprocess.TimeoutExpired as waiting:
            before, printed = printed, len(waiting.stdout or b"")
            if printed + len(waiting.stderr or b"") > limits.output_bytes:
                return None
        now = time.monotonic()
        # With nothing printed yet, it is a child that will give the output.
        if process.poll() is None or printed != before or (limits.linger_seconds and not printed):
            heard_at = now
        if process.returncode is not None and (process.stdout.closed or now >= heard_at + limits.linger_seconds):
            return None
        if now > deadline or stop.is_set():
            # A short time limit may run out before a silent child has been waited for in full.
            is_answered = process.returncode is not None and now - heard_at > limits.seconds / 2
            return None if is_answered else f"timed out after {limits.seconds:g} s"
        if limits.watch and (passed := limits.watch(process.pid)):
            return passed


def _kill(process: "subprocess.Popen[bytes]") -> None:
    # Windows has no process groups.
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()


def run_tool(
    argv: Sequence[str | Path], *, cwd: Path | None = None, env: Mapping[str, str] | None = None, stdin: bytes = b""
) -> "subprocess.CompletedProcess[bytes]":
    """Runs git, ssh-keygen or the like. It has no limits and keeps the terminal, where it may ask for a passphrase."""
    return subprocess.run(argv, cwd=cwd, env=env, input=stdin, capture_output=True, check=False)
