"""Does evalstore's own work on several cores. The work must change nothing, since it is done again if a fork fails."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")

# With fewer trials to go through, forking costs about as much as it saves.
FEWEST_TRIALS_TO_FORK = 50_000
# Each fork may hold a run's scores in memory.
_MOST_FORKS = 4
_is_a_fork = False


class _Fork(Generic[T]):
    def __init__(self, work: Callable[[], T]) -> None:
        from multiprocessing import Pipe  # Slow to import.

        self._work = work
        self.connection, sending = Pipe(duplex=False)
        self._process = os.fork()
        if not self._process:
            self._serve(sending)
        sending.close()

    def _serve(self, sending: "Connection") -> None:
        global _is_a_fork
        try:
            _is_a_fork = True
            self.connection.close()
            sending.send(self._work())
        finally:
            os._exit(0)

    def result(self) -> T:
        """An error in the fork is met again here, with its traceback."""
        with suppress(EOFError, OSError):
            result: T = self.connection.recv()
            return result
        return self._work()

    def close(self) -> None:
        import signal

        if not self.connection.closed:
            self.connection.close()
            os.kill(self._process, signal.SIGKILL)
            os.waitpid(self._process, 0)


def _cores(trials: int) -> int:
    # A fork is safe only on Linux, and only while no other thread can hold a lock.
    if trials < FEWEST_TRIALS_TO_FORK or sys.platform != "linux" or threading.active_count() > 1 or _is_a_fork:
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_FORKS)


@contextmanager
def meanwhile(work: Callable[[], T], trials: int) -> Iterator[Callable[[], T]]:
    """Starts work that goes through this many trials, and gives the function that waits for its result."""
    if _cores(trials) == 1:
        yield work
        return
    with closing(_Fork(work)) as fork:
        yield fork.result


def in_parallel(works: Sequence[Callable[[], T]], trials: int) -> list[T]:
    """The results in order. Together the works go through this many trials."""
    cores = _cores(trials)
    if cores == 1 or len(works) < 2:
        return [work() for work in works]
    from multiprocessing.connection import wait

    results: dict[int, T] = {}
    running: dict[object, tuple[int, _Fork[T]]] = {}
    with ExitStack() as stack:
        while len(results) < len(works):
            place = len(results) + len(running)
            if place < len(works) and len(running) < cores:
                fork = stack.enter_context(closing(_Fork(works[place])))
                running[fork.connection] = place, fork
                continue
            place, fork = running.pop(wait([fork.connection for _, fork in running.values()])[0])
            results[place] = fork.result()
            fork.close()
    return [results[place] for place in range(len(works))]
