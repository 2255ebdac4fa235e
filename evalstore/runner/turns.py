"""Several systems behind one pool, taking turns, so that a service's drift hits all of them alike."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from evalstore.runner.pool import NOT_YET
from evalstore.systems.calls import Caller, Question, TrialResult


class Interleaved(Caller):
    def __init__(self, callers: Sequence[Caller]) -> None:
        super().__init__(
            lambda question: callers[question.system].call(question), is_async=all(each.is_async for each in callers)
        )
        self.callers = callers
        if any(each.may_pay_again for each in callers):
            self.may_pay_again = self._may_pay_again
        self.is_remote, self.keeps_time = (
            all(each.is_remote for each in callers),
            all(each.keeps_time for each in callers),
        )

    def _may_pay_again(self, question: Question, so_far: TrialResult) -> bool:
        ask = self.callers[question.system].may_pay_again
        return ask is None or ask(question, so_far)

    def stop(self) -> None:
        for caller in self.callers:
            caller.stop()

    async def close(self) -> None:
        for caller in self.callers:
            await caller.close()


def in_turns(systems: Sequence[Iterator[Question]], is_halted: Callable[[], bool]) -> Iterator[Question]:
    """Another system opens each round, so that none is always the one that warms a cache.

    Taking a question reserves its cost, so none is taken once `is_halted`.
    """
    waiting = deque(enumerate(systems))
    while waiting:
        for place, questions in list(waiting):
            while (question := None if is_halted() else next(questions, None)) is NOT_YET:
                yield NOT_YET
            if question:
                yield question._replace(system=place)
            else:
                waiting.remove((place, questions))
        waiting.rotate(-1)
