"""Events, as an agent prints them or a function gives them."""

from evalstore import Response, System
from evalstore.systems.pricing import Pricer
from evalstore.systems.transcripts.chats import chat_events
from evalstore.systems.transcripts.events import ToolCallEvent, read_events
from evalstore.systems.transcripts.parsing import events_in, events_of
from evalstore.systems.transcripts.usage import add_usage


def test_odd_lines_in_a_stream_are_kept():
    events = events_in('plain\n{broken\n{"type": "assistant"}\n{"type": "usage", "cost": "free", "output_tokens": -1}')
    assert [each["type"] for each in events] == ["message", "other", "usage"]
    add_usage(response := Response(None, events=events), Pricer(System(python=str)))
    assert response == Response(None, events=events, model_calls=1)


def test_events_may_be_in_any_form_that_a_chat_in_an_output_may():
    items = [
        {"type": "function_call", "call_id": "c", "name": "refund", "arguments": '{"order": 1}'},
        {"type": "function_call_output", "call_id": "c", "output": "done"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Refunded"}]},
        {"type": "ai", "content": "", "tool_calls": [{"name": "close", "args": {}, "id": "d"}]},
        {"role": "assistant", "tool_calls": [{"name": "log", "arguments": {}}]},
    ]
    events = events_of(items)
    assert [each["type"] for each in events] == ["tool_call", "tool_result", "message", "tool_call", "tool_call"]
    assert events == chat_events(items)


def test_a_users_own_events_keep_their_keys_and_values():
    call = {"type": "tool_call", "name": 7, "extra": [1], "span": {"ms": 3}, "id": "mine", "input": None}
    rows = events_of([call, {"type": "message", "text": {"done": True}}])
    assert rows == [
        {"type": "tool_call", "name": 7, "extra": [1], "span": {"ms": 3}, "id": "e1"},
        {"type": "message", "role": "assistant", "text": {"done": True}, "id": "e2"},
    ]
    assert read_events(rows, ToolCallEvent) == [ToolCallEvent(name=7, extra={"extra": [1], "span": {"ms": 3}})]
