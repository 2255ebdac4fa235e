"""A chat, and params in the style of chat completions, as a request to OpenAI's Responses API."""

import re
from collections.abc import Iterator
from typing import Any

from evalstore.store.attachments import Attachment
from evalstore.systems.prompts import Message, content_parts
from evalstore.text import as_text
from evalstore_objects import InputError

# Dropping one of these would quietly evaluate another system than the one that was defined.
_ONLY_IN_CHAT = (
    *("seed", "stop", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs"),
    *("audio", "modalities", "prediction", "web_search_options", "functions", "function_call"),
)
# The params that move, each to a field or to a key of one.
_MOVED = {
    "max_tokens": ("max_output_tokens", None),
    "max_completion_tokens": ("max_output_tokens", None),
    "reasoning_effort": ("reasoning", "effort"),
    "response_format": ("text", "format"),
    "verbosity": ("text", "verbosity"),
}
_REASONS = re.compile(r"(?:ft:)?(?:o\d|codex|gpt-[5-9])(?!.*chat)")


def translated(params: dict[str, Any], owner: str) -> dict[str, Any]:
    """The params under this API's names. Those that are in its own form already stay as they are."""
    for name in _ONLY_IN_CHAT:
        if params.get(name) is not None:
            hint = 'remove it from params, or set api = "chat" if the model allows that'
            raise InputError(f"{owner} is asked through the Responses API, which has no {name}", hint)
    for name, hint in (("input", "put it in the prompt file"), ("background", "set stream = true for long replies")):
        if params.get(name):
            raise InputError(f"{owner}: params cannot have {name}", hint)
    # The API keeps every request for 30 days unless it is told not to.
    body: dict[str, Any] = {"store": False}
    body.update((name, value) for name, value in params.items() if name not in (*_MOVED, *_ONLY_IN_CHAT, "n"))
    for name, (field, key) in _MOVED.items():
        if (value := params.get(name)) is None:
            continue
        if key is None and field not in body:
            body[field] = value
        elif key and isinstance(table := body.get(field, {}), dict) and key not in table:
            body[field] = table | {key: _flat(value)}
        else:
            raise InputError(f"{owner}: params have both {name} and {field}, which set the same", "keep one of them")
    if isinstance(body.get("tools"), list):
        body["tools"] = list(map(_tool, body["tools"]))
    if "tool_choice" in body:
        body["tool_choice"] = _flat(body["tool_choice"])
    return body


def _flat(value: Any) -> Any:
    """Chat completions put a thing's fields under the name of its type, and this API beside the type."""
    kind = value.get("type") if isinstance(value, dict) else None
    if not isinstance(kind, str) or not isinstance(value.get(kind), dict):
        return value
    flat = {key: item for key, item in value.items() if key != kind} | value[kind]
    if kind == "allowed_tools":
        flat["tools"] = list(map(_flat, flat.get("tools", ())))
    if "format" in flat:
        flat["format"] = _flat(flat["format"])
    return flat


def _tool(tool: Any) -> Any:
    if not isinstance(tool, dict) or "function" not in tool:
        return _flat(tool)
    # A function is strict by default here, which would make each of its arguments required.
    flat: dict[str, Any] = _flat(tool)
    return flat | {"parameters": flat.get("parameters"), "strict": flat.get("strict", False)}


def request(model: str, messages: list[Message], params: dict[str, Any]) -> dict[str, Any]:
    """`params` have been `translated`."""
    body = {"model": model, "input": [item for message in messages for item in _items(message)], **params}
    # With nothing stored, this is how reasoning outlasts a tool call. A model that does not reason refuses it.
    if "tools" in params and ("reasoning" in params or _REASONS.match(model)):
        body.setdefault("include", ["reasoning.encrypted_content"])
    return body


def _items(message: Message) -> Iterator[dict[str, Any]]:
    if "type" in message:
        yield message
        return
    role, content = message["role"], message.get("content")
    if type(content) is list:
        content = [_part(part) for part in content_parts(content, _file_part)]
        if role == "assistant":
            content = "".join(part.get("text") or part.get("refusal") or "" for part in content)
    if role == "tool":
        yield {"type": "function_call_output", "call_id": message.get("tool_call_id"), "output": content or ""}
    elif content or not message.get("tool_calls"):
        yield {"role": role, "content": content or ""}
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        name, arguments = function.get("name"), as_text(function.get("arguments", {}))
        yield {"type": "function_call", "call_id": call.get("id"), "name": name, "arguments": arguments}


def _part(part: Any) -> Any:
    match part:
        case {"type": "text", "text": text}:
            return {"type": "input_text", "text": text}
        case {"type": "image_url", "image_url": {"url": url} as image}:
            return {"type": "input_image", "image_url": url, "detail": image.get("detail", "auto")}
        case {"type": "file", "file": dict(file)}:
            return {"type": "input_file", **file}
    return part


def _file_part(file: Attachment) -> dict[str, Any]:
    if file.media_type.startswith("image/"):
        return {"type": "input_image", "image_url": file.data_url, "detail": "auto"}
    if file.media_type == "application/pdf":
        return {"type": "input_file", "filename": file.path.rpartition("/")[2], "file_data": file.data_url}
    raise InputError(f"{file.path} cannot be sent through the Responses API", "send text, images and PDF")
