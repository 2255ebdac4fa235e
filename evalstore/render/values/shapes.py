"""Tells chat messages, content blocks, tool calls and documents by their keys, as each vendor writes them.

No key is lost: what a shape does not account for is shown as a field of it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from evalstore.render.values.media import encoded, linked
from evalstore.render.values.parts import GroupKind, Part
from evalstore.store.trees import TREE
from evalstore.text import as_text, excerpt
from evalstore.values import Row

# In a message or a block, these say nothing of what was said or done.
BOOKKEEPING = frozenset(
    [
        "id",
        "index",
        "signature",
        "encrypted_content",
        "cache_control",
        "response_metadata",
        "usage_metadata",
        "usage",
        "timestamp",
        "created_at",
    ]
)

_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool"}
_TEXTS = ("text", "input_text", "output_text", "summary_text", "reasoning_text", "text-plain")
_MEDIA = ("image", "image_url", "input_image", "audio", "input_audio", "video", "file", "input_file", "document")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "custom_tool_call", "tool_call")
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "id")
_ARGUMENTS = ("arguments", "input", "args")
_DOCUMENT_TEXTS = ("page_content", "text", "content")
_DOCUMENT_KEYS = frozenset(("id", "title", "source", "url", "score", "metadata"))


class Shape(NamedTuple):
    """`content` is values and ready parts, in order. Without a `kind`, they stand in no group."""

    kind: GroupKind | None
    content: Sequence[Any]
    rest: Row
    label: str = ""
    notes: Sequence[str] = ()
    has_failed: bool = False
    # The keys of `rest` that are put aside, and never compared.
    asides: frozenset[str] = BOOKKEEPING


def shape_of(value: Row, *, is_listed: bool) -> Shape | None:
    """Only a member of a list is taken for a document by keys as common as `text` and `id`."""
    value = _unwrapped(value)
    kind = value["type"] if isinstance(value.get("type"), str) else ""
    for recognise in (_message, _call, _result, _block, _media, _agent_work):
        if shape := recognise(dict(value), kind):
            return shape
    return _document(dict(value)) if is_listed or "page_content" in value else None


def _unwrapped(value: Row) -> Row:
    """LangChain's stored forms, ShareGPT's turns and Gemini's calls, with the keys that the others use."""
    match value:
        case {"lc": 1, "type": "constructor", "id": [*_, str(name)], "kwargs": dict(inner)}:
            return {"type": name.removesuffix("Chunk").removesuffix("Message").lower()} | inner
        case {"type": str(kind), "data": {"content": _} as inner} if kind in _LANGCHAIN_ROLES and len(value) == 2:
            return {**inner, "type": kind}
        case {"from": str(role), "value": str(text)} if role in ("human", "gpt", "system") and len(value) == 2:
            return {"role": role, "content": text}
        case {"functionCall": dict(inner)} if len(value) == 1:
            return {"type": "function_call"} | inner
        case {"functionResponse": dict(inner)} if len(value) == 1:
            return {"type": "tool_result"} | inner
    return value


def _take(value: Row, *keys: str) -> Any:
    """Removes the first of these keys that has a value, and gives the value."""
    return next((value.pop(key) for key in keys if value.get(key) is not None), None)


def as_notes(*values: Any) -> list[str]:
    return [excerpt(value, 80) for value in values if value is not None]


def present(*values: Any) -> list[Any]:
    return [value for value in values if value is not None]


def _message(value: Row, kind: str) -> Shape | None:
    role = value.pop("role", None) or _LANGCHAIN_ROLES.get(kind)
    if not isinstance(role, str) or value.keys().isdisjoint(("content", "parts", "tool_calls")):
        return None
    if kind == "message" or kind in _LANGCHAIN_ROLES:
        del value["type"]
    said = _take(value, "content", "parts")
    if role in ("tool", "function"):
        notes = as_notes(_take(value, *_CALL_IDS))
        name = as_text(_take(value, "name") or "")
        return Shape("result", present(said), value, name, notes, value.get("status") == "error")
    if isinstance(said, list):
        said = [_part_text(each) for each in said]
    calls = value.pop("tool_calls", None) or None
    return Shape("turn", present(said or None if calls else said, calls), value, role)


def _part_text(block: Any) -> Any:
    """Gemini's text blocks have no type."""
    return block["text"] if isinstance(block, dict) and block.keys() == {"text"} else block


def _call(value: Row, kind: str) -> Shape | None:
    if isinstance(inner := value.get("function"), dict) and "arguments" in inner:
        del value["function"]
        value |= inner
    elif kind not in _CALLS and not (
        value.keys() - {"id"} in ({"name", "arguments"}, {"name", "args"}) and not isinstance(value.get("args"), list)
    ):
        return None
    if not isinstance(name := value.pop("name", None), str):
        return None
    value.pop("type", None)
    return Shape("call", present(_take(value, *_ARGUMENTS)), value, name, as_notes(_take(value, *_CALL_IDS)))


def _result(value: Row, kind: str) -> Shape | None:
    if not kind.endswith(("tool_result", "_call_output", "tool_call_response")):
        return None
    del value["type"]
    content = present(_take(value, "content", "output", "response", "result"))
    name, notes = as_text(_take(value, "name") or ""), as_notes(_take(value, *_CALL_IDS))
    return Shape("result", content, value, name, notes, bool(value.pop("is_error", False)))


def _block(value: Row, kind: str) -> Shape | None:
    value.pop("type", None)
    if kind in _TEXTS and isinstance(text := _take(value, "text", "content"), str):
        return Shape(None, [text], value)
    if kind in ("thinking", "redacted_thinking", "reasoning"):
        if kind == "redacted_thinking":
            value["encrypted_content"] = value.pop("data", None)
        thoughts = [value.pop(key, None) for key in ("thinking", "reasoning", "summary", "content", "text")]
        return Shape("reasoning", list(filter(None, thoughts)), value)
    return None


def _media(value: Row, kind: str) -> Shape | None:
    if kind not in _MEDIA:
        return None
    del value["type"]
    for key in (kind, "source"):
        if isinstance(inner := value.get(key), dict) and not inner.keys().isdisjoint(("url", "data", "file_data")):
            del value[key]
            if inner.get("type") == "text":
                return Shape("document", [inner.get("data")], value, as_text(_take(value, "title") or ""))
            value |= {name: each for name, each in inner.items() if name != "type"}
    value.pop("source_type", None)
    if isinstance(address := _take(value, "url", "image_url", "file_data", "file_url"), str):
        return Shape(None, linked(address), value)
    media_type = _take(value, "media_type", "mime_type", "format")
    if address is None and isinstance(media_type, str) and isinstance(data := _take(value, "data", "base64"), str):
        return Shape(None, [encoded(media_type, data)], value)
    return None if address is None else Shape(None, [address], value)


def _agent_work(value: Row, kind: str) -> Shape | None:
    """A task's folder, or what an agent changed in it."""
    if isinstance(value.get(TREE), str):
        return Shape(None, [Part("code", text=value[TREE])], {})
    if value.keys() != {"message", "base", "changes", "diff"}:
        return None
    words = Part("field", "last words", [Part("text", text=as_text(value["message"]))])
    return Shape(None, [words, Part("field", "patch", [Part("patch", text=as_text(value["diff"]))])], {})


def _document(value: Row) -> Shape | None:
    if "page_content" not in value and (_DOCUMENT_KEYS.isdisjoint(value) or value.get("type") is not None):
        return None
    return document(value) if any(isinstance(value.get(key), str) for key in _DOCUMENT_TEXTS) else None


def document(value: Row) -> Shape:
    if value.get("type") == "Document":
        del value["type"]
    text, name = _take(value, *_DOCUMENT_TEXTS), _take(value, "title", "id", "source")
    return Shape("document", present(text), value, "" if name is None else as_text(name), asides=frozenset())
