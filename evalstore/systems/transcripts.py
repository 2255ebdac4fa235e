"""A transcript as ordered events: from our own form, from chat messages, or from Claude Code's stream."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from evalstore.text import as_text
from evalstore.values import Row, too_deep
from evalstore_objects import canonical

_OWN_TYPES = ("message", "reasoning", "tool_call", "tool_result", "usage")
_AMOUNTS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "cost", "model_calls")


def events_of(items: Iterable[Any]) -> list[Row]:
    """An event's id is its place, so it is the same wherever the transcript is read."""
    found: list[Row] = []
    calls: set[Any] = set()
    for item in items:
        try:
            own = list(_events(item, calls))
        except (LookupError, TypeError, AttributeError, ValueError):
            own = [{"type": "other", "text": as_text(item)}]
        found += own
    return [
        {key: value for key, value in event.items() if value is not None} | {"id": f"e{place}"}
        for place, event in enumerate(found, 1)
    ]


def events_in(stream: str) -> list[Row]:
    """A line that is a JSON object is an event. Other lines in a row are one message."""
    items: list[Any] = []
    for line in stream.split("\n"):
        value = _parsed(line) if line.startswith("{") else line
        if isinstance(value, dict):
            items.append(value)
        elif items and isinstance(items[-1], list):
            items[-1].append(line)
        else:
            items.append([line])
    texts = ("\n".join(item).strip() if isinstance(item, list) else item for item in items)
    return events_of(filter(None, texts))


def _parsed(text: Any) -> Any:
    with suppress(ValueError, RecursionError, AttributeError):
        return text if too_deep([value := canonical.decode(text.encode())]) else value
    return text


def _events(item: Any, calls: set[Any]) -> Iterator[Row]:
    kind = item.get("type") if isinstance(item, dict) else None
    if isinstance(item, str):
        yield {"type": "message", "role": "assistant", "text": item}
    elif kind in (*_OWN_TYPES, "start", "other") and "content" not in item:
        yield {"role": "assistant"} | item if kind == "message" else item
    elif "role" in item:
        yield from _of_message(item)
    elif kind in ("assistant", "user"):
        message = item["message"]
        # One call's blocks come as several lines with one id.
        if kind == "assistant" and message.get("id", len(calls)) not in calls:
            calls.add(message.get("id", len(calls)))
            yield {"type": "usage", "model": message.get("model"), "model_calls": 1}
        yield from _of_message({"role": kind} | message)
    elif kind == "result":
        usage = item.get("usage") or {}
        read, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
        tokens = {
            "input_tokens": usage.get("input_tokens", 0) + read + written,
            "cached_tokens": read,
            "cache_write_tokens": written,
        }
        totals = tokens | {"output_tokens": usage.get("output_tokens")} if usage else {}
        yield {"type": "usage", "cost": item.get("total_cost_usd"), "model_calls": 0, **totals}
    elif (kind, item.get("subtype")) == ("system", "init"):
        yield {"type": "start", "model": item.get("model"), "version": item.get("claude_code_version")}
    else:
        raise ValueError


def _of_message(message: Row) -> Iterator[Row]:
    role, content = message["role"], message.get("content")
    if role == "tool":
        yield {"type": "tool_result", "call": message.get("tool_call_id"), "output": content}
        return
    for block in [{"type": "text", "text": content}] * bool(content) if not isinstance(content, list) else content:
        match block["type"]:
            case "text":
                yield {"type": "message", "role": role, "text": block["text"]}
            case "thinking":
                yield {"type": "reasoning", "text": block["thinking"]}
            case "tool_use" | "server_tool_use":
                yield {"type": "tool_call", "call": block["id"], "name": block["name"], "input": block["input"]}
            case "tool_result":
                yield {"type": "tool_result", "call": block["tool_use_id"], "output": block.get("content")}
            case _:
                yield {"type": "other", "text": as_text(block)}
    for call in message.get("tool_calls") or ():
        function = call["function"]
        yield {
            "type": "tool_call",
            "call": call.get("id"),
            "name": function["name"],
            "input": _parsed(function["arguments"]),
        }


def last_words(events: list[Row]) -> Any:
    return next(
        (each.get("text") for each in reversed(events) if (each["type"], each.get("role")) == ("message", "assistant")),
        "",
    )


def totals(events: list[Row]) -> Row:
    """The fields of a response. A usage event is one call to a model, unless it says otherwise."""
    usages = [{"model_calls": 1} | each for each in events if each["type"] == "usage"]
    found: Row = {}
    for name in _AMOUNTS:
        if amounts := [
            each[name] for each in usages if type(each.get(name)) in (int, float) and 0 <= each[name] < 1e12
        ]:
            found[name] = sum(amounts) if name == "cost" else int(sum(amounts))
    for field, name in (("model", "model"), ("fingerprint", "version")):
        found[field] = next(
            (as_text(each[name]) for each in events if each["type"] in ("usage", "start") and name in each), None
        )
    return found


def event_text(event: Row) -> tuple[str, str]:
    """A label and a text."""
    kind = event["type"]
    if kind == "tool_call":
        return "calls", f"{event.get('name')} {as_text(event.get('input', ''))}"
    if kind in ("usage", "start"):
        return kind, ", ".join(
            f"{key.replace('_', ' ')} {value}" for key, value in event.items() if key not in ("id", "type")
        )
    return as_text(event.get("role") or kind.removeprefix("tool_")), as_text(event.get("text", event.get("output", "")))
