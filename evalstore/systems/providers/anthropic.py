"""Anthropic's messages."""

import re
from typing import Any

from msgspec import Struct, convert

from evalstore.store.attachments import Attachment
from evalstore.systems.calls import Count, Response, reply_output
from evalstore.systems.prompts import Message, content_parts
from evalstore.systems.providers.tool_use import ModelTurn, ToolOutcome, ToolRequest
from evalstore.text import as_text
from evalstore.values import without_none
from evalstore_objects import InputError, canonical

PATH = "v1/messages"
# The API has no default of its own. Thinking comes out of it, and Anthropic's SDK allows no more without a stream.
_MAX_TOKENS = 21_333
# For Opus 4 and 4.1, it allows fewer.
_SLOW_MODELS, _MOST_IF_SLOW = re.compile(r"claude-(?:4-opus|opus-4-[01]\b|opus-4[-@]2025)"), 8192
# The models before Claude 3.7 refuse that many.
_OLD_MODELS = {"claude-3-5-": 8192, "claude-3-haiku": 4096, "claude-3-opus": 4096, "claude-3-sonnet": 4096}
_TOKENS_AFTER_THINKING = 4096


def headers(key: str | None) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def request(model: str, messages: list[Message], params: dict[str, Any]) -> dict[str, Any]:
    turns, instructions = [], []
    for message in messages:
        content = message.get("content")
        if message["role"] in ("system", "developer"):
            instructions.append(content)
        else:
            turns.append(message | {"content": content_parts(content, _block)} if type(content) is list else message)
    body = {"model": model, "max_tokens": _max_tokens(model, params), "messages": turns} | params
    if instructions and params.get("system"):
        instructions.insert(0, params["system"])
    if len(instructions) == 1 and type(instructions[0]) is str:
        body["system"] = instructions[0]
    elif instructions:
        parts = [part for content in instructions for part in (content if type(content) is list else [content])]
        body["system"] = content_parts(parts, _block)
    return body


def needs_stream(model: str, params: dict[str, Any]) -> bool:
    """Whether a reply may take so long that a silent connection would be dropped."""
    asked = params.get("max_tokens", _max_tokens(model, params))
    return isinstance(asked, int) and asked > (_MOST_IF_SLOW if _SLOW_MODELS.search(model) else _MAX_TOKENS)


def _max_tokens(model: str, params: dict[str, Any]) -> int:
    thinking = params.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    if isinstance(budget, int):
        return max(_MAX_TOKENS, budget + _TOKENS_AFTER_THINKING)
    return next((most for name, most in _OLD_MODELS.items() if name in model), _MAX_TOKENS)


def _block(file: Attachment) -> dict[str, Any]:
    source = {"type": "base64", "media_type": file.media_type, "data": file.base64}
    if file.media_type in ("image/jpeg", "image/png", "image/gif", "image/webp"):
        return {"type": "image", "source": source}
    if file.media_type == "application/pdf":
        return {"type": "document", "source": source}
    raise InputError(f"{file.path} cannot be sent to this model", "it takes text, JPEG, PNG, GIF, WebP and PDF")


class _OutputDetails(Struct):
    thinking_tokens: Count = None


class _CacheCreation(Struct):
    ephemeral_1h_input_tokens: Count = None


class _MessageUsage(Struct, frozen=True):
    input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_read_input_tokens: Count = None
    output_tokens: Count = None
    output_tokens_details: _OutputDetails | None = None
    cache_creation: _CacheCreation | None = None
    service_tier: str | None = None
    speed: str | None = None

    @property
    def tier(self) -> str | None:
        return "batch" if self.service_tier == "batch" else self.speed


class _StopDetails(Struct):
    explanation: str | None = None


class _BilledMessage(Struct, kw_only=True):
    model: str | None = None
    usage: _MessageUsage = _MessageUsage()


class _MessageReply(_BilledMessage):
    content: list[dict[str, Any]]
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None


def response(body: bytes) -> Response:
    message = canonical.decode_as(body, _MessageReply)

    def blocks(kind: str) -> list[dict[str, Any]]:
        return [block for block in message.content if block.get("type") == kind]

    found = _usage(message)
    found.tool_calls = [{"name": block["name"], "arguments": block["input"]} for block in blocks("tool_use")] or None
    found.output = reply_output("".join(block["text"] for block in blocks("text")), found.tool_calls)
    found.reasoning = "\n\n".join(block["thinking"] for block in blocks("thinking")) or None
    found.finish_reason = message.stop_reason
    if message.stop_reason == "refusal":
        explanation = message.stop_details.explanation if message.stop_details else None
        found.refusal = explanation or "the model declined to answer"
    return found


def usage(body: bytes) -> Response:
    """What a reply says of its model and tokens, even if it holds no answer."""
    return _usage(canonical.decode_as(body, _BilledMessage))


def reported_tier(usage: Any) -> str | None:
    """The tier in a reply's decoded `usage`, if it has one."""
    return convert(usage, _MessageUsage).tier


def _usage(message: _BilledMessage) -> Response:
    used = message.usage
    read, stored = used.cache_read_input_tokens, used.cache_creation_input_tokens
    stored_longer = used.cache_creation.ephemeral_1h_input_tokens if used.cache_creation else None
    return Response(
        None,
        model=message.model,
        tier=used.tier,
        input_tokens=None if used.input_tokens is None else used.input_tokens + (read or 0) + (stored or 0),
        cached_tokens=read,
        cache_write_tokens=stored,
        cache_write_1h_tokens=stored_longer or None,
        output_tokens=used.output_tokens,
        reasoning_tokens=used.output_tokens_details.thinking_tokens if used.output_tokens_details else None,
    )


def tool(name: str, description: str, parameters: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, "description": description, "input_schema": parameters}


def turn(body: bytes) -> ModelTurn:
    """Thinking goes back as it came, with its signature. The API refuses an empty text."""
    blocks, calls = [], []
    for given in canonical.decode_as(body, _MessageReply).content:
        block = without_none(given)
        if block["type"] == "tool_use":
            calls.append(ToolRequest(block["id"], block["name"], given["input"]))
            # A stream passes on arguments that are no JSON, which the API does not take back.
            block["input"] = given["input"] if isinstance(given["input"], dict) else {}
        if block["type"] != "text" or block["text"].strip():
            blocks.append(block)
    return ModelTurn([{"role": "assistant", "content": blocks}] if blocks else [], calls)


def tool_messages(outcomes: list[ToolOutcome]) -> list[Message]:
    results = [
        {"type": "tool_result", "tool_use_id": each.call.id, "content": as_text(each.output), "is_error": each.is_error}
        for each in outcomes
    ]
    return [{"role": "user", "content": results}]
