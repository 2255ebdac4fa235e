"""OpenAI's Responses API."""

from typing import Any

from msgspec import Struct

from evalstore.systems.calls import Count, Response, reply_output
from evalstore.systems.prompts import Message
from evalstore.systems.providers.openai import TokenDetails, reported_usage
from evalstore.systems.providers.openai import headers as headers
from evalstore.systems.providers.openai import tool as tool
from evalstore.systems.providers.responses_request import request as request
from evalstore.systems.providers.tool_use import ModelTurn, ToolOutcome, ToolRequest
from evalstore.systems.reasoning import split_reasoning
from evalstore.text import as_text
from evalstore.values import json_or_text, without_none
from evalstore_objects import canonical

PATH = "responses"


class _ResponseUsage(Struct, frozen=True):
    input_tokens: Count = None
    output_tokens: Count = None
    input_tokens_details: TokenDetails | None = None
    output_tokens_details: TokenDetails | None = None
    # OpenRouter and xAI report a cost just as they do for chat completions.
    cost: Any = None
    is_byok: Any = None
    cost_details: Any = None
    cost_in_usd_ticks: Any = None


class _IncompleteDetails(Struct):
    reason: str | None = None


class _BilledResponse(Struct, kw_only=True):
    model: str | None = None
    service_tier: str | None = None
    usage: _ResponseUsage | None = None


class _ResponseReply(_BilledResponse):
    output: list[dict[str, Any]]
    status: str | None = None
    error: Any = None
    incomplete_details: _IncompleteDetails | None = None

    def items(self, *kinds: str) -> list[dict[str, Any]]:
        return [item for item in self.output if item.get("type") in kinds]


_NO_USAGE, _NO_DETAILS = _ResponseUsage(), TokenDetails()


def response(body: bytes) -> Response:
    reply = canonical.decode_as(body, _ResponseReply)
    if reply.error or reply.status not in ("completed", "incomplete", None):
        raise ValueError(f"its status is {reply.status}")
    messages = reply.items("message")
    # A model may think aloud in messages of its own before the one that answers.
    answers = [message for message in messages if message.get("phase") != "commentary"] or messages
    parts = [part for message in answers for part in message["content"]]
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    thoughts = (part for item in reply.items("reasoning") for part in item.get("content") or item.get("summary") or ())
    reasoning: str | None = "\n\n".join(part["text"] for part in thoughts)
    if "think>" in text:
        text, inline = split_reasoning(text)
        reasoning = inline or reasoning
    found = _usage(reply)
    found.tool_calls = [{"name": call.name, "arguments": call.arguments} for call in _calls(reply)] or None
    found.output, found.reasoning = reply_output(text, found.tool_calls), reasoning or None
    found.refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal") or None
    found.finish_reason = _finish_reason(reply, has_calls=bool(found.tool_calls))
    return found


def _finish_reason(reply: _ResponseReply, *, has_calls: bool) -> str:
    """The API has none, so a whole reply gets that of chat completions."""
    if reply.status != "incomplete":
        return "tool_calls" if has_calls else "stop"
    reason = reply.incomplete_details.reason if reply.incomplete_details else None
    if reason in ("max_output_tokens", "content_filter", "reasoning_deadline_exceeded"):
        return reason
    return f"incomplete: {reason}" if reason else "incomplete"


def _calls(reply: _ResponseReply) -> list[ToolRequest]:
    return [
        ToolRequest(item.get("call_id", ""), item["name"], json_or_text(item.get("arguments", item.get("input"))))
        for item in reply.items("function_call", "custom_tool_call")
    ]


def usage(body: bytes) -> Response:
    """What a reply says of its model, tokens and cost, even if it holds no answer."""
    return _usage(canonical.decode_as(body, _BilledResponse))


def _usage(reply: _BilledResponse) -> Response:
    used = reply.usage or _NO_USAGE
    given = used.input_tokens_details or _NO_DETAILS
    cost = None
    if used.cost is not None or used.cost_in_usd_ticks is not None:
        names = ("cost", "is_byok", "cost_details", "cost_in_usd_ticks")
        cost = reported_usage({name: getattr(used, name) for name in names}).cost
    return Response(
        None,
        model=reply.model,
        tier=reply.service_tier,
        input_tokens=used.input_tokens,
        cached_tokens=given.cached_tokens,
        cache_write_tokens=given.cache_write_tokens,
        output_tokens=used.output_tokens,
        reasoning_tokens=(used.output_tokens_details or _NO_DETAILS).reasoning_tokens,
        cost=cost,
    )


def turn(body: bytes) -> ModelTurn:
    reply = canonical.decode_as(body, _ResponseReply)
    items = list(map(without_none, reply.output))
    if not all(item.get("encrypted_content") or item.get("content") for item in reply.items("reasoning")):
        # The server would look such reasoning up by its id, or by those of the items after it, and it kept none.
        others = (item for item in items if item["type"] != "reasoning")
        items = [{key: value for key, value in item.items() if key != "id"} for item in others]
    return ModelTurn(items, _calls(reply))


def tool_messages(outcomes: list[ToolOutcome]) -> list[Message]:
    return [
        {"type": "function_call_output", "call_id": each.call.id, "output": as_text(each.output)} for each in outcomes
    ]
