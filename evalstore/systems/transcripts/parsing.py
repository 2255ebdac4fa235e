"""Reads a transcript from our own form, from chat messages, or from Claude Code's stream."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from evalstore.systems.transcripts.claude_code import StreamUsage
from evalstore.systems.transcripts.events import (
    EVENT_TYPES,
    Event,
    MessageEvent,
    OtherEvent,
    ReasoningEvent,
    StartEvent,
    ToolCallEvent,
    ToolResultEvent,
    UsageEvent,
    read_event,
)
from evalstore.text import as_text
from evalstore.values import Row, json_or_text

_UNKNOWN_FORM = (LookupError, TypeError, AttributeError, ValueError)


def events_of(items: Iterable[Any]) -> list[Row]:
    """Texts, chat messages, events and lines of Claude Code's stream, as the rows to store.

    An event's id is its place, so it is the same wherever the transcript is read.
    """
    events: list[Event] = []
    counted = StreamUsage()
    for item in items:
        try:
            events += list(_parse_item(item, counted))
        except _UNKNOWN_FORM:
            events += _parse_other(item, counted)
    return numbered(event.as_row() for event in events)


def numbered(events: Iterable[Row]) -> list[Row]:
    return [event | {"id": f"e{place}"} for place, event in enumerate(events, 1)]


def events_in(stream: str) -> list[Row]:
    """What an agent printed, as rows to store. A JSON object is an event, and other lines together are a message."""
    items: list[Any] = []
    for line in stream.split("\n"):
        value = json_or_text(line) if line.startswith("{") else line
        if isinstance(value, dict):
            items.append(value)
        elif items and isinstance(items[-1], list):
            items[-1].append(line)
        else:
            items.append([line])
    texts = ("\n".join(item).strip() if isinstance(item, list) else item for item in items)
    return events_of(filter(None, texts))


def _parse_item(item: Any, counted: StreamUsage) -> Iterable[Event]:
    """Raises for an item in no known form."""
    if isinstance(item, str):
        return [MessageEvent(role="assistant", text=item)]
    kind = item.get("type")
    if isinstance(kind, str) and kind in EVENT_TYPES and "content" not in item:
        return [read_event({"role": "assistant"} | item if kind == "message" else item)]
    if "role" in item and ("content" in item or "tool_calls" in item):
        return _parse_message(item)
    return _parse_claude_code(item, counted)


def _parse_other(item: Any, counted: StreamUsage) -> list[Event]:
    """An item in another form that apps use, such as a Responses item. Anything else is kept as text."""
    from evalstore.systems.transcripts.chat_forms import usual_item  # Most runs have no such item.

    with suppress(*_UNKNOWN_FORM):
        if events := list(_parse_item(usual_item(item), counted)):
            return events
    return [OtherEvent(text=as_text(item))]


def _parse_claude_code(line: Row, counted: StreamUsage) -> Iterator[Event]:
    match line["type"]:
        case "assistant" | "user" as role:
            message = line["message"]
            if role == "assistant" and counted.add_reply(message):
                yield UsageEvent(model=message.get("model"), model_calls=1)
            yield from _parse_message({"role": role} | message)
        case "result":
            yield UsageEvent(**counted.add_result(line), model_calls=0)
        case "system" if line.get("subtype") == "init":
            yield StartEvent(model=line.get("model"), version=line.get("claude_code_version"))
        case _:
            raise ValueError("not a line of Claude Code's")


def _parse_message(message: Row) -> Iterator[Event]:
    """A chat message in OpenAI's or Anthropic's form."""
    role, content = message["role"], message.get("content")
    if role in ("tool", "function"):
        yield ToolResultEvent(call=message.get("tool_call_id"), output=content)
        return
    if isinstance(content, list):
        yield from (_parse_block(block, role) for block in content)
    elif content:
        yield MessageEvent(role=role, text=content)
    for call in message.get("tool_calls") or ():
        function = call["function"]
        yield ToolCallEvent(call=call.get("id"), name=function["name"], input=json_or_text(function["arguments"]))
    # OpenAI's older form.
    if function := message.get("function_call"):
        yield ToolCallEvent(name=function["name"], input=json_or_text(function["arguments"]))


def _parse_block(block: Row, role: object) -> Event:
    match block["type"]:
        case "text" | "input_text" | "output_text":
            return MessageEvent(role=role, text=block["text"])
        case "thinking":
            return ReasoningEvent(text=block["thinking"])
        case "tool_use" | "server_tool_use" | "mcp_tool_use":
            return ToolCallEvent(call=block["id"], name=block["name"], input=block["input"])
        case "tool_result" | "mcp_tool_result":
            return ToolResultEvent(call=block["tool_use_id"], output=block.get("content"))
    return OtherEvent(text=as_text(block))
