"""What the pools of threads and of tasks share: many calls at once, with a time limit on each."""

import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from evalstore.systems.calls import Caller, CaseError, Question

if TYPE_CHECKING:
    import asyncio

# Takes a question, the output, the failure if there was one, and the seconds that the call took.
OnReply = Callable[[Question, Any, BaseException | None, float], None]


class Calls(NamedTuple):
    """The calls that an executor is to make. It takes each question only when it is about to ask it."""

    caller: Caller
    questions: Iterator[Question]
    on_reply: OnReply
    concurrency: int
    timeout: float


class Pool:
    """The caller's thread only watches, so that Ctrl-C reaches it at once. A call in flight is then dropped."""

    def __init__(self, calls: Calls, loop: "asyncio.AbstractEventLoop | None" = None) -> None:
        self._caller, self._questions, self._on_reply, self._concurrency, self._timeout = calls
        self._call = calls.caller.call
        self._loop = loop
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._failure: BaseException | None = None
        self._stopped = False

    def run(self, on_tick: Callable[[], None]) -> None:
        """`on_tick` may raise to stop the run."""
        try:
            self._start()
            while not self._ended.wait(self._watch()):
                on_tick()
        finally:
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

    def _watch(self) -> float:
        """Gives the seconds until it should be called again."""
        return 0.05

    def _stop(self) -> None:
        raise NotImplementedError

    def _timed_out(self) -> CaseError:
        return CaseError(f"timed out after {self._timeout:g} s")

    def _fail(self, error: BaseException) -> None:
        self._stopped = True
        self._failure = self._failure or error
        self._ended.set()
