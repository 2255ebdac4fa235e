"""Executors decide where and how calls are made. The runner decides which, and keeps their results."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from evalstore.runner.pool import Calls
from evalstore.runner.threads import ThreadPool
from evalstore.systems.calls import Caller
from evalstore.systems.loading import LoadedSystem

if TYPE_CHECKING:
    import asyncio


class Executor(Protocol):
    def caller_for(self, loaded: LoadedSystem) -> Caller:
        """Raises InputError for a system that this executor cannot ask."""

    def execute(self, calls: Calls, on_tick: Callable[[], None]) -> None:
        """Returns when every question has had its reply. It calls `on_tick` often, which may raise to stop it."""


class LocalExecutor:
    """Makes the calls in this process: on threads, or for an async caller, on `loop` or a loop of its own."""

    def __init__(self, loop: "asyncio.AbstractEventLoop | None" = None) -> None:
        self._loop = loop

    def caller_for(self, loaded: LoadedSystem) -> Caller:
        if not loaded.system.user:
            return loaded.caller
        from evalstore.runner.conversations import ConversationCaller  # Brings asyncio, which is slow to import.

        return ConversationCaller(loaded)

    def execute(self, calls: Calls, on_tick: Callable[[], None]) -> None:
        if calls.caller.is_async:
            from evalstore.runner.tasks import TaskPool  # Brings asyncio, which is slow to import.

            TaskPool(calls, self._loop).run(on_tick)
        else:
            ThreadPool(calls, self._loop).run(on_tick)
