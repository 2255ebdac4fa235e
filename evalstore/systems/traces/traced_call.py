"""Calls a function with a trace open, and adds the trace and its usage to the answer or the failure."""

import threading
import time
from collections.abc import Awaitable
from functools import cached_property
from typing import Any

import msgspec

from evalstore.systems.calls import Caller, CaseError, Halt, Question, Response, TrialResult
from evalstore.systems.modules import describe_error, describe_traceback
from evalstore.systems.pricing import Pricer
from evalstore.systems.setup import SystemSetup
from evalstore.systems.traces.coverage import TraceCoverage
from evalstore.systems.traces.libraries import FAILURES
from evalstore.systems.traces.spans import SpanRecord
from evalstore.systems.traces.trials import IN_FLIGHT, TRACE, Trace
from evalstore.systems.traces.workers import Jobs
from evalstore.systems.transcripts.parsing import events_of
from evalstore.systems.transcripts.usage import add_usage, unseen_call
from evalstore.values import MAX_VALUE_BYTES, Row, to_json
from evalstore_objects import canonical

_MOST_BYTES = MAX_VALUE_BYTES // 4
_RESPONSES = (Response, TrialResult)
_STRAY = (
    "a thread or task that outlasts its trial made a call, which may have been this one's; "
    "hand the calls to a ThreadPoolExecutor and wait for them, or set concurrency = 1"
)


class TracedCall:
    """Stands in for a caller's `call`. Where nothing was traced, an answer or a failure passes through as it is."""

    def __init__(self, caller: Caller, setup: SystemSetup) -> None:
        self._call, self._setup = caller.call, setup
        self.coverage = TraceCoverage(setup.modules.sources)
        # A system that calls no model has no cost to show. A simulated user's must be known, to keep a limit.
        is_user = setup.is_talking and setup.system.user is None
        is_free = is_user and isinstance(setup.system.python, str) and self.coverage.is_self_contained()
        self._sees_all = is_free or self.coverage.is_whole()
        self.jobs = Jobs()

    def __call__(self, question: Question) -> Any:
        trace = Trace(self)
        IN_FLIGHT.add(trace)
        token = TRACE.set(trace)
        try:
            output = self._call(question)
        except BaseException as error:
            self._raise_with(trace, error)
            raise
        finally:
            TRACE.reset(token)
            IN_FLIGHT.discard(trace)
        if type(output) is not str and isinstance(output, Awaitable):
            return self._awaited(trace, output)
        if trace.spans or trace.has_strays or trace.doubts or self._sees_all or type(output) in _RESPONSES:
            return self._answer(trace, output)
        return output

    async def _awaited(self, trace: Trace, pending: Awaitable[Any]) -> Any:
        import asyncio  # Slow to import.

        if trace.worker == threading.get_ident():
            trace.worker = asyncio.current_task()
        IN_FLIGHT.add(trace)
        TRACE.set(trace)
        try:
            output = await pending
        except BaseException as error:
            self._raise_with(trace, error)
            raise
        finally:
            # Not by a token, since a coroutine that is dropped is closed in any context.
            TRACE.set(None)
            IN_FLIGHT.discard(trace)
        if trace.spans or trace.has_strays or trace.doubts or self._sees_all or type(output) in _RESPONSES:
            return self._answer(trace, output)
        return output

    def _answer(self, trace: Trace, output: Any) -> Response:
        try:
            is_response = type(output) in _RESPONSES
            response = msgspec.convert(to_json(output), type(output)) if is_response else Response(to_json(output))
        except Exception as error:
            evidence = self.add_trace(trace, TrialResult())
            raise CaseError(f"the output cannot be stored: {error}", evidence=evidence) from None
        return self.add_trace(trace, response)

    def _raise_with(self, trace: Trace, error: BaseException) -> None:
        """The calls before a failure were paid for."""
        if trace.is_abandoned or not trace.has_news or isinstance(error, Halt):
            return
        if not isinstance(error, Exception | SystemExit):
            return
        if isinstance(error, CaseError):
            self.add_trace(trace, error.result)
            return
        evidence = self.add_trace(trace, TrialResult())
        raise CaseError(
            describe_error(error), describe_traceback(error, self._setup.root), evidence=evidence
        ) from error

    def add_trace(self, trace: Trace, response: Response) -> Response:
        events = events_of(response.events) if response.events else []
        if trace.spans and response.latency is None:
            response.latency = (time.time_ns() - trace.start) / 1e9
        rows = rows_of_trace(trace, self.coverage, events)
        events += (row | {"id": f"e{place}"} for place, row in enumerate(rows, len(events) + 1))
        if events:
            response.events = events
            add_usage(response, self._pricer)
        # A conversation takes a turn with no figure at all for a free one, so it drops the count itself.
        if trace.has_strays and response.input_tokens is None and not self._setup.is_talking:
            response.model_calls = None
        is_silent = (response.model_calls, response.input_tokens, response.output_tokens, response.cost) == (None,) * 4
        if is_silent and self._sees_all and not trace.has_strays and not FAILURES and response.output is not None:
            response.model_calls = response.input_tokens = response.output_tokens = response.cost = 0
        return response

    @cached_property
    def _pricer(self) -> Pricer:
        return Pricer(self._setup.system)


def evidence_of_time_out(worker: object) -> TrialResult:
    """What the call on this thread or task has done so far. Whatever it goes on to do is no other trial's."""
    result = TrialResult(attempts=1)
    for trace in list(IN_FLIGHT):
        if trace.worker == (worker.ident if isinstance(worker, threading.Thread) else worker):
            trace.is_abandoned = True
            IN_FLIGHT.discard(trace)
            trace.owner.add_trace(trace, result)
    if result.cost is None:
        result.unpriced_attempts = 1
    return result


def rows_of_trace(trace: Trace, coverage: TraceCoverage, own_events: list[Row]) -> list[Row]:
    """The events of a trace that has ended, which is left empty."""
    records = [record() for record in list(trace.spans)]
    # A thread that the trial started may keep its trace for good.
    trace.spans, trace.langchain = [], None
    rows = _rows(records, trace.start, own_events) if records else []
    if trace.doubts or trace.lone_workers:
        trace.settle_doubts()
    if trace.has_strays:
        rows.append(unseen_call(_STRAY))
    elif records and (unseen := coverage.unseen_in(records)):
        rows.append(unseen_call(f"calls through {unseen} are not recorded"))
    return rows


def _rows(records: list[SpanRecord], start: int, own_events: list[Row]) -> list[Row]:
    from evalstore.systems.traces.events import trace_events  # Most runs have no spans.

    rows: list[Row] = trace_events(records, start)
    if any(event["type"] == "tool_call" for event in own_events):
        rows = [row for row in rows if row["type"] not in ("tool_call", "tool_result")]
    # The SDK takes bytes and other values that JSON lacks.
    rows = list(msgspec.to_builtins(rows, str_keys=True, enc_hook=str))
    # An agent sends its whole history with each call, which must not push its answer past the limit of a value.
    excess = len(canonical.encode(rows)) - _MOST_BYTES
    for field in ("messages", "attributes", "input", "output", "documents"):
        for row in rows if excess > 0 else ():
            if excess > 0 and field in row and row["type"] in ("model_call", "span"):
                excess -= len(canonical.encode(row.pop(field)))
                row["text"] = "shortened, because the trace is too long"
    return rows
