"""OpenAI's chat completions, as it and the servers that follow it speak them."""

import os
from typing import Any

from msgspec import Struct, convert

from evalstore.store.attachments import Attachment
from evalstore.systems.calls import Amount, Count, Response, reply_output
from evalstore.systems.prompts import Message, content_parts
from evalstore.systems.providers.tool_use import ModelTurn, ToolOutcome, ToolRequest
from evalstore.systems.reasoning import split_reasoning
from evalstore.text import as_text
from evalstore.values import json_or_text
from evalstore_objects import InputError, canonical

PATH = "chat/completions"
_TICKS_IN_A_DOLLAR = 1e10
_AUDIO = {"audio/x-wav": "wav", "audio/wav": "wav", "audio/vnd.wave": "wav", "audio/mpeg": "mp3"}
# The fields in which servers give reasoning, or its signature, that they want back beside the results of tools.
_SENT_BACK = ("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks", "extra_content")


def headers(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def request(model: str, messages: list[Message], params: dict[str, Any]) -> dict[str, Any]:
    return {"model": model, "messages": wire_messages(messages), **params}


def wire_messages(messages: list[Message]) -> list[Message]:
    return [
        message | {"content": content_parts(content, _part)}
        if type(content := message.get("content")) is list
        else message
        for message in messages
    ]


def _part(file: Attachment) -> dict[str, Any]:
    if file.media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": file.data_url}}
    if file.media_type in _AUDIO:
        return {"type": "input_audio", "input_audio": {"data": file.base64, "format": _AUDIO[file.media_type]}}
    if file.media_type == "application/pdf":
        return {"type": "file", "file": {"filename": file.path.rpartition("/")[2], "file_data": file.data_url}}
    raise InputError(f"{file.path} cannot be sent to this model", "it takes text, images, PDF, WAV and MP3")


class TokenDetails(Struct, frozen=True):
    cached_tokens: Count = None
    cache_write_tokens: Count = None
    reasoning_tokens: Count = None


class _CostDetails(Struct, frozen=True):
    upstream_inference_cost: Amount = None


class _CompletionUsage(Struct, frozen=True):
    prompt_tokens: Count = None
    completion_tokens: Count = None
    total_tokens: Count = None
    prompt_tokens_details: TokenDetails | None = None
    completion_tokens_details: TokenDetails | None = None
    # OpenRouter's. With the user's own key for the provider, `cost` is only its fee.
    cost: Amount | dict[str, Any] = None
    is_byok: bool | None = None
    cost_details: _CostDetails | None = None
    # xAI's.
    cost_in_usd_ticks: Amount = None

    @property
    def dollars(self) -> float | None:
        if self.cost_in_usd_ticks is not None:
            return self.cost_in_usd_ticks / _TICKS_IN_A_DOLLAR
        if isinstance(self.cost, dict):
            return None
        if not self.is_byok:
            return self.cost
        upstream = self.cost_details.upstream_inference_cost if self.cost_details else None
        return None if upstream is None else upstream + (self.cost or 0)


class _ChatMessage(Struct):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[dict[str, Any]] | None = None


class _CompletionChoice(Struct):
    # Gemini leaves it out when it has filtered the answer.
    message: _ChatMessage | None = None
    finish_reason: str | None = None
    error: Any = None


class _BilledCompletion(Struct, kw_only=True):
    model: str | None = None
    system_fingerprint: str | None = None
    service_tier: str | None = None
    usage: _CompletionUsage | None = None


class _Completion(_BilledCompletion):
    choices: list[_CompletionChoice]


_NO_USAGE, _NO_DETAILS = _CompletionUsage(), TokenDetails()


def response(body: bytes) -> Response:
    completion = canonical.decode_as(body, _Completion)
    choice = completion.choices[0]
    if choice.error or not (choice.message or choice.finish_reason):
        raise ValueError("it has no message")
    message = choice.message or _ChatMessage()
    text, reasoning = message.content or "", message.reasoning or message.reasoning_content
    if not isinstance(text, str):
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    if "think>" in text:
        text, inline = split_reasoning(text)
        reasoning = inline or reasoning
    calls = [_tool_call(call) for call in message.tool_calls] if message.tool_calls else None
    found = _usage(completion)
    found.output, found.tool_calls, found.finish_reason = reply_output(text, calls), calls, choice.finish_reason
    found.refusal, found.reasoning = message.refusal or None, reasoning or None
    return found


def usage(body: bytes) -> Response:
    """What a reply says of its model, tokens and cost, even if it holds no answer."""
    return _usage(canonical.decode_as(body, _BilledCompletion))


def reported_usage(usage: Any) -> Response:
    """The tokens and cost in a reply's decoded `usage`."""
    return _usage(_BilledCompletion(usage=convert(usage, _CompletionUsage)))


def _usage(completion: _BilledCompletion) -> Response:
    used = completion.usage or _NO_USAGE
    given = used.prompt_tokens_details or _NO_DETAILS
    written, thought = used.completion_tokens, (used.completion_tokens_details or _NO_DETAILS).reasoning_tokens
    # Gemini and xAI bill reasoning as output, but count it only in the total.
    if (
        used.prompt_tokens is not None
        and (hidden := (used.total_tokens or 0) - used.prompt_tokens - (written or 0)) > 0
    ):
        written, thought = (written or 0) + hidden, thought or hidden
    return Response(
        None,
        model=completion.model,
        fingerprint=completion.system_fingerprint,
        tier=completion.service_tier,
        input_tokens=used.prompt_tokens,
        cached_tokens=given.cached_tokens,
        cache_write_tokens=given.cache_write_tokens,
        output_tokens=written,
        reasoning_tokens=thought,
        cost=used.dollars,
    )


def _tool_call(call: dict[str, Any]) -> dict[str, Any]:
    """A tool call without its id, which differs in every reply. Arguments that are not JSON stay text."""
    function = call.get("function") or call["custom"]
    return {"name": function["name"], "arguments": json_or_text(function.get("arguments", function.get("input")))}


def tool(name: str, description: str, parameters: dict[str, Any]) -> dict[str, Any]:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def turn(body: bytes) -> ModelTurn:
    given = canonical.decode(body)["choices"][0].get("message") or {}
    if not given.get("tool_calls"):
        return ModelTurn([], [])
    message: Message = {"role": "assistant", "content": given.get("content")}
    message.update((key, given[key]) for key in _SENT_BACK if given.get(key) is not None)
    calls, message["tool_calls"] = [], []
    for call in given["tool_calls"]:
        # Not every server gives an id. Mistral takes only those of nine letters and digits.
        request = ToolRequest(call.get("id") or os.urandom(5).hex()[:9], **_tool_call(call))
        # Gemini's signature is in the call's other fields.
        back = {key: value for key, value in call.items() if value is not None and key != "index"}
        if "function" in back:
            # Servers that put the chat into a template fail on arguments that are no object.
            arguments = as_text(call["function"]["arguments"]) if isinstance(request.arguments, dict) else "{}"
            back |= {"type": "function", "function": {"name": request.name, "arguments": arguments}}
        message["tool_calls"].append(back | {"id": request.id})
        calls.append(request)
    return ModelTurn([message], calls)


def tool_messages(outcomes: list[ToolOutcome]) -> list[Message]:
    return [{"role": "tool", "tool_call_id": each.call.id, "content": as_text(each.output)} for each in outcomes]
