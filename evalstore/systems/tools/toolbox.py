"""A system's tools, and the answer to each call that its model makes."""

import asyncio
from traceback import walk_tb
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from evalstore.plugins import is_installed
from evalstore.systems.calls import CaseError, Halt, Question
from evalstore.systems.faults.exceptions import read_exception
from evalstore.systems.modules import describe_error, describe_traceback
from evalstore.systems.prompts import Message
from evalstore.systems.providers.tool_use import ToolFormat, ToolOutcome, ToolRequest, tool_name
from evalstore.systems.python import holds_unhashed_values, source_of
from evalstore.systems.setup import SystemSetup
from evalstore.systems.system import is_runnable
from evalstore.systems.tools.canned import CannedResult, canned_results
from evalstore.systems.tools.functions import FunctionTool
from evalstore.systems.tools.threads import CallResult, call_apart
from evalstore.systems.traces.libraries import tracing_libraries
from evalstore.systems.traces.tool_calls import ToolTracer
from evalstore.text import excerpt, quoted
from evalstore.values import to_json
from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.systems.tools.langchain_tools import LangChainTool

_MOST_ERROR_CHARACTERS = 4000


class Toolbox:
    """`schemas` are the `written` ones of the system's params, and then those of its other functions."""

    def __init__(self, setup: SystemSetup, written: Any, wire_format: ToolFormat) -> None:
        self._setup, self._system, self._format = setup, setup.system, wire_format
        self.needs_version = False
        self._functions: dict[str, FunctionTool | LangChainTool] = {}
        self._load_functions()
        self._tracer = ToolTracer(setup)
        self.notices = self._tracer.coverage.notices(setup.owner)
        if not isinstance(written, list) or not all(isinstance(each, dict) for each in written):
            raise InputError(f"{setup.owner}: params.tools is not a list of schemas", "write it as its provider does")
        # The provider runs its own tools, such as a web search, and each of those has a type of its own.
        ours = [tool_name(each) for each in written if each.get("type", "function") in ("function", "custom")]
        self.schemas = written + [
            wire_format.tool(name, each.description, each.parameters)
            for name, each in self._functions.items()
            if name not in ours
        ]
        self._names = list(dict.fromkeys([*map(str, ours), *self._functions]))
        if not self._names:
            raise InputError(f"{setup.owner} has tool_results, but no tools", "set tools, or schemas in params.tools")
        for name in self._names:
            if name not in self._functions and not self._system.tool_results:
                problem = f"{setup.owner}: nothing answers the tool {quoted(name)} of params.tools"
                raise InputError(problem, "add its function to tools, or set tool_results")

    def _load_functions(self) -> None:
        setup, targets = self._setup, self._system.tools or []
        if targets:
            setup.exit_stack.enter_context(tracing_libraries())
        if any(isinstance(target, str) for target in targets):
            setup.exit_stack.enter_context(setup.modules.importing())
        for target in targets:
            name = target.rpartition(":")[2].rpartition(".")[2] if isinstance(target, str) else None
            tool = _tool_of(setup.modules.function(target, setup.owner), name, setup.owner)
            if tool.name in self._functions:
                raise InputError(f"{setup.owner} has two tools named {quoted(tool.name)}", "rename one of them")
            self._functions[tool.name] = tool
            if name is None:
                inline = source_of(target, setup.modules)
                setup.inline_code |= {f"<tool {tool.name}>": code for code in inline.values()}
                if holds_unhashed_values(target, inline):
                    self.needs_version = True
        setup.modules.follow_imports()

    def for_case(self, question: Question) -> "ToolsOfCase":
        """Raises InputError for a case whose canned results are missing or malformed."""
        field = self._system.tool_results
        return ToolsOfCase(self, canned_results(question, field, self._names) if field else [], self._format)

    async def answer(self, call: ToolRequest, canned: list[CannedResult]) -> ToolOutcome:
        """Raises CaseError where an outage has left the result unknown. Any other failure is for the model to see."""
        if call.arguments in ("", None):
            call = call._replace(arguments={})
        if call.name not in self._names:
            return self._error(call, f"there is no tool {call.name}; the tools are {', '.join(self._names)}")
        if not isinstance(call.arguments, dict):
            return self._error(call, f"the arguments are not a JSON object: {call.arguments}")
        tool = self._functions.get(call.name)
        try:
            # A copy, since the function may change what it is given.
            checked = tool.checked(msgspec.to_builtins(call.arguments)) if tool else {}
            bound = tool.bound(checked) if tool else None
        except Exception as error:
            return self._error(call, str(error))
        for each in canned:
            if each.answers(call, checked):
                return ToolOutcome(call, each.result)
        # A real call could act on the world, which the case's author meant to keep out of it.
        if not tool or not bound or any(each.name == call.name for each in canned):
            return self._error(call, f"{call.name} has no result for these arguments")
        traced, trace = self._tracer.traced(bound)
        try:
            async with asyncio.timeout(self._system.timeout):
                ended = await call_apart(traced, is_async=tool.is_async)
        except TimeoutError:
            raise CaseError(
                f"the tool {call.name} timed out after {self._system.timeout:g} s", fault="network"
            ) from None
        return self._outcome(call, ended)._replace(usage=self._tracer.usage(trace))

    def _outcome(self, call: ToolRequest, ended: CallResult) -> ToolOutcome:
        if ended.error:
            return self._failed(call, ended.error)
        try:
            return ToolOutcome(call, self._setup.redactor.redact(to_json(ended.value, keep_order=True)))
        except Exception as error:
            return self._error(call, f"the result of {call.name} is no JSON value: {error}")

    def _failed(self, call: ToolRequest, error: BaseException) -> ToolOutcome:
        if isinstance(error, Halt):
            raise error
        failed = read_exception(error)
        if failed and failed.fault == "network" and not self._is_staged(error):
            message = self._setup.redactor.redact(f"the tool {call.name} met an outage: {describe_error(error)}")
            raise CaseError(message, describe_traceback(error, self._setup.root), "network")
        return self._error(call, describe_error(error))

    def _is_staged(self, error: BaseException) -> bool:
        """Whether the tool's own code made it up, as one does to see how a model copes, and no server caused it."""
        *_, (frame, _) = walk_tb(error.__traceback__)
        has_cause = error.__cause__ or error.__context__ or getattr(error, "errno", None)
        return not has_cause and not is_installed(frame.f_code.co_filename)

    def _error(self, call: ToolRequest, problem: str) -> ToolOutcome:
        text = excerpt(self._setup.redactor.redact(problem), _MOST_ERROR_CHARACTERS)
        return ToolOutcome(call, f"Error: {text}", is_error=True)


def _tool_of(target: Any, name: str | None, owner: str) -> "FunctionTool | LangChainTool":
    if is_runnable(target):
        from evalstore.systems.tools.langchain_tools import LangChainTool  # Needs LangChain.

        return LangChainTool(target, owner)
    return FunctionTool(target, name, owner)


class ToolsOfCase(NamedTuple):
    toolbox: Toolbox
    canned: list[CannedResult]
    wire_format: ToolFormat

    async def answer(self, call: ToolRequest) -> ToolOutcome:
        return await self.toolbox.answer(call, self.canned)

    def messages(self, outcomes: list[ToolOutcome]) -> list[Message]:
        return self.wire_format.tool_messages(outcomes)
