"""What a cluster's worker does for a trial. It uses the keys in its own environment."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evalstore.process.mounts import Private
from evalstore.runner.executors import LocalExecutor
from evalstore.runner.loops import wait_for
from evalstore.runner.pool import Calls
from evalstore.runner.targets import failure_result, without_secrets
from evalstore.secrets.environment import project_environment
from evalstore.store.store import scratch_store
from evalstore.systems.agent import AgentCaller
from evalstore.systems.calls import Caller, CaseError, Halt, Question, Response, TrialResult
from evalstore.systems.loading import LoadedSystem, load_system
from evalstore.systems.system import System
from evalstore.systems.watching.packages import Environment, current_environment
from evalstore.systems.watching.reads import Reads
from evalstore.values import to_json
from evalstore.version import VERSION
from evalstore_objects import EvalstoreError, InputError, ObjectStore, canonical


@dataclass
class Package:
    """`token` is the same for all systems of one command. `files` have their content and their mode."""

    version: str
    token: str
    name: str
    system: System
    definition: dict[str, Any]
    files: dict[str, tuple[bytes, int]]
    # For an agent: a worker may share the client's disk.
    private: Private | None


class Opaque:
    """Dask looks into lists and tuples, and would take a part of a case for a task or a key."""

    def __init__(self, value: Any) -> None:
        self.value = value


class WorkerReply:
    """A trial's result, or else the cause and the remedy of a halt. A result comes with what the worker has read."""

    environment: Environment | None = None
    reads: Reads | None = None

    def __init__(self, result: TrialResult | None, halt: tuple[str, str | None] | None = None) -> None:
        self._result, self._halt = result, halt

    def unwrapped(self) -> TrialResult:
        if self._halt:
            raise Halt(*self._halt)
        assert self._result
        if self._result.error is not None:
            raise CaseError(self._result.error, self._result.traceback, self._result.fault, self._result)
        return self._result


class _Host:
    """Holds one command's systems at a time, because modules belong to the whole process."""

    def __init__(self) -> None:
        # A system is loaded and let go on one thread, which holds the lock on imports.
        self.thread = ThreadPoolExecutor(1)
        self._token, self._stack = "", ExitStack()
        self._systems: dict[str, tuple[LoadedSystem, Caller]] = {}

    def load(self, package: Package) -> tuple[LoadedSystem, Caller, ObjectStore]:
        if package.version != VERSION:
            raise InputError(
                f"it has evalstore {VERSION}, and the client {package.version}", "install one version on both"
            )
        if package.token != self._token:
            self._stack.close()
            self._token, self._systems, self._objects = package.token, {}, scratch_store().objects
            self.environment = current_environment()
            self._root = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="evalstore-")))
        if package.name not in self._systems:
            for name, (content, mode) in package.files.items():
                if not (path := self._root / name).exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
                    path.chmod(mode & 0o777)
            # A system may open its files by paths that start at the project.
            self._stack.callback(os.chdir, os.getcwd())
            os.chdir(self._root)
            redactor = self._stack.enter_context(project_environment(self._root, package.system.key_variables))
            loaded = self._stack.enter_context(
                load_system(self._objects, self._root, package.name, package.system, redactor)
            )
            if not canonical.same(loaded.definition, package.definition):
                raise InputError(
                    "its environment variables change the system's settings, such as the endpoint",
                    "give the workers the same variables as this machine",
                )
            if package.private and isinstance(loaded.caller, AgentCaller):
                loaded.caller.hide(package.private)
            caller = LocalExecutor().caller_for(loaded)
            caller.prepare()
            if loaded.watcher:
                self._stack.enter_context(loaded.watcher.watching())
            self._systems[package.name] = loaded, caller
        return *self._systems[package.name], self._objects


_HOST = _Host()


def unchanged(package: Opaque) -> Opaque:
    return package


def answer(package: Opaque, task: Opaque) -> WorkerReply:
    question, files, has_budget = task.value
    try:
        loaded, caller, objects = _HOST.thread.submit(_HOST.load, package.value).result()
    except EvalstoreError as error:
        return WorkerReply(None, (f"a worker cannot load it: {error.message}", "fix the workers' environment"))
    if has_budget:
        # The budget is the client's, and cannot be asked from here. So a trial goes on, but nothing is retried.
        caller.may_pay_again = lambda question, so_far: so_far.error is None
    if files:
        with objects.writing() as writer:
            for content in files:
                writer.put("file", content)
    started = time.perf_counter()
    try:
        output = _call(loaded.system, caller, question)
        result = (
            TrialResult(**to_json(output)) if type(output) in (Response, TrialResult) else TrialResult(to_json(output))
        )
    except Halt as halt:
        return WorkerReply(None, (loaded.redactor.redact(str(halt)), halt.remedy))
    except (Exception, SystemExit) as failure:
        result = failure_result(failure, loaded.root)
    if result.latency is None:
        result.latency = time.perf_counter() - started
    reply = WorkerReply(without_secrets(result, loaded.redactor))
    reply.environment = _HOST.environment
    if loaded.watcher:
        _HOST.thread.submit(loaded.watcher.catch_up).result()
        # What a function holds is known best by the client, which pickled it.
        reply.reads = replace(loaded.watcher.reads(), values={}, on_cluster=True)
    return reply


def _call(system: System, caller: Caller, question: Question) -> Any:
    # The pool times each turn of a conversation.
    if caller.keeps_time and not system.user:
        return caller.call(question)
    if caller.is_remote:
        return wait_for(caller.call(question))
    ends: list[Any] = []
    # A pool closes its caller, which has other trials to answer.
    own = Caller(caller.call, is_async=caller.is_async)
    calls = Calls(own, iter([question]), lambda *end: ends.extend(end), 1, system.timeout)
    LocalExecutor().execute(calls, lambda: None)
    _, output, failure, _ = ends
    if failure:
        raise failure
    return output
