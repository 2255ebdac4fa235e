"""One of LangChain's tools, as `@tool` makes them. It has its own name and schema, and checks its own arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from evalstore.systems.tools.functions import checked_name
from evalstore_objects import InputError


class LangChainTool:
    def __init__(self, tool: Any, owner: str) -> None:
        if not isinstance(tool, BaseTool):
            problem = f"{owner}: a {type(tool).__name__} is not a tool"
            raise InputError(problem, "wrap it in a function, or call its as_tool()")
        self._tool, self.name = tool, checked_name(tool.name, owner)
        described = convert_to_openai_tool(tool)["function"]
        self.description: str = described.get("description", "")
        self.parameters: dict[str, Any] = described["parameters"]
        self.is_async = getattr(tool, "coroutine", None) is not None
        self._schema = tool.tool_call_schema

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Raises ValueError for arguments that are wrong. They stay as they are, since the tool converts them."""
        if validate := getattr(self._schema, "model_validate", None):
            validate(arguments)
        return arguments

    def bound(self, checked: dict[str, Any]) -> Callable[[], Any]:
        return partial(self._tool.ainvoke if self.is_async else self._tool.invoke, checked)
