"""What a failed attempt means for its trial: try again, record the failure, or stop the run."""

import random
from typing import Literal, NamedTuple, TypeAlias

from msgspec.structs import asdict, replace

from evalstore.systems.calls import Caller, CaseError, FaultKind, Halt, Question, Response, TrialResult
from evalstore.systems.sums import added

Meaning: TypeAlias = Literal[
    # An answer: the provider's filter refused the prompt or the reply.
    "filtered",
    # The system's own failure, on this case's content.
    "case",
    # The system's own failure, which may be about its settings, and so about every case.
    "request",
    # Unknown: a passing fault.
    "outage",
    # Unknown: the server asks for fewer requests.
    "rate limit",
    # Unknown: no reply came in time.
    "time-out",
    # Unknown, and the same request would meet it again.
    "blocked",
    # Every case would meet it, until the user does something.
    "halt",
]

_FAULTS: dict[Meaning, FaultKind | None] = {"filtered": None, "case": None, "request": "request"}
_MAX_ATTEMPTS = 120
# Each of these attempts is paid for, so there are few.
_RETRIES_AFTER_TIME_OUT = 1
_RETRIES_AFTER_BILL = 2


class FailedAttempt(NamedTuple):
    """An attempt that gave no output. With a `remedy`, it stops the run once no retry is left."""

    meaning: Meaning
    message: str
    detail: str | None = None
    # The seconds that the server asks us to wait.
    delay: float | None = None
    remedy: str | None = None
    # What is known of the call all the same, with its cost.
    evidence: Response | None = None
    may_be_billed: bool = False

    @property
    def fault(self) -> FaultKind | None:
        return _FAULTS.get(self.meaning, "network")


class Retries(NamedTuple):
    """How many further attempts follow each kind of passing fault."""

    outage: int
    rate_limit: int
    time_out: int = _RETRIES_AFTER_TIME_OUT
    billed: int = _RETRIES_AFTER_BILL

    def unless_set(self, retries: int | None) -> "Retries":
        """A system's own `retries` hold for every kind."""
        return self if retries is None else Retries(retries, retries, retries, retries)


class Attempts:
    """The attempts at one call, from its first failure on, with what they cost.

    `earlier` is what the trial's other calls have used, which a budget is told too.
    """

    def __init__(
        self, caller: Caller, question: Question, retries: Retries, earlier: TrialResult | None = None
    ) -> None:
        self._caller, self._question, self._retries, self._earlier = caller, question, retries, earlier
        self._failures = self._time_outs = self._billed = 0
        # The trial's result if no other attempt were made.
        self._result = TrialResult(attempts=0)

    def failed(self, attempt: FailedAttempt, latency: float, *, is_queued: bool = False) -> float | None:
        """Books an attempt, and gives the seconds to wait before the next, or None if there is to be none.

        One that `is_queued` was turned away while others got through, and uses up no retry.
        """
        self._last = attempt
        result = self._booked(attempt.evidence or Response(None), latency)
        result.error, result.traceback, result.fault = attempt.message, attempt.detail, attempt.fault
        if attempt.may_be_billed and result.cost is None:
            result.unpriced_attempts = (result.unpriced_attempts or 0) + 1
        self._result = result
        if not is_queued:
            self._failures += 1
        if attempt.meaning == "time-out":
            self._time_outs += 1
        if result.cost:
            self._billed += 1
        if not self._has_retry_left():
            return None
        may_pay_again = self._caller.may_pay_again
        so_far = added(self._earlier, result) if self._earlier else result
        if (attempt.may_be_billed or result.cost) and may_pay_again and not may_pay_again(self._question, so_far):
            return None
        if attempt.delay is not None:
            return attempt.delay * random.uniform(1, 1.1)
        return min(0.25 * 2.0**self._failures, 30) * random.uniform(0.75, 1.25)

    def answered(self, response: Response, latency: float) -> TrialResult:
        """The answer of the last attempt, with what the others cost."""
        return self._booked(response, latency)

    def give_up(self, halt: Halt | None = None) -> TrialResult:
        """Gives a filter's refusal, and raises CaseError or Halt for any other failure. `halt` ended the waiting."""
        last, result = self._last, self._result
        if last.meaning == "filtered":
            output = result.output or ""
            return replace(result, output=output, refusal=last.message, error=None, traceback=None)
        if last.remedy:
            halt = Halt(last.message, last.remedy)
        # A halt leaves no record. What was paid for needs one, and the next trial will meet the same fault.
        if halt and not result.known_spend and not result.unpriced_attempts:
            raise halt from None
        raise CaseError(last.message, last.detail, last.fault, result) from None

    def _booked(self, response: Response, latency: float) -> TrialResult:
        earlier, result = self._result, TrialResult(**asdict(response))
        result.attempts = (earlier.attempts or 0) + 1
        result.retry_cost = earlier.known_spend or None
        result.unpriced_attempts = earlier.unpriced_attempts
        if result.latency is None:
            result.latency = latency
        return result

    def _has_retry_left(self) -> bool:
        retries, meaning = self._retries, self._last.meaning
        if meaning not in ("outage", "rate limit", "time-out") or self._result.attempts == _MAX_ATTEMPTS:
            return False
        most = retries.rate_limit if meaning == "rate limit" else retries.outage
        return max(self._failures, 1) <= most and self._time_outs <= retries.time_out and self._billed <= retries.billed
