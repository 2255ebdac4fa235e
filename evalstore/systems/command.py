"""Calls a program: the input on stdin, the output on stdout."""

import asyncio
import contextlib
import os
import shutil
import signal
import sys
from pathlib import Path

from evalstore.systems.calls import Caller, CaseError, Question
from evalstore.systems.system import System
from evalstore.text import as_text
from evalstore.values import MAX_VALUE_BYTES
from evalstore_objects import InputError

_STDERR_KEPT = 64 << 10


def command_caller(root: Path, system: System, owner: str) -> Caller:
    program, *arguments = system.argv
    found = shutil.which(root / program if os.path.dirname(program) else program)
    if found is None:
        if (root / program).is_file():
            raise InputError(f"{owner}: {program} cannot be run", f"use ./ before its name, and chmod +x {program}")
        raise InputError(f"{owner}: the program {program} was not found", "paths start at the project's folder")
    environment = dict(os.environ)
    if system.prompt:
        environment["EVALSTORE_PROMPT"] = str(root / system.prompt)
    if system.model:
        environment["EVALSTORE_MODEL"] = system.model

    async def call(question: Question) -> str:
        trial = {"EVALSTORE_TRIAL": str(question.trial), "EVALSTORE_PARAMS": as_text(system.params_for(question.trial))}
        transport, child = await asyncio.get_running_loop().subprocess_exec(
            _Child, found, *arguments, cwd=root, env=environment | trial, start_new_session=True
        )
        try:
            stdin = transport.get_pipe_transport(0)
            assert isinstance(stdin, asyncio.WriteTransport)
            stdin.write(as_text(question.input).encode("utf-8", "surrogatepass"))
            stdin.write_eof()
            await child.done.wait()
        finally:
            if not child.finished and sys.platform != "win32":
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(transport.get_pid(), signal.SIGKILL)
            transport.close()
        return child.output(transport.get_returncode())

    return Caller(call, is_async=True)


class _Child(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.done = asyncio.Event()
        self.finished = False
        self._stdout = bytearray()
        self._stderr = bytearray()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr += data
            del self._stderr[:-_STDERR_KEPT]
        else:
            self._stdout += data
            if len(self._stdout) > MAX_VALUE_BYTES:
                self.done.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.finished = True
        self.done.set()

    def output(self, status: int | None) -> str:
        stderr = self._stderr.decode(errors="replace").strip()
        if len(self._stdout) > MAX_VALUE_BYTES:
            raise CaseError("the output is past the limit of 64 MiB", stderr or None)
        if status:
            cause = f"exit status {status}" if status > 0 else f"killed by signal {-status}"
            last_line = stderr.rpartition("\n")[2]
            raise CaseError(f"{cause}: {last_line}" if stderr else cause, stderr or None)
        text = self._stdout.decode(errors="surrogateescape")
        return text.removesuffix("\n").removesuffix("\r") if text.endswith("\n") else text
