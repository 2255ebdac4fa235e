"""What a system said and did in a trial, however that was recorded: as events, as spans, or as a chat in its output."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from evalstore.formats.paths import structured
from evalstore.scorers.own_answer import replies
from evalstore.scorers.retrieved import text_or_document
from evalstore.systems.transcripts.chat_forms import read_call
from evalstore.systems.transcripts.chats import split_chat
from evalstore.systems.transcripts.events import (
    Event,
    MessageEvent,
    SpanEvent,
    ToolCallEvent,
    ToolResultEvent,
    read_events,
)
from evalstore.text import as_text
from evalstore.values import Row


def steps_of(output: Any, events: list[Row] | None, tool_calls: list[Any] | None) -> list[Event]:
    """The messages, tool calls, tools' results and retrievals, in order. A result's `role` is its tool's name.

    One call may be recorded as an event, by the tool's span, in the chat and in the reply. It is given once.
    """
    recorded = read_events(events or (), Event)
    sourced = list(_with_sources(recorded))
    if (chat := split_chat(output)) and not _has_replies(recorded):
        # The chat has the calls in their places between the messages, so it goes first.
        own = [("output", step) for _, step in _with_sources(read_events(chat[0], Event))]
        sourced = [*own, *sourced]
    if tool_calls is None and type(output) is dict:
        tool_calls = output.get("tool_calls")
    if type(tool_calls) is list:
        sourced += (("reply", _call_event(call)) for call in tool_calls)
    return list(_once_each(sourced))


def step_row(step: Event) -> Row:
    """With nothing that varies by chance, such as times and ids."""
    row: Row = {"type": step.type_name()}
    if type(step) is ToolCallEvent:
        return row | {"name": step.name, "input": step.input}
    if type(step) is ToolResultEvent:
        return row | {"name": step.role, "output": step.output}
    if type(step) is SpanEvent:
        documents = step.documents if type(step.documents) is list else [step.documents]
        return row | {"name": step.name, "kind": step.kind, "documents": list(map(text_or_document, documents))}
    return row | {"role": step.role, "text": replies([step.text])[0] if step.role == "assistant" else step.text}


def actions_in(events: list[Row] | None, tool_calls: list[Any] | None) -> list[Row]:
    """The tool calls and the retrievals."""
    return [step_row(step) for step in steps_of(None, events, tool_calls) if type(step) in (ToolCallEvent, SpanEvent)]


def _has_replies(events: list[Event]) -> bool:
    return any(type(event) is MessageEvent and event.role == "assistant" for event in events)


def _with_sources(events: list[Event]) -> Iterator[tuple[str, Event]]:
    # The tools' names, by the ids of their calls and of their spans.
    called: dict[str, object] = {}
    running: dict[str, object] = {}
    for event in events:
        if type(event) is ToolCallEvent:
            called[as_text(event.call)] = event.name
            yield "event", event
        elif type(event) is ToolResultEvent:
            yield "event", ToolResultEvent(role=called.get(as_text(event.call)), output=_either(event))
        elif type(event) is MessageEvent:
            yield "event", event
        elif type(event) is SpanEvent and event.kind == "tool":
            # Two instrumentations may each put a span around one call.
            if event.parent is None or running.get(as_text(event.parent)) != event.name:
                yield "span", ToolCallEvent(name=event.name, input=event.input)
                yield "span", ToolResultEvent(role=event.name, output=event.error or _tool_content(event.output))
            running[as_text(event.span)] = event.name
        elif type(event) is SpanEvent and event.documents is not None:
            yield "span", event


def _either(result: ToolResultEvent) -> object:
    return result.text if result.output is None else _tool_content(result.output)


def _tool_content(output: Any) -> Any:
    """LangChain records a tool's result as a message, with the id of its call."""
    message = structured(output)
    if type(message) is dict and type(message.get("data")) is dict:
        message = message["data"]
    return message.get("content") if type(message) is dict and "tool_call_id" in message else output


def _call_event(call: Any) -> ToolCallEvent:
    name, arguments = read_call(call)
    return ToolCallEvent(name=name, input=arguments)


def _once_each(sourced: Iterable[tuple[str, Event]]) -> Iterator[Event]:
    """A tool's third call is that of whichever source is the first to have three."""
    by_source: Counter[tuple[str, str, str]] = Counter()
    given: Counter[tuple[str, str]] = Counter()
    for source, step in sourced:
        if type(step) in (ToolCallEvent, ToolResultEvent):
            what = step.type_name(), as_text(step.name if type(step) is ToolCallEvent else step.role)
            by_source[source, *what] += 1
            if by_source[source, *what] <= given[what]:
                continue
            given[what] += 1
        yield step


def replies_in(events: Iterable[Row]) -> list[Any]:
    """What the assistant said in each of its turns."""
    messages = (event for event in events if event["type"] == "message" and event.get("role") == "assistant")
    return [message["text"] for message in messages if message.get("text") not in (None, "")]
