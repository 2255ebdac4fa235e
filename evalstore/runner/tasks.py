"""The pool for async functions and servers."""

import asyncio
import sys
import threading
import time
from collections.abc import Awaitable
from typing import Any

from evalstore.runner.pool import Pool
from evalstore.systems.calls import Question

_loops: dict[bool, asyncio.AbstractEventLoop] = {}
_loops_lock = threading.Lock()


class TaskPool(Pool):
    def _start(self) -> None:
        self._answered = 0
        loop = _background_loop(ours=True) if self._caller.is_remote else self._loop or _background_loop()
        self._future = asyncio.run_coroutine_threadsafe(self._supervise(), loop)

    def _stop(self) -> None:
        self._future.cancel()
        # The wait lets the calls in flight clean up before this process ends.
        self._ended.wait(2)

    async def _supervise(self) -> None:
        try:
            await asyncio.gather(*(self._work() for _ in range(self._concurrency)), return_exceptions=True)
        finally:
            await self._caller.close()
            self._ended.set()

    async def _call_in_time(self, question: Question) -> Any:
        try:
            async with asyncio.timeout(self._timeout) as limit:
                return await self._call(question)
        except Exception:
            if limit.expired():
                raise self._timed_out() from None
            raise

    async def _work(self) -> None:
        call = self._call if self._caller.is_remote else self._call_in_time
        try:
            while not self._stopped and (question := next(self._questions, None)):
                output, failure = None, None
                started = time.perf_counter()
                try:
                    output = await call(question)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    failure = error
                latency = time.perf_counter() - started
                with self._lock:
                    if not self._stopped:
                        self._on_reply(question, output, failure, latency)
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


def _background_loop(*, ours: bool = False) -> asyncio.AbstractEventLoop:
    """For the life of the process, because a client that a function keeps is tied to the loop it first met.

    Our own requests get the faster uvloop. Users' code gets the standard loop, which some libraries patch.
    """
    with _loops_lock:
        if ours not in _loops:
            if sys.platform != "win32" and ours:
                import uvloop

                _loops[ours] = uvloop.new_event_loop()
            else:
                _loops[ours] = asyncio.new_event_loop()
            threading.Thread(target=_loops[ours].run_forever, daemon=True, name="evalstore-loop").start()
        return _loops[ours]
