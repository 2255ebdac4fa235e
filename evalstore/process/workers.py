"""A Python script that stays running, and answers each line with a line. It may end itself in place of an answer."""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path


class WorkerNotReady(Exception):
    """Its message is what the script printed first, in place of the line "ready"."""


class Worker:
    """It starts when it is first asked, and again after it has ended."""

    def __init__(self, script: Path) -> None:
        self._script = script
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        atexit.register(self.close)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        """A fork that shared the process would read another's replies."""
        self._lock, self._process = threading.Lock(), None

    def ask(self, line: str) -> str | None:
        """None if it ended without an answer."""
        with self._lock:
            reply = ""
            try:
                process = self._process or self._start()
                assert process.stdin and process.stdout
                with suppress(OSError):
                    print(line, file=process.stdin, flush=True)
                    reply = process.stdout.readline()
            finally:
                if not reply:
                    self.close()
            return reply.removesuffix("\n") if reply else None

    def _start(self) -> "subprocess.Popen[str]":
        # -P keeps the script's folder off its path, since that may have a json.py or a math.py.
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", self._script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert process.stdout
        if (said := process.stdout.readline().strip()) != "ready":
            raise WorkerNotReady(said or "its process ended")
        return process

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()
