"""What the pools of threads and of tasks share: many calls at once, with a time limit on each."""

import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from evalstore.runner import heartbeat
from evalstore.systems.calls import Caller, CaseError, Question
from evalstore.systems.faults.time_outs import fault_of_time_out
from evalstore.systems.traces.traced_call import evidence_of_time_out

if TYPE_CHECKING:
    import asyncio

Worker = TypeVar("Worker")
# Takes a question, the output, the failure if there was one, and the seconds that the call took.
OnReply = Callable[[Question, Any, BaseException | None, float], None]
# Takes a time-out and the seconds that had passed.
OnTimeOut = Callable[[CaseError, float], CaseError]

# Stands in for the next question while that has to wait for the reply to a call in flight.
NOT_YET = Question("", 0, None, "")
# A call that has timed out keeps its place for as long again, within these bounds, so that it can clean up alone.
_LEAST_GRACE_SECONDS, _MOST_GRACE_SECONDS = 1.0, 10.0


class Calls(NamedTuple):
    """The calls that an executor is to make. It takes each question only when it is about to ask it."""

    caller: Caller
    questions: Iterator[Question]
    on_reply: OnReply
    concurrency: int
    timeout: float
    # Puts the replies so far on disk.
    sync: Callable[[], None] = lambda: None


class Seat(NamedTuple):
    """A worker's place in its pool, for a call that has several turns."""

    # Starts the clock anew, with a limit in seconds. The function makes the call's failure of a time-out.
    begin_turn: Callable[[float, OnTimeOut], None]
    failure_of: Callable[[BaseException], BaseException]
    # The caller's own loop, if async functions are to run on that.
    loop: "asyncio.AbstractEventLoop | None"


SEAT: ContextVar[Seat] = ContextVar("seat")


class Abandoned(BaseException):
    """Raised inside a call that has timed out, so that it cannot go on to change what other calls use."""


def abandon(thread: int) -> None:
    """A thread that is waiting inside C code gets the exception as soon as it comes back."""
    import ctypes  # Few runs need it.

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Abandoned))


class Pool(Generic[Worker]):
    """The caller's thread only watches, so that Ctrl-C reaches it at once. A call in flight is then dropped."""

    def __init__(self, calls: Calls, loop: "asyncio.AbstractEventLoop | None" = None) -> None:
        self._caller, self._questions, self._on_reply, self._concurrency, self._timeout, _ = calls
        self._call = calls.caller.call
        self._loop = loop
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._failure: BaseException | None = None
        self._stopped = self._exhausted = False
        # Each worker's question, and the time from which its limit counts.
        self._in_flight: dict[Worker, tuple[Question, float]] = {}
        # The workers whose calls have timed out, and when each is replaced whether it has ended or not.
        self._overdue: dict[Worker, float] = {}
        # How many workers left because their question had to wait.
        self._parked = 0
        # For a worker in a conversation: its question, and the terms of the current turn.
        self._turns: dict[Worker, tuple[Question, float, OnTimeOut]] = {}

    def run(self, on_tick: Callable[[], None]) -> None:
        """`on_tick` may raise to stop the run."""
        try:
            heartbeat.beat(self._timeout)
            self._start()
            while not self._ended.wait(self._check()):
                heartbeat.beat(self._timeout)
                on_tick()
        finally:
            heartbeat.rest()
            self._stopped = True
            # Whoever holds the lock is recording an answer, and may finish.
            with self._lock:
                pass
            self._caller.stop()
            self._stop()
        if self._failure:
            raise self._failure

    def _start(self) -> None:
        raise NotImplementedError

    def _add_worker(self) -> None:
        raise NotImplementedError

    def _watch(self, now: float) -> float:
        """Called with the lock, before time limits are checked. Gives the seconds until it should be called again."""
        raise NotImplementedError

    def _interrupt(self, worker: Worker) -> None:
        raise NotImplementedError

    def _replace(self, worker: Worker) -> None:
        """For an overdue worker that has ended, or whose grace is over."""
        self._add_worker()

    def _has_ended(self, worker: Worker) -> bool:
        raise NotImplementedError

    def _stop(self) -> None:
        raise NotImplementedError

    def _failure_of(self, error: BaseException) -> BaseException:
        return error

    def _take_seat(self, worker: Worker) -> None:
        SEAT.set(Seat(partial(self._begin_turn, worker), self._failure_of, self._loop))

    def _begin_turn(self, worker: Worker, seconds: float, on_time_out: OnTimeOut) -> None:
        with self._lock:
            if self._stopped or worker not in self._in_flight:
                raise Abandoned
            question, _ = self._in_flight[worker]
            self._in_flight[worker] = question, time.perf_counter()
            self._turns[worker] = question, seconds, on_time_out

    def _check(self) -> float:
        with self._lock:
            now = time.perf_counter()
            pause = self._watch(now)
            for worker, (question, since) in list(self._in_flight.items()):
                asked, limit, on_time_out = self._turns.get(worker, (None, 0, None))
                if asked is not question:
                    limit, on_time_out = self._timeout, None
                if now - since > limit:
                    self._time_out(worker, question, now - since, limit, on_time_out)
            if self._turns:
                self._turns = {worker: turn for worker, turn in self._turns.items() if worker in self._in_flight}
            for worker, until in list(self._overdue.items()):
                if self._has_ended(worker) or now > until:
                    del self._overdue[worker]
                    self._replace(worker)
        return pause

    def _time_out(
        self, worker: Worker, question: Question, seconds: float, limit: float, on_time_out: OnTimeOut | None
    ) -> None:
        del self._in_flight[worker]
        fault, evidence = fault_of_time_out(worker), evidence_of_time_out(worker)
        failure = CaseError(f"timed out after {limit:g} s", None, fault, evidence)
        if on_time_out:
            failure = on_time_out(failure, seconds)
        self._interrupt(worker)
        self._overdue[worker] = time.perf_counter() + min(max(limit, _LEAST_GRACE_SECONDS), _MOST_GRACE_SECONDS)
        self._on_reply(question, None, failure, seconds)
        if self._exhausted and not self._in_flight:
            self._ended.set()

    def _next_for(self, worker: Worker) -> Question | None:
        """None tells the worker to end."""
        with self._lock:
            if self._stopped:
                return None
            question = next(self._questions, None)
            if question is NOT_YET:
                self._parked += 1
                return None
            if question:
                self._in_flight[worker] = question, time.perf_counter()
                if self._parked:
                    self._parked -= 1
                    self._add_worker()
            else:
                self._exhausted = True
                if not self._in_flight:
                    self._ended.set()
            return question

    def _fail(self, error: BaseException) -> None:
        self._stopped = True
        self._failure = self._failure or error
        self._ended.set()
