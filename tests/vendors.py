"""One reply in each wire format, whole or as a stream. `test_wire_formats.py` checks them by the vendors' SDKs."""

import json
from typing import NamedTuple

from server import completion

PRICES = "prices = { input = 1, output = 10 }\n"
# Of a reply with 1,000 tokens in and 100 out.
COST = 0.002


class Said(NamedTuple):
    """Each of `calls` is a name and arguments. Arguments that are text are sent as they are."""

    text: str = ""
    calls: tuple = ()
    thought: str = ""
    is_cut_off: bool = False


def calling(name, text="", thought="", **arguments):
    return Said(text, [(name, arguments)], thought)


def sse(events):
    """Comments and events of unknown types may come anywhere."""
    lines = [": ping\n\n"]
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event and isinstance(event, dict) else ""
        lines.append(f"{name}data: {event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)}\n\n")
    return 200, "".join(lines).encode(), {"content-type": "text/event-stream"}


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


class Vendor:
    def __init__(self, is_streamed=False):
        self.is_streamed = is_streamed
        self.settings = PRICES + self.api + ("stream = true\n" if is_streamed else "")

    def reply(self, said):
        said = Said(said) if isinstance(said, str) else said
        return sse(self.events(said)) if self.is_streamed else self.whole(said)


class Chat(Vendor):
    model, api, path = "openai/m", "", "/v1/chat/completions"

    def whole(self, said):
        calls = [
            {"id": f"call{at}", "type": "function", "function": {"name": name, "arguments": _text(arguments)}}
            for at, (name, arguments) in enumerate(said.calls)
        ]
        finish = "length" if said.is_cut_off else "tool_calls" if calls else "stop"
        return completion(said.text or None, finish, tool_calls=calls or None, reasoning_content=said.thought or None)

    def events(self, said):
        whole = self.whole(said)
        [choice] = whole.pop("choices")
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": piece} for piece in _halves(said.thought)]
        deltas += [{"content": piece} for piece in _halves(said.text)]
        calls = list(enumerate(choice["message"]["tool_calls"] or ()))
        for at, call in calls:
            deltas.append({"tool_calls": [call | {"index": at, "function": call["function"] | {"arguments": ""}}]})
        for half in (0, 1):
            for at, call in calls:
                piece = _halves(call["function"]["arguments"])[half]
                deltas.append({"tool_calls": [{"index": at, "function": {"arguments": piece}}]})
        whole["object"] = "chat.completion.chunk"
        choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": choice["finish_reason"]}]
        chunks = [whole | {"usage": None, "choices": [each | {"index": 0}]} for each in choices]
        return [*chunks, whole | {"choices": []}, "[DONE]"]

    def error(self):
        return {"error": {"message": "It broke.", "type": "server_error"}}

    def results(self, body):
        return [(each["tool_call_id"], each["content"]) for each in body["messages"] if each["role"] == "tool"]


class Responses(Vendor):
    model, api, path = "openai/m", 'api = "responses"\n', "/v1/responses"

    def whole(self, said, **fields):
        output = []
        if said.thought:
            summary = [{"type": "summary_text", "text": said.thought}]
            output.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "signed"})
        if said.text:
            content = [{"type": "output_text", "text": said.text, "annotations": []}]
            output.append(
                {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}
            )
        for at, (name, arguments) in enumerate(said.calls):
            call = {"id": f"fc_{at}", "call_id": f"call{at}", "name": name, "arguments": _text(arguments)}
            output.append({"type": "function_call", **call})
        usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
        usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
        usage["output_tokens_details"] = {"reasoning_tokens": 0}
        reply = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": output, "usage": usage}
        reply |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "completed", "error": None}
        if said.is_cut_off:
            reply |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        return reply | fields

    def events(self, said):
        whole = self.whole(said)
        events = [{"type": "response.created", "response": whole | {"status": "in_progress", "output": []}}]
        place = {"item_id": "m", "output_index": 0, "content_index": 0, "logprobs": []}
        events += [{"type": "response.output_text.delta", "delta": piece, **place} for piece in _halves(said.text)]
        for _, arguments in said.calls:
            delta = {"delta": _text(arguments), "item_id": "fc", "output_index": 0}
            events.append({"type": "response.function_call_arguments.delta", **delta})
        events.append({"type": f"response.{whole['status']}", "response": whole})
        return [event | {"sequence_number": at} for at, event in enumerate(events)]

    def error(self):
        return {"type": "error", "code": "server_error", "message": "It broke.", "sequence_number": 9}

    def results(self, body):
        return [(each["call_id"], each["output"]) for each in body["input"] if "output" in each]


class Claude(Vendor):
    model, api, path = "anthropic/m", "", "/v1/messages"

    def whole(self, said):
        content = [{"type": "thinking", "thinking": said.thought, "signature": "signed"}] if said.thought else []
        if said.text:
            content.append({"type": "text", "text": said.text})
        for at, (name, arguments) in enumerate(said.calls):
            content.append({"type": "tool_use", "id": f"call{at}", "name": name, "input": arguments})
        stop = "max_tokens" if said.is_cut_off else "tool_use" if said.calls else "end_turn"
        reply = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": content}
        return reply | {"stop_reason": stop, "usage": {"input_tokens": 1000, "output_tokens": 100}}

    def events(self, said):
        whole = self.whole(said)
        start = whole | {"content": [], "stop_reason": None, "usage": {"input_tokens": 1000, "output_tokens": 1}}
        events = [{"type": "message_start", "message": start}, {"type": "ping"}]
        for at, block in enumerate(whole["content"]):
            if block["type"] == "tool_use":
                empty = {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": each} for each in _halves(_text(block["input"]))]
            else:
                kind = block["type"]
                empty = dict.fromkeys(block.keys() - {"type"}, "")
                deltas = [{"type": f"{kind}_delta", kind: piece} for piece in _halves(block[kind])]
            if "signature" in block:
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            events.append({"type": "content_block_start", "index": at, "content_block": block | empty})
            events += [{"type": "content_block_delta", "index": at, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": at})
        end = {"delta": {"stop_reason": whole["stop_reason"]}, "usage": {"input_tokens": None, "output_tokens": 100}}
        return [*events, {"type": "message_delta", **end}, {"type": "message_stop"}]

    def error(self):
        return {"type": "error", "error": {"type": "api_error", "message": "It broke."}}

    def results(self, body):
        blocks = (block for each in body["messages"] if isinstance(each["content"], list) for block in each["content"])
        return [(block["tool_use_id"], block["content"]) for block in blocks if block["type"] == "tool_result"]


STREAMED = [kind(is_streamed=True) for kind in (Chat, Responses, Claude)]
VENDORS = [Chat(), Responses(), Claude(), *STREAMED]


def vendor_id(vendor):
    return type(vendor).__name__ + (" streamed" if vendor.is_streamed else "")
