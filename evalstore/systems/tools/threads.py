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


class Ended(NamedTuple):
    """What a call returned, or else raised."""

    value: Any = None
    error: BaseException | None = None


class _Threads:
    """As many as there are calls at once. They are daemons, since the standard pool waits at exit for a hung call."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Ended]]] = SimpleQueue()
        self._lock, self._idle = threading.Lock(), 0

    def submit(self, call: Callable[[], Any]) -> asyncio.Future[Ended]:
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

    def _run(self, call: Callable[[], Any], future: asyncio.Future[Ended]) -> None:
        try:
            ended = Ended(call())
        except BaseException as error:
            ended = Ended(error=error)
        with self._lock:
            self._idle += 1
        future.get_loop().call_soon_threadsafe(_hand_over, future, ended)


def _hand_over(future: asyncio.Future[Ended], ended: Ended) -> None:
    if not future.cancelled():
        future.set_result(ended)


_THREADS = _Threads()


@cache
def _tools_loop() -> asyncio.AbstractEventLoop:
    """For the life of the process, because a client that a tool keeps is tied to the loop that it first met."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="evalstore-tools-loop").start()
    return loop


async def _awaited(call: Callable[[], Awaitable[Any]]) -> Ended:
    try:
        return Ended(await call())
    except BaseException as error:
        return Ended(error=error)


async def run_tool(call: Callable[[], Any], *, is_async: bool) -> Ended:
    if not is_async:
        ended = await _THREADS.submit(call)
        # A decorator may hide that a function is async.
        return await run_tool(lambda: ended.value, is_async=True) if inspect.isawaitable(ended.value) else ended
    loop = CALLERS_LOOP.get() or _tools_loop()
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_awaited(call), loop))
