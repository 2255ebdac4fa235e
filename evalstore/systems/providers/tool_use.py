"""What a wire format adds so that a chat can go on after a reply, with the results of its tool calls."""

from typing import Any, NamedTuple, Protocol

from evalstore.systems.calls import Response
from evalstore.systems.prompts import Message


class ToolRequest(NamedTuple):
    """A model's call of a tool. Arguments that are not JSON stay text."""

    id: str
    name: str
    arguments: Any


class ToolOutcome(NamedTuple):
    """What a call gave, or where it `is_error`, why it failed."""

    call: ToolRequest
    output: Any
    is_error: bool = False
    # Of the tool's own calls to models, which are its `events`.
    usage: Response | None = None


class ModelTurn(NamedTuple):
    """A reply as the `messages` that the server wants back, signed reasoning included, and the `calls` in it.

    It has no messages where its text is all that goes back.
    """

    messages: list[Message]
    calls: list[ToolRequest]


class ToolFormat(Protocol):
    def tool(self, name: str, description: str, parameters: dict[str, Any]) -> dict[str, Any]:
        """An entry of the `tools` in a request's params."""

    def turn(self, body: bytes) -> ModelTurn:
        """Reads a reply that holds an answer."""

    def tool_messages(self, outcomes: list[ToolOutcome]) -> list[Message]:
        """The messages that answer one turn's calls."""


def tool_name(tool: dict[str, Any]) -> Any:
    """Of an entry of `tools`, in any of the formats."""
    inner = tool.get("function")
    return (inner if isinstance(inner, dict) else tool).get("name")


def unforced(params: dict[str, Any]) -> dict[str, Any]:
    """Without a `tool_choice` that demands a call, under which a model could never answer."""
    match choice := params.get("tool_choice"):
        case None | "auto" | "none" | {"type": "auto" | "none"}:
            return params
        case {"type": "allowed_tools", "allowed_tools": dict(allowed)}:
            choice = choice | {"allowed_tools": allowed | {"mode": "auto"}}
        case {"type": "allowed_tools"}:
            choice = choice | {"mode": "auto"}
        case {"type": "any" | "tool"}:
            choice = {key: value for key, value in choice.items() if key != "name"} | {"type": "auto"}
        case _:
            choice = "auto"
    return params | {"tool_choice": choice}
