"""OpenTelemetry's traces. Each is a case, and what the app did for it is that case's trial."""

from array import array
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.formats.otlp import attributes_of, each_span, hex_id, is_otlp, not_otlp
from evalstore.formats.spool import Spool
from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial
from evalstore.importers.echoes import echoed_traces
from evalstore.importers.production import as_messages, production_run, reply_in, request_in
from evalstore.runs.record import TRACES
from evalstore.systems.calls import TrialResult, reply_output
from evalstore.systems.faults.logged import fault_in
from evalstore.systems.traces.events import trace_events
from evalstore.systems.traces.spans import SpanRecord
from evalstore.systems.transcripts.chats import chat_events
from evalstore.systems.transcripts.parsing import events_of
from evalstore.text import as_text, counted
from evalstore.values import Row
from evalstore_objects import InputError, canonical

_ERROR = (2, "2", "STATUS_CODE_ERROR")
# A span of these kinds, or with this flag, has its parent in another service.
_CALLED_FROM_OUTSIDE = (2, 5, "SPAN_KIND_SERVER", "SPAN_KIND_CONSUMER")
_HAS_REMOTE_PARENT = 0x200
_SESSION = ("session.id", "gen_ai.conversation.id")
_STEPS = ("span", "model_call")
_CONTENT_HINT = "have the instrumentation record messages, as OpenInference's does by default"


class _LoggedTrace(NamedTuple):
    """It `has_root` if the file holds the span where the app began its work."""

    spans: list[SpanRecord]
    has_root: bool


def detect(log: LogFile) -> bool:
    return is_otlp(log.path)


def read(log: LogFile) -> list[LoggedRun]:
    return [traces_in(log.path, log.name)]


def traces_in(path: Path, name: str) -> LoggedRun:
    return production_run(TRACES, path, partial(_trials, path, name))


def _trials(path: Path, name: str, notes: list[str]) -> Iterator[LoggedTrial]:
    """A trace's spans may be anywhere in the file, so they wait on disk until it has all been read."""
    spool, places = Spool(), dict[str, "array[int]"]()
    in_langchain = set()
    for trace_id, scope, *span in each_span(path, name):
        places.setdefault(trace_id, array("Q")).append(spool.append((scope, *span)))
        if "langchain" in scope:
            in_langchain.add(trace_id)

    def read(trace_id: str) -> _LoggedTrace:
        return _read_trace(name, [spool[place] for place in places[trace_id]])

    others = [trace_id for trace_id in places if trace_id not in in_langchain] if in_langchain else []
    if echoes := echoed_traces(in_langchain, others, lambda trace_id: read(trace_id).spans):
        notes.append(f"left out of {name}: {counted(len(echoes), 'trace')} of a call that LangChain's trace has too")
        places = {trace_id: own for trace_id, own in places.items() if trace_id not in echoes}
    cases, rootless = 0, []
    for trace_id in places:
        trace = read(trace_id)
        if not trace.has_root:
            rootless.append(trace_id)
        elif trial := _trial(trace_id, trace.spans):
            cases += 1
            yield trial
    # Where no trace has its root, the exporter leaves roots out. Otherwise the file ends in the midst of these.
    is_cut = bool(cases)
    for trace_id in rootless:
        if trial := _trial(trace_id, read(trace_id).spans):
            if is_cut and trial.result.error is None:
                _leave_unknown(trial.result, "the file lacks the trace's root span, so its answer is not known")
            cases += 1
            yield trial
    if not cases:
        raise InputError(f"{name} has {counted(len(places), 'trace')}, and none shows what was asked", _CONTENT_HINT)
    if cases < len(places):
        notes.append(f"left out of {name}: {counted(len(places) - cases, 'trace')} with no input")


def _read_trace(name: str, found: list[tuple[str, int, bytes]]) -> _LoggedTrace:
    spans, has_root = [], False
    for scope, line, data in found:
        try:
            span = canonical.decode(data)
            spans.append(record := _record(span, scope))
            is_called = span.get("kind") in _CALLED_FROM_OUTSIDE or int(span.get("flags") or 0) & _HAS_REMOTE_PARENT
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise not_otlp(name, line, error) from None
        has_root = has_root or record.parent is None or bool(is_called)
    return _LoggedTrace(spans, has_root)


def _record(span: Row, scope: str) -> SpanRecord:
    status, parent = span.get("status") or {}, hex_id(span.get("parentSpanId") or span.get("parent_span_id") or "")
    if not (own := hex_id(span.get("spanId") or span.get("span_id") or "")):
        raise ValueError("a span has no spanId")
    start = int(span.get("startTimeUnixNano") or span.get("start_time_unix_nano") or 0)
    return SpanRecord(
        id=own,
        parent=parent if parent.strip("0") else None,
        name=as_text(span.get("name") or ""),
        start=start,
        end=max(start, int(span.get("endTimeUnixNano") or span.get("end_time_unix_nano") or 0)),
        attributes=attributes_of(span.get("attributes")),
        events=[(each.get("name", ""), attributes_of(each.get("attributes"))) for each in span.get("events") or ()],
        error=as_text(status.get("message") or "") if status.get("code") in _ERROR else None,
        scope=scope,
    )


def _trial(trace_id: str, spans: list[SpanRecord]) -> LoggedTrial | None:
    """None for a trace that shows no request, such as a health check's."""
    events = events_of(trace_events(spans))
    steps = [event for event in events if event["type"] in _STEPS]
    calls = [step for step in steps if step["type"] == "model_call"]
    around = _spans_around(steps, calls)
    if (given := _input(around, steps)) is None:
        return None
    start, end = min(span.start for span in spans), max(span.end or 0 for span in spans)
    result = TrialResult(events=events, latency=round((end - start) / 1e9, 4) if start else None)
    _add_answer(result, around, steps)
    session = next((found for span in spans if (found := span.first(*_SESSION)) is not None), None)
    return LoggedTrial(trace_id, given, None, {} if session is None else {"session": session}, result)


def _spans_around(steps: list[Row], calls: list[Row]) -> list[Row]:
    """The spans that stand for the whole request, from the outside in: they hold every call to a model."""
    by_name = {step["span"]: step for step in steps}
    inside: dict[Any, int] = {call["span"]: 1 for call in calls}
    for step in reversed(steps):
        inside[step.get("parent")] = inside.get(step.get("parent"), 0) + inside.get(step["span"], 0)
    spans = (step for step in by_name.values() if step["type"] == "span")
    if calls:
        return [span for span in spans if inside.get(span["span"]) == len(calls)]
    return [span for span in spans if span.get("kind") in ("chain", "agent") or span.get("parent") is None]


def _input(around: list[Row], steps: list[Row]) -> Any:
    """Never that of a later call to a model, which has earlier replies and tools' results in it."""
    for span in around:
        if (given := _request(span.get("input"))) not in (None, "", {}):
            return given
    first = next((step for step in steps if step["type"] == "model_call" and "output" in step), None)
    first = first or next((step for step in reversed(steps) if "messages" in step and "error" in step), None)
    asked = first and request_in(chat_events(first.get("messages")) or [])
    # The prompt of an app that searches is its question with what it found.
    for step in takewhile(lambda step: step is not first, steps):
        query = step.get("input") if step.get("kind") == "retriever" else None
        if type(query) is str and query and (asked is None or (type(asked) is str and query in asked)):
            return query
    return asked


def _request(given: Any) -> Any:
    messages = given.get("messages") if type(given) is dict else given
    if not (chat := chat_events(_unwrapped(messages))):
        return given
    if type(given) is dict and len(given) > 1 and "model" not in given:
        return given | {"messages": as_messages(request_in(chat))}
    return request_in(chat)


def _unwrapped(messages: Any) -> Any:
    """LangChain's pairs of a role and a text, as messages."""
    if type(messages) is not list:
        return messages
    return [
        {"role": each[0], "content": each[1]} if type(each) is list and len(each) == 2 else each for each in messages
    ]


def _add_answer(result: TrialResult, around: list[Row], steps: list[Row]) -> None:
    """A failure inside counts only where nothing shows that the app went on to answer."""
    calls = [step for step in steps if step["type"] == "model_call" and ("output" in step or "error" in step)]
    last = max(reversed(calls), key=lambda call: call["start"] + call.get("seconds", 0), default={})
    for step in (*around, last):
        if "error" in step:
            causes = [as_text(each["error"]) for each in (step, last) if "error" in each]
            result.error = ": ".join(dict.fromkeys(causes[:1] if causes[-1] in causes[0] else causes))
            result.fault = fault_in(causes[0]) or fault_in(causes[-1])
            return
        if (output := step.get("output", step.get("documents"))) is not None:
            result.output, result.tool_calls = _reply(output)
            return
    _leave_unknown(result, "the trace does not record an answer")


def _reply(output: Any) -> tuple[Any, list[Row] | None]:
    """An output that is a message, a completion or a whole chat stands for the last reply in it."""
    messages = output
    if type(output) is dict:
        choices = output.get("choices")
        if type(choices) is list and choices and type(choices[0]) is dict:
            messages = [choices[0].get("message")]
        else:
            messages = output.get("messages", [output])
    chat = chat_events(messages)
    if chat is None or (chat and not reply_in(chat)):
        return output, None
    text, calls = reply_in(chat) or ("", [])
    return reply_output(text, calls), calls or None


def _leave_unknown(result: TrialResult, cause: str) -> None:
    result.output, result.tool_calls, result.error, result.fault = None, None, cause, "network"
