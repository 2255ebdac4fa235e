"""A transcript as ordered events.

A run stores each event as a row, a JSON object with a `type` and an `id`. `read_events` gives rows their types.
"""

from collections.abc import Iterable
from typing import Any, TypeGuard, TypeVar, cast

import msgspec

from evalstore.text import as_text
from evalstore.values import Row, without_none


class Event(msgspec.Struct, frozen=True, kw_only=True, tag_field="type"):
    """One step of a transcript. Any event may say who it is from, and have a text.

    Users write events too, and what they write is kept as it is. So a field can hold any JSON value, and is None where
    it was left out. `extra` has the keys that are no field. `parent` is the `span` of the event around this one.
    """

    role: object = None
    text: object = None
    parent: object = None
    extra: Row = {}

    @classmethod
    def type_name(cls) -> str:
        return str(cls.__struct_config__.tag)

    def as_row(self) -> Row:
        """The stored form, without its `id`."""
        fields = msgspec.structs.asdict(self)
        del fields["extra"]
        return without_none({"type": self.type_name(), **fields, **self.extra})


class MessageEvent(Event, frozen=True, kw_only=True, tag="message"):
    """What the user, the assistant or another `role` said."""


class ReasoningEvent(Event, frozen=True, kw_only=True, tag="reasoning"):
    """What a model thought before it answered."""


class ToolCallEvent(Event, frozen=True, kw_only=True, tag="tool_call"):
    """A call of the tool `name`. `call` is the id that its result repeats."""

    call: object = None
    name: object = None
    input: object = None


class ToolResultEvent(Event, frozen=True, kw_only=True, tag="tool_result"):
    """What the tool call with the id `call` gave."""

    call: object = None
    output: object = None


class _ModelEvent(Event, frozen=True, kw_only=True):
    """An event that may name the model, and the `version` of the harness around it."""

    model: object = None
    version: object = None


class UsageEvent(_ModelEvent, frozen=True, kw_only=True, tag="usage"):
    """What one call to a model used, or as many calls as `model_calls` says."""

    input_tokens: object = None
    cached_tokens: object = None
    cache_write_tokens: object = None
    output_tokens: object = None
    cost: object = None
    model_calls: object = None


class ModelCallEvent(UsageEvent, frozen=True, kw_only=True, tag="model_call"):
    """A call to a model inside an app. Its `messages` and its `output` are in the form of OpenAI's chat messages.

    They are no turns of the conversation. `start` is in seconds from the start of the trial.
    """

    span: object = None
    messages: object = None
    output: object = None
    start: object = None
    seconds: object = None
    error: object = None


class SpanEvent(Event, frozen=True, kw_only=True, tag="span"):
    """A step of an app, of a `kind` such as "retriever", "reranker", "tool" or "chain". The events inside it follow it.

    `documents` are what it found, best first: each has a `text`, and may have an `id`, a `score` and `metadata`.
    """

    span: object = None
    name: object = None
    kind: object = None
    input: object = None
    output: object = None
    documents: object = None
    start: object = None
    seconds: object = None
    error: object = None


class StartEvent(_ModelEvent, frozen=True, kw_only=True, tag="start"):
    """An agent's opening line."""


class OtherEvent(Event, frozen=True, kw_only=True, tag="other"):
    """Anything else, as text."""


E = TypeVar("E", bound=Event)

EVENT_TYPES: dict[str, type[Event]] = {
    each.type_name(): each
    for each in (
        MessageEvent,
        ReasoningEvent,
        ToolCallEvent,
        ToolResultEvent,
        UsageEvent,
        ModelCallEvent,
        SpanEvent,
        StartEvent,
        OtherEvent,
    )
}


def read_event(row: Row) -> Event:
    """A stored event as its type. One of a type that this version does not know is an `OtherEvent`."""
    shape = EVENT_TYPES.get(row["type"], OtherEvent)
    fields, extra = {}, {}
    for key, value in row.items():
        if key in shape.__struct_fields__ and key != "extra":
            fields[key] = value
        elif key not in ("type", "id"):
            extra[key] = value
    return shape(**fields, extra=extra)


def read_events(rows: Iterable[Row], shape: type[E]) -> list[E]:
    """The stored events that are of this type, in order. `Event` gives them all."""
    names = [name for name, each in EVENT_TYPES.items() if issubclass(each, shape)]
    return [cast(E, read_event(row)) for row in rows if shape is Event or row["type"] in names]


def last_words(events: list[Row]) -> Any:
    """The text of the assistant's last message, or an empty text if there is none."""
    for message in reversed(read_events(events, MessageEvent)):
        if message.role == "assistant":
            return message.text
    return ""


def model_and_version(events: list[Row]) -> tuple[str | None, str | None]:
    """The first model that a transcript names, and the first version of its harness."""
    naming = read_events(events, _ModelEvent)
    model = next((as_text(event.model) for event in naming if event.model is not None), None)
    return model, next((as_text(event.version) for event in naming if event.version is not None), None)


def whole_answer(output: Any, ending: str | None, events: list[Row] | None) -> Any:
    """The output or, where that is only a conversation's last reply, its messages and tool calls as a chat.

    Two conversations that end alike are not the same answer. Times and ids, which vary by chance, are left out.
    """
    if not ending:
        return output
    chat: list[Row] = []
    # A tool's span tells of the same call as its `tool_call`, where there is one.
    called = [event.get("name") for event in events or () if event["type"] == "tool_call"]
    for event in events or ():
        is_tools_span = event["type"] == "span" and event.get("kind") == "tool"
        if event["type"] == "message" and event.get("role") not in ("system", "developer"):
            chat.append({"role": event.get("role"), "content": event.get("text")})
        elif event["type"] == "tool_call" or (is_tools_span and event.get("name") not in called):
            call = {"name": event.get("name"), "arguments": event.get("input")}
            chat.append({"role": "assistant", "content": None, "tool_calls": [{"type": "function", "function": call}]})
    # A log may end with a goodbye that got no reply, which its replay lacks.
    while chat and chat[-1]["role"] == "user":
        chat.pop()
    # The output stands for the last reply, and may be more than its text.
    if chat and chat[-1]["role"] == "assistant" and chat[-1]["content"] is not None:
        chat.pop()
    return [*chat, {"role": "assistant", "content": output}]


def is_amount(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e12
