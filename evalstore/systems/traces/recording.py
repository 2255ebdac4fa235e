"""Records OpenTelemetry's spans for the running trial, and leaves the app's own tracing as it is."""

import itertools
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial, wraps
from typing import Any

from opentelemetry.trace import (
    NonRecordingSpan,
    SpanContext,
    Status,
    StatusCode,
    get_current_span,
)

from evalstore.systems.traces.spans import SpanRecord
from evalstore.systems.traces.trials import PARENT_FINDERS, Parent, Trace, current_parent, current_trace, paying_trace

_numbers = itertools.count()


class RecordedSpan(NonRecordingSpan):
    """It has no identity in OpenTelemetry. So the app's sampler, exporter and headers see the trace without it."""

    def __init__(self, context: SpanContext, record: SpanRecord) -> None:
        super().__init__(context)
        self._record = record
        self.evalstore_parent = Parent(record.id, record.start)

    def record(self) -> SpanRecord:
        return self._record

    def is_recording(self) -> bool:
        return self._record.end is None

    def end(self, end_time: int | None = None) -> None:
        if self._record.end is None:
            self._record.end = end_time or time.time_ns()

    def set_attributes(self, attributes: Mapping[str, Any]) -> None:
        self._record.attributes.update(attributes)

    def set_attribute(self, key: str, value: Any) -> None:
        self._record.attributes[key] = value

    def add_event(self, name: str, attributes: Any = None, timestamp: int | None = None) -> None:
        self._record.events.append((name, dict(attributes or {})))

    def update_name(self, name: str) -> None:
        self._record.name = name

    def set_status(self, status: Status | StatusCode, description: str | None = None) -> None:
        if isinstance(status, Status):
            description, status = status.description, status.status_code
        if status is not StatusCode.UNSET:
            self._record.error = (description or "") if status is StatusCode.ERROR else None

    def record_exception(self, exception: BaseException, *others: Any, **options: Any) -> None:
        self.add_event("exception", {"exception.message": f"{type(exception).__name__}: {exception}"})


class TrialTracer:
    """The tracer of our own instrumentation. Unlike the SDK's, it neither samples nor drops attributes."""

    def __init__(self, scope: str, trace: Trace | None = None) -> None:
        self._scope, self._trace = scope, trace

    def start_span(
        self, name: str, context: Any = None, attributes: Any = None, start_time: int | None = None, **options: Any
    ) -> NonRecordingSpan:
        around = get_current_span(context).get_span_context()
        if (trace := self._trace or paying_trace()) is None:
            return NonRecordingSpan(around)
        span = RecordedSpan(around, _new_record(name, context, attributes, start_time, self._scope))
        trace.spans.append(span.record)
        return span


def parent_in(span: object) -> Parent | None:
    return getattr(span, "evalstore_parent", None)


def _parent(context: Any) -> Parent | None:
    return current_parent() if context is None else parent_in(get_current_span(context))


def _new_record(name: str, context: Any, attributes: Any, start: int | None, scope: str) -> SpanRecord:
    parent = _parent(context)
    return SpanRecord(
        id=str(next(_numbers)),
        parent=parent.id if parent else None,
        name=name,
        start=start or time.time_ns(),
        attributes=dict(attributes or {}),
        scope=scope,
    )


def follow_current_span() -> None:
    PARENT_FINDERS.append(lambda: parent_in(get_current_span()))


def record_spans_of(tracer_class: Any, own_scopes: Collection[str]) -> None:
    """Also records the spans of the app's tracers of this class, except where we have that instrumentation too."""
    start_span: Callable[..., Any] = tracer_class.start_span

    @wraps(start_span)
    def start_and_record(tracer: Any, name: str, context: Any = None, *arguments: Any, **options: Any) -> Any:
        span: Any = start_span(tracer, name, context, *arguments, **options)
        if (trace := current_trace()) is None:
            return span
        scope = getattr(getattr(tracer, "_instrumentation_scope", None), "name", "")
        # The no-op tracer gives the current span again, which may be one of ours.
        is_exported = not isinstance(span, NonRecordingSpan)
        if scope in own_scopes:
            passed: Any = span if is_exported else NonRecordingSpan(span.get_span_context())
            passed.evalstore_parent = _parent(context)
            return passed
        given = dict(zip(("kind", "attributes", "links", "start_time"), arguments, strict=False)) | options
        record = _new_record(name, context, given.get("attributes"), given.get("start_time"), scope)
        if is_exported:
            span.evalstore_parent = Parent(record.id, record.start)
            trace.spans.append(partial(_as_it_stands, span, record))
        else:
            span = RecordedSpan(span.get_span_context(), record)
            trace.spans.append(span.record)
        return span

    tracer_class.start_span = start_and_record


def _as_it_stands(span: Any, record: SpanRecord) -> SpanRecord:
    """For a span of the SDK's."""
    record.name, record.end, record.attributes = span.name, span.end_time, dict(span.attributes)
    record.events = [(event.name, dict(event.attributes or {})) for event in span.events]
    if span.status.status_code is StatusCode.ERROR:
        record.error = span.status.description or ""
    return record
