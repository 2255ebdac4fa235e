"""The messages of a model call's span, in the form of OpenAI's chat messages."""

from typing import Any

from evalstore.systems.traces.spans import SpanRecord, decoded, flattened_list, object_in, objects_in
from evalstore.text import as_text
from evalstore.values import Row, without_none

# The first GenAI conventions gave each message a span event.
_ROLES_OF_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def asked(span: SpanRecord) -> list[Row]:
    """What the model was sent."""
    attributes = span.attributes
    if found := flattened_list(attributes, "llm.input_messages"):
        return list(map(_from_openinference, found))
    if found := objects_in(_content(span, "gen_ai.input.messages")):
        instructions = _content(span, "gen_ai.system_instructions")
        if instructions:
            found = [{"role": "system", "parts": instructions}, *found]
        return [message for each in found for message in _from_parts(each)]
    if found := flattened_list(attributes, "gen_ai.prompt"):
        return list(map(_from_flat, found))
    if found := [_from_event(about, _ROLES_OF_EVENTS[name]) for name, about in span.events if name in _ROLES_OF_EVENTS]:
        return found
    texts = [each.get("embedding.text") for each in flattened_list(attributes, "embedding.embeddings")]
    texts += [each.get("prompt.text") for each in flattened_list(attributes, "llm.prompts")]
    texts = texts or [_content(span, "gen_ai.prompt") or span.first("llm.prompts", "input.value")]
    if len(texts) == 1 and (found := objects_in(texts[0])) and all("role" in each for each in found):
        return found
    return [_message("user", decoded(text) if isinstance(text, tuple) else text) for text in texts if text]


def answered(span: SpanRecord) -> Row | None:
    """The model's reply."""
    attributes = span.attributes
    if found := flattened_list(attributes, "llm.output_messages"):
        messages = list(map(_from_openinference, found))
        # The Responses API gives one reply as several items. Elsewhere they are choices, of which the first is kept.
        return messages[0] if object_in(span.first("llm.invocation_parameters")).get("n", 1) != 1 else _joined(messages)
    if found := objects_in(_content(span, "gen_ai.output.messages")):
        return _joined(_from_parts(found[0]))
    if found := flattened_list(attributes, "gen_ai.completion"):
        return _from_flat({"role": "assistant"} | found[0])
    for name, about in span.events:
        if name == "gen_ai.choice":
            message = decoded(about.get("message"))
            return _from_event(message if isinstance(message, dict) else {"content": message}, "assistant")
    text = _content(span, "gen_ai.completion") or span.first("llm.choices.0.completion.text", "output.value")
    return _message("assistant", text) if text else None


def _content(span: SpanRecord, key: str) -> Any:
    """Content may be on the span, or on one of its events."""
    return span.first(key) or next((about[key] for _, about in span.events if key in about), None)


def _message(role: Any, content: Any, calls: list[Row] | None = None, call: Any = None) -> Row:
    return without_none({"role": role or "user", "content": content, "tool_calls": calls or None, "tool_call_id": call})


def _call(call: Any, name: Any, arguments: Any) -> Row:
    function = {"name": name, "arguments": "{}" if arguments is None else as_text(arguments)}
    return without_none({"id": call, "type": "function", "function": function})


def _text(texts: list[Any]) -> str | None:
    return "\n".join(as_text(text) for text in texts if text) or None


def _joined(messages: list[Row]) -> Row:
    own = [each for each in messages if each["role"] != "tool"]
    calls = [call for each in own for call in each.get("tool_calls", ())]
    return _message("assistant", _text([each.get("content") for each in own]), calls)


def _from_openinference(message: Row) -> Row:
    content, call = message.get("message.content"), message.get("message.tool_call_id")
    if content is None:
        parts = flattened_list(message, "message.contents")
        said = [part for part in parts if part.get("message_content.type") not in ("reasoning", "tool_use")]
        content = _text([part.get("message_content.text", f"[{part.get('message_content.type')}]") for part in said])
    calls = [
        _call(each.get("tool_call.id"), each.get("tool_call.function.name"), each.get("tool_call.function.arguments"))
        for each in flattened_list(message, "message.tool_calls")
    ]
    if not calls and (name := message.get("message.function_call_name")):
        calls = [_call(None, name, message.get("message.function_call_arguments_json"))]
    # Anthropic's tool results are in messages of the user.
    return _message("tool" if call else message.get("message.role"), content, calls, call)


def _from_parts(message: Row) -> list[Row]:
    parts = objects_in(message.get("parts"))
    if not parts:
        return [_message(message.get("role"), message.get("content", message.get("parts") or None))]
    found = [
        _message("tool", part.get("response", part.get("result")), call=part.get("id"))
        for part in parts
        if part.get("type") == "tool_call_response"
    ]
    text = _text([part.get("content") for part in parts if part.get("type") == "text"])
    calls = [
        _call(part.get("id"), part.get("name"), part.get("arguments"))
        for part in parts
        if part.get("type") == "tool_call"
    ]
    if text or calls or not found:
        found.append(_message(message.get("role"), text, calls))
    return found


def _from_flat(message: Row) -> Row:
    calls = [
        _call(each.get("id"), each.get("name"), each.get("arguments")) for each in flattened_list(message, "tool_calls")
    ]
    return _message(message.get("role"), message.get("content"), calls, message.get("tool_call_id"))


def _from_event(about: Any, role: str) -> Row:
    calls = []
    for each in objects_in(about.get("tool_calls")):
        function = object_in(each.get("function"))
        calls.append(_call(each.get("id"), function.get("name"), function.get("arguments")))
    return _message(about.get("role", role), about.get("content"), calls, about.get("id") if role == "tool" else None)
