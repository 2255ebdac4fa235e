"""The pool for plain functions and programs."""

import threading
import time
from collections.abc import Awaitable

from evalstore.runner.pool import Abandoned, Pool, abandon

# Calls quicker than this end sooner on one thread than on several that fight for the interpreter.
_QUICK_CALL_SECONDS = 0.0002
# Quick calls earn time, up to this much, so that one hiccup of the machine is not taken for a slow function.
_MOST_EARNED_SECONDS = 0.05
_CLEAN_UP_SECONDS = 5


class ThreadPool(Pool[threading.Thread]):
    def _start(self) -> None:
        self._widened = self._concurrency == 1
        self._earned = 10 * _QUICK_CALL_SECONDS
        self._add_worker()

    def _add_worker(self) -> None:
        # A daemon, because a thread that is stuck in C code cannot be stopped and must not hold up the exit.
        threading.Thread(target=self._work, daemon=True, name="evalstore-worker").start()

    def _stop(self) -> None:
        # Calls that end themselves get the time to kill their programs and remove their folders.
        deadline = time.monotonic() + _CLEAN_UP_SECONDS
        for thread in list(self._in_flight):
            if self._caller.keeps_time:
                thread.join(max(0, deadline - time.monotonic()))
            else:
                self._interrupt(thread)

    def _watch(self, now: float) -> float:
        if not self._widened and self._in_flight:
            self._widened = sum(now - since for _, since in self._in_flight.values()) > self._earned
            if self._widened:
                for _ in range(self._concurrency - 1):
                    self._add_worker()
        return 0.05 if self._widened else 0.005

    def _interrupt(self, worker: threading.Thread) -> None:
        if worker.ident and worker.is_alive():
            abandon(worker.ident)

    def _has_ended(self, worker: threading.Thread) -> bool:
        return not worker.is_alive()

    def _work(self) -> None:
        worker = threading.current_thread()
        self._take_seat(worker)
        try:
            while question := self._next_for(worker):
                output, failure = None, None
                started = time.perf_counter()
                try:
                    output = self._call(question)
                    if type(output) is not str and isinstance(output, Awaitable):
                        from evalstore.runner.loops import wait_for  # Brings asyncio, which is slow to import.

                        output = wait_for(output, self._loop)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    failure = error
                latency = time.perf_counter() - started
                with self._lock:
                    if self._stopped or not self._in_flight.pop(worker, None):
                        return
                    self._on_reply(question, output, failure, latency)
                    self._earned = min(_MOST_EARNED_SECONDS, self._earned + _QUICK_CALL_SECONDS - latency)
        except Abandoned:
            return  # The call had just returned when its time ran out.
        except BaseException as error:
            self._fail(error)
