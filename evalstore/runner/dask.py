"""Hands trials to a Dask scheduler. All that a trial needs travels with it, and only the client writes the store."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalstore.extras import needing_extra
from evalstore.runner import dask_worker as worker
from evalstore.runner.executors import LocalExecutor
from evalstore.store.attachments import replace_attachments
from evalstore.store.trees import fixture_of, listing
from evalstore.systems.agent import AgentCaller
from evalstore.systems.calls import Caller, CaseError, Halt, Question
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.watching.reads import Reads
from evalstore.version import VERSION
from evalstore_objects import Hash, InputError, ObjectStore

_REPORTS_REMEMBERED = 16
_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 120


class DaskExecutor(LocalExecutor):
    """Each call in flight is a thread here that waits for a worker."""

    def __init__(self, client: Any, objects: ObjectStore) -> None:
        super().__init__()
        self.client, self.objects, self.token = client, objects, os.urandom(8).hex()

    def caller_for(self, loaded: LoadedSystem) -> Caller:
        if loaded.caller.needs_own_machine:
            raise InputError(
                f"{loaded.name} is a benchmark, whose figures depend on its machine", "leave out --cluster"
            )
        return _Dispatcher(self, loaded)


@contextmanager
def dask_executor(address: str, objects: ObjectStore) -> Iterator[DaskExecutor]:
    with needing_extra("a cluster"):
        from distributed import Client
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"the Dask scheduler at {address} cannot be reached: {error}", "start it, or check its address"
        ) from None
    with client:
        yield DaskExecutor(client, objects)


class _Dispatcher(Caller):
    keeps_time = True

    def __init__(self, cluster: DaskExecutor, loaded: LoadedSystem) -> None:
        super().__init__(self._call, is_async=False)
        self._cluster, self._loaded = cluster, loaded
        self._reported: list[Reads] = []
        paths = [path for path in loaded.prompt.files | loaded.code.files if path[0] != "<"]
        if outside := [path for path in paths if path.startswith("..")]:
            raise InputError(
                f"{loaded.name} uses {outside[0]}, and only files inside the project go to a cluster",
                "move it into the project, or leave out --cluster",
            )
        files = {path: ((loaded.root / path).read_bytes(), (loaded.root / path).stat().st_mode) for path in paths}
        private = loaded.caller.private if isinstance(loaded.caller, AgentCaller) else None
        package = worker.Package(VERSION, cluster.token, loaded.name, loaded.system, loaded.definition, files, private)
        # As a task's result and not as scattered data, so that the scheduler can make it again when a worker is lost.
        self._package = cluster.client.submit(worker.unchanged, worker.Opaque(package), pure=False)

    def _call(self, question: Question) -> Any:
        from distributed import KilledWorker

        client = self._cluster.client
        task = question, self._files_of(question), self.may_pay_again is not None
        future = client.submit(worker.answer, self._package, worker.Opaque(task), pure=False)
        last_seen = time.monotonic()
        while not self.stopping.is_set():
            try:
                result = future.result(timeout=1)
            except TimeoutError:
                last_seen = time.monotonic() if client.nthreads() else last_seen
                if time.monotonic() > last_seen + _SECONDS_WITHOUT_WORKERS:
                    raise Halt("the cluster has no workers", "start one with `dask worker ADDRESS`") from None
            except KilledWorker:
                raise CaseError("each worker that took it died", fault="network") from None
            except Exception as error:
                raise Halt(
                    f"the cluster failed: {error!r}", "see that it is up, with evalstore on each worker"
                ) from None
            else:
                self._take_report(result)
                return result.unwrapped()
        future.cancel()
        raise Halt("it was stopped")

    def _take_report(self, reply: worker.WorkerReply) -> None:
        loaded = self._loaded
        if reply.environment and reply.environment not in loaded.workers:
            loaded.workers.append(reply.environment)
        if loaded.watcher and reply.reads and reply.reads not in self._reported:
            loaded.watcher.add(reply.reads)
            self._reported = [reply.reads, *self._reported[:_REPORTS_REMEMBERED]]

    def _files_of(self, question: Question) -> list[bytes]:
        """Its attachments and its fixture. Hidden tests are no part of an input, and stay here."""
        objects = self._cluster.objects
        names: list[Hash] = []
        replace_attachments(question.input, lambda mark: names.append(mark["hash"]))
        if fixture := fixture_of(question.input):
            names += (fixture["hash"], *(name for _, name in listing(objects, fixture).values()))
        return [objects.get(name, "file") for name in set(names)]
