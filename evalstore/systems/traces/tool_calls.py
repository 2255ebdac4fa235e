"""Records the calls that a tool itself makes to a model, such as a search that embeds its query."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from evalstore.systems.calls import Response
from evalstore.systems.pricing import Pricer
from evalstore.systems.setup import SystemSetup
from evalstore.systems.system import System
from evalstore.systems.traces.coverage import TraceCoverage
from evalstore.systems.traces.traced_call import rows_of_trace
from evalstore.systems.traces.trials import IN_FLIGHT, TRACE, Trace
from evalstore.systems.traces.workers import Jobs
from evalstore.systems.transcripts.usage import add_usage


class ToolTracer:
    """For all of one system's tools."""

    def __init__(self, setup: SystemSetup) -> None:
        self.coverage, self.jobs = TraceCoverage(setup.modules.sources), Jobs()

    def traced(self, call: Callable[[], Any]) -> tuple[Callable[[], Any], Trace]:
        trace = Trace(self)
        # No time-out of a trial's is about this trace.
        trace.worker = None

        def run() -> Any:
            with _tracing(trace):
                value = call()
            return _awaited(trace, value) if inspect.isawaitable(value) else value

        return run, trace

    def usage(self, trace: Trace) -> Response | None:
        """The tokens and cost of its calls to models, which are the `events`. None if it made none."""
        if not trace.has_news:
            return None
        rows = [row for row in rows_of_trace(trace, self.coverage, []) if row["type"] == "model_call"]
        if not rows:
            return None
        # Each tool's spans are named and timed on their own.
        events = [{key: row[key] for key in row if key not in ("span", "parent", "start")} for row in rows]
        usage = Response(None, events=events)
        add_usage(usage, self._pricer)
        return usage

    @cached_property
    def _pricer(self) -> Pricer:
        """The system's own `prices` are those of its model."""
        return Pricer(System(python=str))


@contextmanager
def _tracing(trace: Trace) -> Iterator[None]:
    IN_FLIGHT.add(trace)
    TRACE.set(trace)
    try:
        yield
    finally:
        TRACE.set(None)
        IN_FLIGHT.discard(trace)


async def _awaited(trace: Trace, pending: Awaitable[Any]) -> Any:
    with _tracing(trace):
        return await pending
