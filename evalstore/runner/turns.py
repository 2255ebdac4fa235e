"""Several systems behind one pool, taking turns, so that a service's drift hits all of them alike."""

from collections import deque
from collections.abc import Iterator, Sequence

from evalstore.systems.calls import Caller, Question


class Interleaved(Caller):
    def __init__(self, callers: Sequence[Caller]) -> None:
        super().__init__(
            lambda question: callers[question.system].call(question), is_async=all(each.is_async for each in callers)
        )
        self._callers = callers
        self.is_remote, self.keeps_time = (
            all(each.is_remote for each in callers),
            all(each.keeps_time for each in callers),
        )

    def stop(self) -> None:
        for caller in self._callers:
            caller.stop()

    async def close(self) -> None:
        for caller in self._callers:
            await caller.close()


def in_turns(systems: Sequence[Iterator[Question]]) -> Iterator[Question]:
    """Another system opens each round, so that none is always the one that warms a cache."""
    waiting = deque(enumerate(systems))
    while waiting:
        for place, questions in list(waiting):
            if question := next(questions, None):
                yield question._replace(system=place)
            else:
                waiting.remove((place, questions))
        waiting.rotate(-1)
