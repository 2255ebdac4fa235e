"""The forms that apps give a chat's items: OpenAI's, Anthropic's or LangChain's messages, or Responses items."""

from typing import Any

from evalstore.cases.reshaping import ROLES, SAID, SPEAKER
from evalstore.formats.paths import structured
from evalstore.systems.transcripts.events import EVENT_TYPES
from evalstore.values import Row

_ROLES = ROLES | dict.fromkeys(("function", "ipython", "observation"), "tool")
_TEXT_BLOCKS = ("input_text", "output_text")
ARGUMENT_KEYS = ("arguments", "args", "input", "kwargs", "parameters")


def usual_item(item: Row) -> Row | None:
    """As an event, or as a message in OpenAI's form."""
    kind = item.get("type")
    if kind == "function_call":
        call = {"id": item.get("call_id"), "function": item}
        return {"role": "assistant", "tool_calls": [call]}
    if kind == "function_call_output":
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
