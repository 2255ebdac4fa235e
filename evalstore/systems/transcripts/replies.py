"""What one side of a conversation has said, where it answers with a message, with several, or with the whole chat."""

from typing import Any, NamedTuple

from evalstore.systems.transcripts.chats import chat_events, split_chat
from evalstore.systems.transcripts.events import MessageEvent
from evalstore.text import as_text
from evalstore.values import Row


class TurnReply(NamedTuple):
    # What the other side hears.
    text: str
    # The trial's output, if this turn is the last.
    output: Any
    # The messages, tool calls and results of this turn that the answer holds.
    events: list[Row]


def read_reply(output: Any) -> TurnReply:
    """The user's words and a tool's results are never taken for what the assistant has said."""
    if type(output) is dict and (said := _as_message(output)) is not None:
        text, events = _closing(said)
        if output.keys() == {"role", "content"}:
            output = text if said else output["content"]
        return TurnReply(text, output, events)
    if not (chat := split_chat(output)):
        return TurnReply("" if output is None else as_text(output), output, [])
    text, events = _closing(since_last_message(chat[0]))
    others = chat[1]
    if others and not text:
        # The chat is only the history, and the reply stands beside it.
        return TurnReply(as_text(others), others, events)
    return TurnReply(text, {"text": text, **others} if others else text, events)


def since_last_message(events: list[Row]) -> list[Row]:
    """An app may give its whole history as the events of each turn. Its calls and spans are kept wherever they are."""
    users = [at for at, event in enumerate(events) if _is_from(event, "user")]
    if not users:
        return events
    traced = [event for event in events[: users[-1]] if event["type"] in ("span", "model_call")]
    return traced + events[users[-1] + 1 :]


def with_reply(events: list[Row], reply: TurnReply) -> list[Row]:
    """A turn's recorded events, with those that only its answer holds, and its reply as the last message."""
    recorded = {event["type"] for event in events}
    events = events + [event for event in reply.events if event["type"] not in recorded]
    last = next((event for event in reversed(events) if event["type"] == "message"), {})
    if (last.get("role"), last.get("text")) != ("assistant", reply.text):
        events.append(MessageEvent(role="assistant", text=reply.text).as_row())
    return events


def _as_message(output: Row) -> list[Row] | None:
    """The events of one message, as an SDK or LangChain gives it. A simulator may call its own the user's."""
    is_message = output.get("role") in ("assistant", "user") or output.get("type") == "ai"
    if not is_message or "content" not in output:
        return None
    content = output["content"]
    has_blocks = type(content) is list and all(type(each) is dict and "type" in each for each in content)
    if content is not None and not has_blocks:
        content = as_text(content)
    return chat_events([{"role": "assistant", "content": content, "tool_calls": output.get("tool_calls")}])


def _closing(events: list[Row]) -> tuple[str, list[Row]]:
    """The text of the last messages that the assistant wrote in a row, and the events with those joined as one."""
    end = max((at + 1 for at, event in enumerate(events) if _is_from(event, "assistant")), default=0)
    start = end
    while start and _is_from(events[start - 1], "assistant"):
        start -= 1
    if not end:
        return "", events
    text = "\n".join(as_text(event.get("text") or "") for event in events[start:end])
    return text, [*events[:start], MessageEvent(role="assistant", text=text).as_row(), *events[end:]]


def _is_from(event: Row, role: str) -> bool:
    return event["type"] == "message" and event.get("role") == role
