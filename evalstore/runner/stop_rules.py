"""Reasons to stop a run that no single call shows."""

from collections.abc import Collection
from typing import Protocol

from evalstore.systems.calls import Halt, Question, TrialResult

_FIRST_CALLS = 8
_FEWEST_FIRST_CALLS = 3
_NETWORK_ERRORS_IN_A_ROW = 20


class StopRule(Protocol):
    """Sees each question before it is asked, and each result. Either method stops the run by giving a Halt."""

    def before(self, question: Question) -> Halt | None: ...

    def after(self, question: Question, result: TrialResult) -> Halt | None: ...


class FirstCallsFailed(Halt):
    """It stops even a run that has no question left, since such a run holds no answer."""


class CircuitBreaker:
    """Stops when a server fails all of a run's first calls, or many in a row later on.

    The first calls are counted as they start, since refusals come back sooner than answers. Trials that failed
    or were rejected before don't count, so that a resumed run always gets further.
    """

    def __init__(
        self,
        calls: int,
        *,
        has_answers: bool,
        failed_before: Collection[tuple[str, int]] = (),
        rejected_before: Collection[tuple[str, int]] = (),
    ) -> None:
        calls -= len(rejected_before)
        self._first_to_start = 0 if has_answers or calls < _FEWEST_FIRST_CALLS else min(calls, _FIRST_CALLS)
        self._first_in_flight: set[tuple[str, int]] = set()
        self._failed_before, self._rejected_before = failed_before, rejected_before
        self._in_a_row = 0

    def before(self, question: Question) -> None:
        if self._first_to_start and (question.case, question.trial) not in self._rejected_before:
            self._first_to_start -= 1
            self._first_in_flight.add((question.case, question.trial))

    def after(self, question: Question, result: TrialResult) -> Halt | None:
        if result.fault is None or result.attempts is None:
            self._first_to_start = self._in_a_row = 0
            self._first_in_flight.clear()
            return None
        trial = question.case, question.trial
        if trial in self._first_in_flight:
            self._first_in_flight.remove(trial)
            if not self._first_in_flight and not self._first_to_start:
                remedy = "check the system's settings and the server"
                return FirstCallsFailed(f"its first calls all failed: {result.error}", remedy)
        if result.fault == "network" and trial not in self._failed_before:
            self._in_a_row += 1
        if self._in_a_row < _NETWORK_ERRORS_IN_A_ROW:
            return None
        return Halt(f"{self._in_a_row} calls in a row failed: {result.error}", "wait until the server has recovered")
