"""A transcript as ordered events: from our own form, from chat messages, or from Claude Code's stream.

A run stores each event as a row, a JSON object with a `type` and an `id`. `read_events` gives rows their types.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeGuard, TypeVar, cast

import msgspec

from evalstore.systems.claude_code import StreamUsage
from evalstore.text import as_text
from evalstore.values import Row, too_deep
from evalstore_objects import canonical


class Event(msgspec.Struct, frozen=True, kw_only=True, tag_field="type"):
    """One step of a transcript. Any event may say who it is from, and have a text.

    Users write events too, and what they write is kept as it is. So a field can hold any JSON value, and is None where
    it was left out. `extra` has the keys that are no field.
    """

    role: object = None
    text: object = None
    extra: Row = {}

    @classmethod
    def type_name(cls) -> str:
        return str(cls.__struct_config__.tag)

    def as_row(self) -> Row:
        """The stored form, without its `id`."""
        fields = msgspec.structs.asdict(self)
        del fields["extra"]
        row = {"type": self.type_name(), **fields, **self.extra}
        return {key: value for key, value in row.items() if value is not None}

    def shown(self) -> tuple[str, str]:
        """A label and a text, for people to read."""
        return as_text(self.role or self.type_name()), _first_text(self.text, self.extra.get("output"))


class MessageEvent(Event, frozen=True, kw_only=True, tag="message"):
    """What the user, the assistant or another `role` said."""


class ReasoningEvent(Event, frozen=True, kw_only=True, tag="reasoning"):
    """What a model thought before it answered."""


class ToolCallEvent(Event, frozen=True, kw_only=True, tag="tool_call"):
    """A call of the tool `name`. `call` is the id that its result repeats."""

    call: object = None
    name: object = None
    input: object = None

    def shown(self) -> tuple[str, str]:
        return "calls", f"{self.name} {_first_text(self.input)}"


class ToolResultEvent(Event, frozen=True, kw_only=True, tag="tool_result"):
    """What the tool call with the id `call` gave."""

    call: object = None
    output: object = None

    def shown(self) -> tuple[str, str]:
        return as_text(self.role or "result"), _first_text(self.text, self.output)


class _ModelEvent(Event, frozen=True, kw_only=True):
    """An event that may name the model, and the `version` of the harness around it."""

    model: object = None
    version: object = None

    def shown(self) -> tuple[str, str]:
        row = self.as_row()
        return self.type_name(), ", ".join(
            f"{key.replace('_', ' ')} {row[key]}" for key in sorted(row) if key != "type"
        )


class UsageEvent(_ModelEvent, frozen=True, kw_only=True, tag="usage"):
    """What one call to a model used, or as many calls as `model_calls` says."""

    input_tokens: object = None
    cached_tokens: object = None
    cache_write_tokens: object = None
    output_tokens: object = None
    cost: object = None
    model_calls: object = None


class StartEvent(_ModelEvent, frozen=True, kw_only=True, tag="start"):
    """An agent's opening line."""


class OtherEvent(Event, frozen=True, kw_only=True, tag="other"):
    """Anything else, as text."""


E = TypeVar("E", bound=Event)

_TYPES: dict[str, type[Event]] = {
    each.type_name(): each
    for each in (MessageEvent, ReasoningEvent, ToolCallEvent, ToolResultEvent, UsageEvent, StartEvent, OtherEvent)
}


def read_event(row: Row) -> Event:
    """A stored event as its type. One of a type that this version does not know is an `OtherEvent`."""
    shape = _TYPES.get(row["type"], OtherEvent)
    fields, extra = {}, {}
    for key, value in row.items():
        if key in shape.__struct_fields__ and key != "extra":
            fields[key] = value
        elif key not in ("type", "id"):
            extra[key] = value
    return shape(**fields, extra=extra)


def read_events(rows: Iterable[Row], shape: type[E]) -> list[E]:
    """The stored events that are of this type, in order. `Event` gives them all."""
    names = [name for name, each in _TYPES.items() if issubclass(each, shape)]
    return [cast(E, read_event(row)) for row in rows if shape is Event or row["type"] in names]


def events_of(items: Iterable[Any]) -> list[Row]:
    """Texts, chat messages, events and lines of Claude Code's stream, as the rows to store.

    An event's id is its place, so it is the same wherever the transcript is read.
    """
    events: list[Event] = []
    counted = StreamUsage()
    for item in items:
        try:
            events += list(_parse_item(item, counted))
        except (LookupError, TypeError, AttributeError, ValueError):
            events.append(OtherEvent(text=as_text(item)))
    return [event.as_row() | {"id": f"e{place}"} for place, event in enumerate(events, 1)]


def events_in(stream: str) -> list[Row]:
    """What an agent printed, as rows to store. A JSON object is an event, and other lines together are a message."""
    items: list[Any] = []
    for line in stream.split("\n"):
        value = _json_or_text(line) if line.startswith("{") else line
        if isinstance(value, dict):
            items.append(value)
        elif items and isinstance(items[-1], list):
            items[-1].append(line)
        else:
            items.append([line])
    texts = ("\n".join(item).strip() if isinstance(item, list) else item for item in items)
    return events_of(filter(None, texts))


def last_words(events: list[Row]) -> Any:
    """The text of the assistant's last message, or an empty text if there is none."""
    for message in reversed(read_events(events, MessageEvent)):
        if message.role == "assistant":
            return message.text
    return ""


def totals(events: list[Row]) -> Row:
    """The tokens, cost, calls, model and fingerprint of a transcript, as fields of a `Response`."""
    usages = read_events(events, UsageEvent)
    amounts = {
        "input_tokens": [usage.input_tokens for usage in usages],
        "cached_tokens": [usage.cached_tokens for usage in usages],
        "cache_write_tokens": [usage.cache_write_tokens for usage in usages],
        "output_tokens": [usage.output_tokens for usage in usages],
        "cost": [usage.cost for usage in usages],
        "model_calls": [1 if usage.model_calls is None else usage.model_calls for usage in usages],
    }
    found: Row = {}
    for name, values in amounts.items():
        if valid := list(filter(_is_amount, values)):
            found[name] = sum(valid) if name == "cost" else int(sum(valid))
    naming = read_events(events, _ModelEvent)
    found["model"] = next((as_text(event.model) for event in naming if event.model is not None), None)
    found["fingerprint"] = next((as_text(event.version) for event in naming if event.version is not None), None)
    return found


def event_text(event: Row) -> tuple[str, str]:
    """A stored event's label and text, for people to read."""
    return read_event(event).shown()


def _is_amount(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e12


def _first_text(*values: object) -> str:
    return next((as_text(value) for value in values if value is not None), "")


def _json_or_text(text: Any) -> Any:
    with suppress(ValueError, RecursionError, AttributeError):
        value = canonical.decode(text.encode())
        if not too_deep([value]):
            return value
    return text


def _parse_item(item: Any, counted: StreamUsage) -> Iterable[Event]:
    """Raises for an item in no known form."""
    if isinstance(item, str):
        return [MessageEvent(role="assistant", text=item)]
    kind = item.get("type")
    if isinstance(kind, str) and kind in _TYPES and "content" not in item:
        return [read_event({"role": "assistant"} | item if kind == "message" else item)]
    if "role" in item:
        return _parse_message(item)
    return _parse_claude_code(item, counted)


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
    if role == "tool":
        yield ToolResultEvent(call=message.get("tool_call_id"), output=content)
        return
    if isinstance(content, list):
        yield from (_parse_block(block, role) for block in content)
    elif content:
        yield MessageEvent(role=role, text=content)
    for call in message.get("tool_calls") or ():
        function = call["function"]
        yield ToolCallEvent(call=call.get("id"), name=function["name"], input=_json_or_text(function["arguments"]))


def _parse_block(block: Row, role: object) -> Event:
    match block["type"]:
        case "text":
            return MessageEvent(role=role, text=block["text"])
        case "thinking":
            return ReasoningEvent(text=block["thinking"])
        case "tool_use" | "server_tool_use":
            return ToolCallEvent(call=block["id"], name=block["name"], input=block["input"])
        case "tool_result":
            return ToolResultEvent(call=block["tool_use_id"], output=block.get("content"))
    return OtherEvent(text=as_text(block))
