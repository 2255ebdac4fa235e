"""The pool for async functions and for commands."""

import asyncio
import threading
import time
from collections.abc import Awaitable
from typing import Any

from evalstore.runs.pool import Pool

_loops: list[asyncio.AbstractEventLoop] = []
_loops_lock = threading.Lock()


class TaskPool(Pool):
    def _start(self) -> None:
        self._future = asyncio.run_coroutine_threadsafe(self._supervise(), self._loop or _background_loop())

    def _stop(self) -> None:
        self._future.cancel()
        # The wait lets commands' processes be killed before this one ends.
        self._ended.wait(2)

    async def _supervise(self) -> None:
        try:
            await asyncio.gather(*(self._work() for _ in range(self._concurrency)), return_exceptions=True)
        finally:
            self._ended.set()

    async def _work(self) -> None:
        try:
            while not self._stopped and (question := next(self._questions, None)):
                output, failure = None, None
                started = time.perf_counter()
                try:
                    async with asyncio.timeout(self._timeout) as limit:
                        output = await self._call(question)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    failure = self._timed_out() if limit.expired() else error
                latency = time.perf_counter() - started
                with self._lock:
                    if not self._stopped:
                        self._record(question, output, failure, latency)
                # A function that never awaits would otherwise keep the loop, and its cancelled timers, for good.
                self._answered += 1
                if self._answered % 64 == 0:
                    await asyncio.sleep(0)
        except BaseException as error:
            if not self._stopped:
                self._fail(error)


def wait_for(pending: Awaitable[Any], loop: asyncio.AbstractEventLoop | None = None) -> Any:
    """Awaits from a thread that has no loop of its own."""

    async def awaited() -> Any:
        return await pending

    return asyncio.run_coroutine_threadsafe(awaited(), loop or _background_loop()).result()


def _background_loop() -> asyncio.AbstractEventLoop:
    """One for the life of the process, because a client that a function keeps is tied to the loop it first met."""
    with _loops_lock:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, daemon=True, name="evalstore-loop").start()
        return _loops[0]
