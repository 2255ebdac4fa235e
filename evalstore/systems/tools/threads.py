"""Runs tools away from the loop that makes the requests, so that a slow one holds up no other trial."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

_IDLE_SECONDS = 5
# The loop of the program that awaits the run, if one does. Its async tools may hold clients that are tied to it.
CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)


class CallResult(NamedTuple):
    """What a call returned, or else raised."""

    value: Any = None
    error: BaseException | None = None


class _Threads:
    """As many as there are calls at once. They are daemons, since the standard pool waits at exit for a hung call."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[CallResult]]] = SimpleQueue()
        self._lock, self._idle = threading.Lock(), 0

    def submit(self, call: Callable[[], Any]) -> asyncio.Future[CallResult]:
        future = asyncio.get_running_loop().create_future()
        if not self._take_idle():
            threading.Thread(target=self._work, daemon=True, name="evalstore-tool").start()
        self._calls.put((call, future))
        return future

    def _take_idle(self) -> bool:
        with self._lock:
            if not self._idle:
                return False
            self._idle -= 1
            return True

    def _work(self) -> None:
        while True:
            try:
                self._run(*self._calls.get(timeout=_IDLE_SECONDS))
            except Empty:
                if self._take_idle():
                    return

    def _run(self, call: Callable[[], Any], future: asyncio.Future[CallResult]) -> None:
        try:
            result = CallResult(call())
        except BaseException as error:
            result = CallResult(error=error)
        with self._lock:
            self._idle += 1
        future.get_loop().call_soon_threadsafe(_hand_over, future, result)


def _hand_over(future: asyncio.Future[CallResult], result: CallResult) -> None:
    if not future.cancelled():
        future.set_result(result)


_THREADS = _Threads()


@cache
def _tools_loop() -> asyncio.AbstractEventLoop:
    """For the life of the process, because a client that a tool keeps is tied to the loop that it first met."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="evalstore-tools-loop").start()
    return loop


async def _awaited(call: Callable[[], Awaitable[Any]]) -> CallResult:
    try:
        return CallResult(await call())
    except BaseException as error:
        return CallResult(error=error)


async def call_apart(call: Callable[[], Any], *, is_async: bool) -> CallResult:
    if not is_async:
        result = await _THREADS.submit(call)
        # A decorator may hide that a function is async.
        return await call_apart(lambda: result.value, is_async=True) if inspect.isawaitable(result.value) else result
    loop = CALLERS_LOOP.get() or _tools_loop()
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_awaited(call), loop))
