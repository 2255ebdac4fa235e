"""Anthropic's messages."""

from typing import Any

from msgspec import Struct

from evalstore.store.attachments import Attachment
from evalstore.systems.calls import Count, Response, reply_output
from evalstore.systems.prompts import Message, content_parts
from evalstore_objects import InputError, canonical

PATH = "v1/messages"
# The API has no default of its own.
MAX_TOKENS = 4096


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
    body = {"model": model, "max_tokens": MAX_TOKENS, "messages": turns}
    if len(instructions) == 1 and type(instructions[0]) is str:
        body["system"] = instructions[0]
    elif instructions:
        parts = [part for content in instructions for part in (content if type(content) is list else [content])]
        body["system"] = content_parts(parts, _block)
    return body | params


def _block(file: Attachment) -> dict[str, Any]:
    source = {"type": "base64", "media_type": file.media_type, "data": file.base64}
    if file.media_type in ("image/jpeg", "image/png", "image/gif", "image/webp"):
        return {"type": "image", "source": source}
    if file.media_type == "application/pdf":
        return {"type": "document", "source": source}
    raise InputError(f"{file.path} cannot be sent to this model", "it takes text, JPEG, PNG, GIF, WebP and PDF")


class _OutputDetails(Struct):
    thinking_tokens: Count = None


class _MessageUsage(Struct, frozen=True):
    input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_read_input_tokens: Count = None
    output_tokens: Count = None
    output_tokens_details: _OutputDetails | None = None


class _StopDetails(Struct):
    explanation: str | None = None


class _MessageReply(Struct):
    content: list[dict[str, Any]]
    model: str | None = None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None
    usage: _MessageUsage = _MessageUsage()


def response(body: bytes) -> Response:
    message = canonical.decode_as(body, _MessageReply)
    usage = message.usage

    def blocks(kind: str) -> list[dict[str, Any]]:
        return [block for block in message.content if block.get("type") == kind]

    calls = [{"name": block["name"], "arguments": block["input"]} for block in blocks("tool_use")] or None
    read, stored = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    explanation = message.stop_details and message.stop_details.explanation
    return Response(
        reply_output("".join(block["text"] for block in blocks("text")), calls),
        tool_calls=calls,
        finish_reason=message.stop_reason,
        refusal=(explanation or "the model declined to answer") if message.stop_reason == "refusal" else None,
        reasoning="\n\n".join(block["thinking"] for block in blocks("thinking")) or None,
        model=message.model,
        input_tokens=None if usage.input_tokens is None else usage.input_tokens + (read or 0) + (stored or 0),
        cached_tokens=read,
        cache_write_tokens=stored,
        output_tokens=usage.output_tokens,
        reasoning_tokens=usage.output_tokens_details.thinking_tokens if usage.output_tokens_details else None,
    )
