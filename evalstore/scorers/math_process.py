"""Compares expressions in a process of its own, since no thread can be stopped in the middle of `9^{9^{9^9}}`.

The process runs this file, and imports nothing of evalstore. It takes a line for each pair, and answers with one.
"""

import atexit
import faulthandler
import json
import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

_READY = "ready\n"


class MathProcess:
    """It starts when it is first needed, and again after a comparison that it had to give up."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        atexit.register(self.close)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        """A fork that shared the process would read another's replies."""
        self._lock, self._process = threading.Lock(), None

    def are_equal(self, wanted: str, found: str, timeout: float) -> bool | None:
        """None if it was not decided in time."""
        with self._lock:
            reply = ""
            try:
                process = self._process or self._start()
                assert process.stdin and process.stdout
                with suppress(OSError):
                    print(json.dumps([wanted, found, timeout]), file=process.stdin, flush=True)
                    reply = process.stdout.readline()
            finally:
                if not reply:
                    self.close()
            return reply == "True\n" if reply else None

    def _start(self) -> "subprocess.Popen[str]":
        # -P keeps this folder, which has a json.py and a math.py, off its path.
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert process.stdout
        if (said := process.stdout.readline()) != _READY:
            from evalstore_objects import InputError

            cause = said.strip() or "its process ended"
            raise InputError(f"math-verify could not be loaded: {cause}", "pip install 'evalstore[math]'")
        return process

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


def _serve() -> None:
    logging.disable()
    try:
        import math_verify
    except Exception as error:
        print(repr(error))
        return

    def parsed(expression: str) -> Any:
        # Only its LaTeX parser is used: the one for plain expressions evaluates them as Python.
        latex = math_verify.LatexExtractionConfig(boxed_match_priority=0)
        boxed = f"\\boxed{{{expression}}}"
        return math_verify.parse(boxed, [latex], extraction_mode="first_match", parsing_timeout=None)

    # The first use loads the grammar, which is no part of any comparison's time.
    math_verify.verify(parsed("x+\\frac12"), parsed("\\sqrt{x}"), timeout_seconds=None)
    print(end=_READY, flush=True)
    for line in sys.stdin:
        wanted, found, timeout = json.loads(line)
        # This watchdog needs neither the interpreter's lock nor a signal.
        faulthandler.dump_traceback_later(timeout, exit=True)
        are_equal = math_verify.verify(parsed(wanted), parsed(found), timeout_seconds=None)
        faulthandler.cancel_dump_traceback_later()
        print(bool(are_equal), flush=True)


if __name__ == "__main__":
    _serve()
