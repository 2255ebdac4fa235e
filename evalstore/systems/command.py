"""Calls a program: the input on stdin, the output on stdout."""

import asyncio
import math
import os
import shutil
from pathlib import Path
from typing import Any

from evalstore.process.programs import kill_group
from evalstore.systems.calls import Caller, CaseError, Measured, Question
from evalstore.systems.modules import ProjectModules
from evalstore.systems.system import System
from evalstore.text import as_text
from evalstore.values import MAX_VALUE_BYTES
from evalstore_objects import InputError, canonical

_STDERR_KEPT = 64 << 10


def find_program(root: Path, program: str, owner: str) -> str:
    if found := shutil.which(root / program if os.path.dirname(program) else program):
        return str(found)
    if (root / program).is_file():
        raise InputError(f"{owner}: {program} cannot be run", f"use ./ before its name, and chmod +x {program}")
    raise InputError(f"{owner}: the program {program} was not found", "paths start at the project's folder")


def follow_scripts(modules: ProjectModules, argv: list[str]) -> None:
    """Adds the Python scripts that a command names, and what they import."""
    names = [word for word in argv if word.endswith(".py")]
    if "-m" in argv[:-1]:
        module = argv[argv.index("-m") + 1].replace(".", "/")
        names += (f"{module}.py", f"{module}/__init__.py", f"{module}/__main__.py")
    scripts = [modules.root / name for name in names if os.path.isfile(modules.root / name)]
    for script in scripts:
        modules.source(script)
    modules.follow_imports(*(script.parent for script in scripts))


def command_caller(root: Path, system: System, owner: str) -> Caller:
    program, *arguments = system.argv
    found = find_program(root, program, owner)
    environment = dict(os.environ)
    if system.prompt:
        environment["EVALSTORE_PROMPT"] = str(root / system.prompt)
    if system.model:
        environment["EVALSTORE_MODEL"] = system.model

    async def call(question: Question) -> str | Measured:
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
            if not child.finished:
                kill_group(transport.get_pid())
            transport.close()
        output = child.output(transport.get_returncode())
        return _measured(output) if system.benchmark else output

    return Caller(call, is_async=True)


def _measured(output: str) -> Measured:
    last = output.strip().rpartition("\n")[2].strip()
    try:
        found: Any = canonical.decode(last.encode()) if last.startswith("{") else {"primary": float(last)}
        scores = {**(found.get("sub_scores") or {}), "primary": found["primary"]}
        if all(isinstance(value, int | float) and math.isfinite(value) for value in scores.values()):
            return Measured(output, {name: float(value) for name, value in scores.items()})
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        pass
    raise CaseError('its last line is neither a number nor {"primary": NUMBER, "sub_scores": {…}}', last or None)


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
