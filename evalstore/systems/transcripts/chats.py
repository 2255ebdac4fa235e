"""Reads a chat that an app gives as a value, such as its output."""

from typing import Any

from evalstore.formats.paths import structured
from evalstore.systems.transcripts.chat_forms import usual_item
from evalstore.systems.transcripts.parsing import events_of
from evalstore.values import Row


def chat_events(value: Any) -> list[Row] | None:
    """The events of a list of messages, or None for any other value."""
    if type(value) is not list or not value or not all(type(item) is dict for item in value):
        return None
    items = list(map(usual_item, value))
    return None if None in items else events_of(items)


def split_chat(output: Any) -> tuple[list[Row], Any] | None:
    """The events of the chat that an output is, or that its fields hold, and the output's other fields.

    Text counts only where it is the JSON of a chat between both sides, since a model may write anything.
    """
    value = structured(output)
    if type(value) is dict:
        chats = {name: events for name, part in value.items() if _speakers(events := chat_events(part))}
        events = [event for chat in chats.values() for event in chat or ()]
        rest = {name: part for name, part in value.items() if name not in chats}
    else:
        events, rest = chat_events(value), None
    speakers = _speakers(events)
    return (events or [], rest) if len(speakers) > (type(output) is str) else None


def _speakers(events: list[Row] | None) -> set[str]:
    roles = ("assistant" if event["type"] == "tool_call" else event.get("role") for event in events or ())
    return {role for role in roles if role in ("user", "assistant")}
