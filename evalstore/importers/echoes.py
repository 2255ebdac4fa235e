"""Finds the traces that only repeat a call in another trace.

LangChain's spans are never OpenTelemetry's current one. So in an app with no span of its own around them, the SDK's
instrumentation starts a new trace for each call that LangChain makes.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator

from evalstore.systems.traces.model_calls import CALL_KINDS, SLACK_NANOSECONDS, kind_of, read_call
from evalstore.systems.traces.spans import SpanRecord
from evalstore_objects import canonical, hash_of


def echoed_traces(
    in_langchain: Iterable[str], others: Collection[str], spans_of: Callable[[str], list[SpanRecord]]
) -> set[str]:
    """Those of `others` that are one call, made during a call of LangChain's with the same question and reply."""
    alone: dict[str, list[tuple[int, str]]] = {}
    for trace_id in others:
        spans = spans_of(trace_id)
        if all(kind_of(span) in CALL_KINDS for span in spans):
            for span, key in _calls(spans):
                alone.setdefault(key, []).append((span.start, trace_id))
    if not alone:
        return set()
    for traces in alone.values():
        traces.sort()
    around = [
        (span.end or 0, span.start, key)
        for trace_id in in_langchain
        for span, key in _calls(span for span in spans_of(trace_id) if "langchain" in span.scope)
        if key in alone
    ]
    echoes = set()
    # The first to end go first, so that none takes the only call that fits another.
    for end, start, key in sorted(around):
        traces = alone[key]
        place = bisect_right(traces, (start - SLACK_NANOSECONDS, ""))
        if place < len(traces) and traces[place][0] <= end:
            echoes.add(traces.pop(place)[1])
    return echoes


def _calls(spans: Iterable[SpanRecord]) -> Iterator[tuple[SpanRecord, str]]:
    """Each with a hash of what all instrumentations record alike."""
    for span in spans:
        if call := read_call(span):
            said = [each.get("content") for each in call.fields.get("messages", ()) if each.get("role") == "user"]
            yield (
                span,
                hash_of("call", canonical.encode([said[:1], call.fields.get("output", {}).get("content") or ""])),
            )
