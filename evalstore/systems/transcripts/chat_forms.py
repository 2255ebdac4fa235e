"""The forms that apps give a chat's items: a vendor's or LangChain's messages, or Responses items."""

from typing import Any

from evalstore.cases.reshaping import ROLE_OF_SPEAKER, SAID, SPEAKER
from evalstore.formats.paths import structured
from evalstore.systems.transcripts.events import EVENT_TYPES
from evalstore.text import as_text
from evalstore.values import Row

_ROLES = ROLE_OF_SPEAKER | dict.fromkeys(("function", "ipython", "observation"), "tool")
_TEXT_BLOCKS = ("input_text", "output_text")
_CALL_ITEMS = ("function_call", "custom_tool_call", "mcp_call")
# OpenAI runs these tools itself, and names them only by the item's type.
_HOSTED_CALL_ITEMS = ("web_search_call", "file_search_call", "code_interpreter_call")
ARGUMENT_KEYS = ("arguments", "args", "input", "kwargs", "parameters")


def usual_item(item: Row) -> Row | None:
    """As an event, or as a message in OpenAI's form."""
    kind = item.get("type")
    if kind in _CALL_ITEMS or kind in _HOSTED_CALL_ITEMS:
        call = item if kind in _CALL_ITEMS else {"name": kind.removesuffix("_call"), "input": item.get("action")}
        return {"role": "assistant", "tool_calls": [_usual_call(call | {"id": item.get("call_id")})]}
    if kind == "mcp_list_tools":
        return {"type": "other", "text": as_text(item)}
    if kind in ("function_call_output", "custom_tool_call_output"):
        return {"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")}
    if kind == "reasoning":
        return {"type": kind, "text": item.get("text")}
    if type(kind) is str and kind in EVENT_TYPES and "content" not in item:
        return item
    # LangChain's `messages_to_dict` puts all but the speaker under `data`.
    if type(item.get("data")) is dict:
        item = item | item["data"]
    speaker, said = (next((key for key in keys if key in item), None) for keys in (SPEAKER, SAID))
    role = _ROLES.get(str(item.get(speaker or "")).lower())
    if not role or not said:
        return None
    content, calls = None if said == "tool_calls" else item[said], item.get("tool_calls")
    if type(content) is list:
        # LangChain keeps Anthropic's blocks beside its own list of the same calls.
        blocks = map(_usual_block, content)
        content = [block for block in blocks if not (calls and block.get("type") == "tool_use")]
    calls = list(map(_usual_call, calls)) if type(calls) is list else None
    return {"role": role, "content": content, "tool_calls": calls, "tool_call_id": item.get("tool_call_id")}


def _usual_block(block: Any) -> Row:
    if type(block) is not dict:
        return {"type": "text", "text": block}
    # Gemini's parts have no type. Its API and its Python SDK spell their keys differently.
    if type(call := block.get("functionCall") or block.get("function_call")) is dict:
        name, arguments = read_call(call)
        return {"type": "tool_use", "id": call.get("id") or name, "name": name, "input": arguments}
    if type(result := block.get("functionResponse") or block.get("function_response")) is dict:
        call_id = result.get("id") or result.get("name")
        return {"type": "tool_result", "tool_use_id": call_id, "content": result.get("response")}
    if "text" in block and block.get("type") in (None, *_TEXT_BLOCKS):
        return {"type": "text", "text": block["text"]}
    return {"type": "other"} | block


def _usual_call(call: Any) -> Row:
    name, arguments = read_call(call)
    return {"id": call.get("id") if type(call) is dict else None, "function": {"name": name, "arguments": arguments}}


def read_call(call: Any) -> tuple[Any, Any]:
    """The name and the arguments of a tool call in any usual form. The arguments are None where it gives none."""
    if type(call) is not dict:
        return call, None
    own = call["function"] if type(call.get("function")) is dict else call
    return own.get("name"), structured(next((own[key] for key in ARGUMENT_KEYS if key in own), None))
