"""Reasons to stop a run that no single call shows."""

from collections.abc import Collection
from typing import Any

from evalstore.systems.calls import Halt, Question

_FIRST_CALLS = 8
_FEWEST_FIRST_CALLS = 3
_NETWORK_ERRORS_IN_A_ROW = 20


class CircuitBreaker:
    """Opens when a server fails all of a run's first calls, or many in a row later on.

    The first calls are counted as they start, since refusals come back sooner than answers. Trials that `failed_before`
    don't count, so that a resumed run always gets further.
    """

    def __init__(self, calls: int, *, has_answers: bool, failed_before: Collection[tuple[str, int]]) -> None:
        self.is_open = False
        self._to_pick = 0 if has_answers or calls < _FEWEST_FIRST_CALLS else min(calls, _FIRST_CALLS)
        self._first: set[tuple[str, int]] = set()
        self._failed_before = failed_before
        self._in_a_row = 0

    def start(self, question: Question) -> None:
        if self._to_pick:
            self._to_pick -= 1
            self._first.add(question[:2])

    def finish(self, question: Question, result: dict[str, Any]) -> Halt | None:
        if "fault" not in result or "attempts" not in result:
            self._to_pick = self._in_a_row = 0
            self._first.clear()
            return None
        was_first = question[:2] in self._first
        self._first.discard(question[:2])
        if was_first and not self._first and not self._to_pick:
            self.is_open = True
            return Halt(f"its first calls all failed: {result['error']}", "check the system's settings and the server")
        self._in_a_row += result["fault"] == "network" and question[:2] not in self._failed_before
        if self._in_a_row < _NETWORK_ERRORS_IN_A_ROW:
            return None
        return Halt(f"{self._in_a_row} calls in a row failed: {result['error']}", "wait until the server is well")


class Budget:
    """Calls in flight are reckoned at the mean cost so far."""

    def __init__(self, limit: float, spent: float) -> None:
        self._limit, self._earlier = limit, spent
        self._spent = 0.0
        self._started = self._finished = 0

    def start(self) -> Halt | None:
        mean = self._spent / self._finished if self._finished else 0
        committed = self._earlier + self._spent + (self._started - self._finished) * mean
        if committed >= self._limit or committed + mean > self._limit * (1 + 1e-9):
            return Halt(f"one more call would pass the limit of ${self._limit:g}", "raise --max-cost, or leave it out")
        self._started += 1
        return None

    def finish(self, result: dict[str, Any]) -> Halt | None:
        self._finished += 1
        self._spent += result.get("cost", 0)
        if "cost" in result or "error" in result:
            return None
        return Halt("an answer came with no known cost, so the limit cannot be kept", "leave out --max-cost")
