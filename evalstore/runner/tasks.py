"""The pool for async functions and servers."""

import asyncio
import contextvars
import math
import threading
import time
from concurrent.futures import wait
from typing import Any

from evalstore.runner.loops import WORKER, Task, background_loop, holder_of, retire
from evalstore.runner.pool import Abandoned, Pool, abandon
from evalstore.systems.calls import CaseError, Question, TrialResult
from evalstore.systems.tools.threads import CALLERS_LOOP

_CLEAN_UP_SECONDS = 2
_BLOCKED = "another case's call blocked the event loop"


class TaskPool(Pool[Task]):
    """The time limits are kept from outside the loop, since a function that blocks would hold up its timers."""

    def _start(self) -> None:
        self._context = contextvars.copy_context()
        self._context.run(CALLERS_LOOP.set, self._loop)
        self._workers: set[Task] = set()
        # Those that are overdue, and whose loop has not yet come round to cancelling them.
        self._unheard: set[Task] = set()
        self._answered, self._has_moved = 0, False
        self._watched = time.perf_counter()
        if self._caller.is_remote:
            self._timeout, self._on = math.inf, background_loop(ours=True)
        else:
            self._on = self._loop or background_loop()
        for _ in range(self._concurrency):
            self._add_worker()

    def _add_worker(self, question: Question | None = None) -> None:
        """It begins with `question`, if there is one."""
        loop = self._on

        def start() -> None:
            worker = asyncio.Task(self._work(question), loop=loop)
            self._workers.add(worker)
            worker.add_done_callback(self._workers.discard)

        loop.call_soon_threadsafe(start, context=self._context.copy())

    def _watch(self, now: float) -> float:
        """The time for which one call holds the loop does not count against the others."""
        holder = None if self._caller.is_remote else holder_of(self._on)
        if holder in self._in_flight or holder in self._overdue:
            for worker, (question, since) in self._in_flight.items():
                if worker is not holder:
                    self._in_flight[worker] = question, min(now, since + now - self._watched)
        self._watched = now
        return 0.05

    def _interrupt(self, worker: Task) -> None:
        def cancel() -> None:
            self._unheard.discard(worker)
            worker.cancel()

        self._unheard.add(worker)
        self._on.call_soon_threadsafe(cancel)
        if holder_of(self._on) is worker:
            abandon(self._thread)

    def _has_ended(self, worker: Task) -> bool:
        return worker.done()

    def _is_blocked_by(self, worker: Task) -> bool:
        is_stuck = worker in self._unheard or holder_of(self._on) is worker
        return is_stuck and not worker.done() and worker.get_loop() is self._on

    def _replace(self, worker: Task) -> None:
        if self._is_blocked_by(worker):
            if self._loop:
                # The caller's own loop cannot be replaced, so the others wait for it without losing time.
                self._overdue[worker] = 0
                return
            self._move_to_new_loop()
        self._add_worker()

    def _move_to_new_loop(self) -> None:
        """The calls that were waiting on the blocked loop are made again."""
        blocked, held_up, self._in_flight = self._on, self._in_flight, {}
        retire(blocked)
        self._on, self._has_moved = background_loop(), True
        for worker, (question, _) in held_up.items():
            blocked.call_soon_threadsafe(worker.cancel)
            lost = TrialResult(error=_BLOCKED, unpriced_attempts=1)
            if not self._caller.may_pay_again or self._caller.may_pay_again(question, lost):
                # It stays in flight under the old worker until the new one has begun.
                self._in_flight[worker] = question, time.perf_counter()
                self._add_worker(question)
            else:
                self._on_reply(question, None, CaseError(_BLOCKED, fault="network", evidence=lost), 0)
        # The workers that had no call at the time were lost with the loop.
        self._parked = max(0, self._concurrency - len(self._in_flight) - len(self._overdue) - 1)

    def _take_over(self, worker: Task, question: Question) -> Question | None:
        with self._lock:
            for old, (asked, _) in self._in_flight.items():
                if asked is question:
                    del self._in_flight[old]
                    self._in_flight[worker] = question, time.perf_counter()
                    return question
        return None

    def _stop(self) -> None:
        if not self._loop and any(holder_of(self._on) is worker for worker in self._overdue):
            retire(self._on)
        else:
            wait([asyncio.run_coroutine_threadsafe(self._close(), self._on)], _CLEAN_UP_SECONDS)

    async def _close(self) -> None:
        """Lets the calls in flight clean up before this process ends."""
        workers = [worker for worker in list(self._workers) if worker.get_loop() is self._on]
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
        await self._caller.close()

    async def _work(self, question: Question | None) -> None:
        worker, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert worker
        if loop is not self._on:
            return
        WORKER.set(worker)
        self._take_seat(worker)
        self._thread = threading.get_ident()
        try:
            question = self._take_over(worker, question) if question else self._next_for(worker)
            while question:
                output: Any = None
                failure, started = None, time.perf_counter()
                try:
                    output = await self._call(question)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    failure = self._failure_of(error)
                latency = time.perf_counter() - started
                with self._lock:
                    if self._stopped or loop is not self._on or not self._in_flight.pop(worker, None):
                        return
                    self._on_reply(question, output, failure, latency)
                # A function that never awaits would otherwise keep the loop for good.
                self._answered += 1
                if self._answered % 64 == 0:
                    await asyncio.sleep(0)
                question = self._next_for(worker) if loop is self._on else None
        except Abandoned:
            return  # The call had just returned when its time ran out.
        except BaseException as error:
            if not self._stopped:
                self._fail(error)

    def _failure_of(self, error: BaseException) -> BaseException:
        """A lock or a connection that is tied to the blocked loop raises RuntimeError on the new one."""
        if isinstance(error, Abandoned) or (self._has_moved and type(error) is RuntimeError):
            return CaseError(f"{_BLOCKED}: {error!r}", fault="network")
        return error
