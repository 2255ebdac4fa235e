"""The pool for plain functions and programs."""

import threading
import time
from collections.abc import Awaitable

from evalstore.runner.pool import Pool
from evalstore.systems.calls import Question

# Calls quicker than this end sooner on one thread than on several that fight for the interpreter.
_QUICK_CALL_SECONDS = 0.0002
# Quick calls earn time, up to this much, so that one hiccup of the machine is not taken for a slow function.
_MOST_EARNED_SECONDS = 0.05
_CLEAN_UP_SECONDS = 5


class ThreadPool(Pool):
    def _start(self) -> None:
        self._in_flight: dict[object, tuple[Question, float]] = {}
        self._threads: list[threading.Thread] = []
        self._widened = self._concurrency == 1
        self._earned = 10 * _QUICK_CALL_SECONDS
        self._start_thread()

    def _start_thread(self) -> None:
        # A daemon, because a thread that has timed out cannot be stopped and must not hold up the exit.
        thread = threading.Thread(target=self._work, daemon=True, name="evalstore-worker")
        thread.start()
        self._threads.append(thread)

    def _stop(self) -> None:
        # Calls that end themselves get the time to kill their programs and remove their folders.
        if self._caller.keeps_time:
            deadline = time.monotonic() + _CLEAN_UP_SECONDS
            for thread in self._threads:
                thread.join(max(0, deadline - time.monotonic()))

    def _watch(self) -> float:
        with self._lock:
            now = time.perf_counter()
            for worker, (question, since) in list(self._in_flight.items()):
                if now - since > self._timeout:
                    del self._in_flight[worker]
                    self._on_reply(question, None, self._timed_out(), now - since)
                    self._start_thread()
            waiting = sum(now - since for _, since in self._in_flight.values())
            if not self._widened and self._in_flight and waiting > self._earned:
                self._widened = True
                for _ in range(self._concurrency - 1):
                    self._start_thread()
        return super()._watch() if self._widened else 0.005

    def _work(self) -> None:
        worker = object()
        try:
            while question := self._next_for(worker):
                output, failure = None, None
                started = time.perf_counter()
                try:
                    output = self._call(question)
                    if type(output) is not str and isinstance(output, Awaitable):
                        from evalstore.runner.tasks import wait_for  # Brings asyncio, which is slow to import.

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
        except BaseException as error:
            self._fail(error)

    def _next_for(self, worker: object) -> Question | None:
        with self._lock:
            question = None if self._stopped else next(self._questions, None)
            if question:
                self._in_flight[worker] = question, time.perf_counter()
            elif not self._in_flight and not self._stopped:
                self._ended.set()
            return question
