"""Tries again where a function, a Runnable, a plug-in or a program has met a server's fault."""

import math
import time
from collections.abc import Awaitable
from functools import cached_property
from typing import Any

import msgspec

from evalstore.systems.calls import Caller, CaseError, Halt, Question, Response, TrialResult
from evalstore.systems.faults.attempts import Attempts, FailedAttempt, Retries
from evalstore.systems.faults.exceptions import read_exception
from evalstore.systems.faults.finish_reasons import read_finish_reason
from evalstore.systems.faults.programs import read_stream, read_traceback
from evalstore.systems.modules import describe_error, describe_traceback
from evalstore.systems.pricing import Pricer
from evalstore.systems.setup import SystemSetup
from evalstore.values import to_json

# Few, because the vendors' SDKs have tried again before they raise.
_RETRIES = Retries(outage=2, rate_limit=2)


class RetryingCall:
    """Stands in for a caller's `call`. An answer, or a failure of the system's own, passes through as it is."""

    def __init__(self, caller: Caller, setup: SystemSetup) -> None:
        self._caller, self._call, self._setup = caller, caller.call, setup
        self._retries = _RETRIES.unless_set(setup.system.retries)
        # A program has its time for each attempt, and a function for all of them together.
        self._seconds = math.inf if caller.keeps_time else setup.system.timeout

    def __call__(self, question: Question) -> Any:
        first = started = time.perf_counter()
        attempts: Attempts | None = None
        while True:
            output, error = None, None
            try:
                output = self._call(question)
            except Exception as raised:
                error = raised
            if type(output) is str and not attempts:
                return output
            if isinstance(output, Awaitable):
                return self._call_async(question, output, first, attempts)
            latency = time.perf_counter() - started
            if (failed := self._failure(output, error, is_first=not attempts)) is None:
                return _outcome(output, error, attempts, latency)
            attempts = attempts or Attempts(self._caller, question, self._retries)
            if (delay := self._delay(attempts, failed, latency, first)) is None:
                return attempts.give_up()
            if self._caller.stopping.wait(delay):
                return attempts.give_up(Halt("the run was stopped"))
            started = time.perf_counter()

    async def _call_async(
        self, question: Question, pending: Awaitable[Any] | None, first: float, attempts: Attempts | None
    ) -> Any:
        import asyncio  # Slow to import.

        while True:
            output, error, started = None, None, time.perf_counter()
            try:
                output = await (pending or self._call(question))
            except Exception as raised:
                error = raised
            latency, pending = time.perf_counter() - started, None
            if (failed := self._failure(output, error, is_first=not attempts)) is None:
                return _outcome(output, error, attempts, latency)
            attempts = attempts or Attempts(self._caller, question, self._retries)
            if (delay := self._delay(attempts, failed, latency, first)) is None:
                return attempts.give_up()
            await asyncio.sleep(delay)

    def _delay(self, attempts: Attempts, failed: FailedAttempt, latency: float, first: float) -> float | None:
        """No attempt is begun that is likely to pass the time-out, which would be the system's own failure."""
        delay = attempts.failed(failed, latency)
        if delay is None or time.perf_counter() - first + delay + latency > self._seconds / 2:
            return None
        return delay

    def _failure(self, output: Any, error: Exception | None, *, is_first: bool) -> FailedAttempt | None:
        """None for an outcome to pass on. The system's own failure is one, unless it follows other attempts."""
        if error is None:
            return self._failure_in(output) if isinstance(output, Response) else None
        if isinstance(error, Halt):
            return None
        failed = read_exception(error)
        if isinstance(error, CaseError):
            result = error.result
            result.cost = self._pricer.cost(result)
            failed = failed or self._reported_failure(result)
        elif failed or not is_first:
            result = TrialResult(error=describe_error(error), traceback=describe_traceback(error, self._setup.root))
        if is_first and (failed is None or failed.meaning in ("case", "request")):
            return None
        failed = failed or FailedAttempt("case", "")
        message = failed.message if result.stream and failed.message else result.error or ""
        return failed._replace(message=self._setup.redactor.redact(message), detail=result.traceback, evidence=result)

    def _reported_failure(self, result: TrialResult) -> FailedAttempt | None:
        failed = read_stream(self._setup.redactor.redact(result.stream)) if result.stream else None
        if failed is None and result.fault == "network":
            return FailedAttempt("outage", "")
        if failed is None and self._caller.keeps_time and (failed := read_traceback(result.traceback or "")):
            return failed._replace(message="")
        return failed

    def _failure_in(self, response: Response) -> FailedAttempt | None:
        failed = read_finish_reason(response) if isinstance(response.finish_reason, str) else None
        if isinstance(response.stream, str):
            failed = failed or read_stream(self._setup.redactor.redact(response.stream))
        if failed is None or failed.meaning in ("case", "request"):
            return None
        evidence = msgspec.convert(to_json(response), type(response))
        evidence.cost = self._pricer.cost(evidence)
        return failed._replace(evidence=evidence)

    @cached_property
    def _pricer(self) -> Pricer:
        return Pricer(self._setup.system)


def _outcome(output: Any, error: Exception | None, attempts: Attempts | None, latency: float) -> Any:
    if error:
        raise error
    if attempts is None:
        return output
    return attempts.answered(output if isinstance(output, Response) else Response(output), latency)
