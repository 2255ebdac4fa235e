"""One trial's chat with a model, of as many calls as it takes."""

import asyncio
import time
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import astuple

from evalstore.store.attachments import Attachment
from evalstore.systems.calls import CaseError, Halt, Question, Response, TrialResult
from evalstore.systems.faults.finish_reasons import is_truncated
from evalstore.systems.prompts import Message
from evalstore.systems.providers.tool_use import ModelTurn, ToolOutcome, ToolRequest
from evalstore.systems.sums import added
from evalstore.systems.system import System
from evalstore.systems.transcripts.events import (
    Event,
    MessageEvent,
    ReasoningEvent,
    ToolCallEvent,
    ToolResultEvent,
    read_event,
)
from evalstore.systems.transcripts.parsing import numbered
from evalstore.text import as_text, counted

if TYPE_CHECKING:
    from evalstore.systems.tools.toolbox import ToolsOfCase


class ChatModel(Protocol):
    system: System

    def may_go_on(self, question: Question, so_far: TrialResult) -> bool: ...

    async def take_turn(
        self, question: Question, messages: list[Message], earlier: TrialResult | None, *, after_tools: bool
    ) -> tuple[Response, ModelTurn]: ...


class ModelChat:
    """Keeps what the model must be told again, and what its calls have used."""

    def __init__(self, model: ChatModel, question: Question, tools: "ToolsOfCase | None") -> None:
        self._model, self._question, self._tools = model, question, tools
        self._messages: list[Message] = []
        self._tool_calls: list[object] = []
        # The last reply or failure, with the tokens and cost of all calls so far.
        self.total: TrialResult | None = None
        # What the model did for its last reply, up to the failure if there was one.
        self.events: list[Event] = []

    async def reply(self, messages: list[Message]) -> TrialResult:
        """Adds these messages to the chat, and gives `total` once the model has answered them.

        A CaseError has `total` too. Halt is raised only where nothing has been paid for.
        """
        self._messages += messages
        self.events = []
        try:
            return await self._until_answered()
        except Halt as halt:
            if self.total is None:
                raise
            raise self._failure(CaseError(str(halt), fault="network")) from None
        except CaseError as failure:
            raise self._failure(failure) from None

    async def as_trial(self, messages: list[Message]) -> TrialResult:
        """One reply, with the exchange as its `events`. A prompt's instructions and examples are no part of that."""
        try:
            await self.reply(messages)
        finally:
            if self.total:
                self.total.events = numbered(event.as_row() for event in (*_asked(messages), *self.events))
        assert self.total
        return self.total

    async def _until_answered(self) -> TrialResult:
        limit = self._model.system.step_limit
        for step in range(1, limit + 1):
            total, turn = await self._call(after_tools=step > 1)
            if total.reasoning:
                self.events.append(ReasoningEvent(text=total.reasoning))
            # The calls of a reply that was cut off may be cut off too, so none of them is made.
            if not self._tools or not turn.calls or total.refusal or is_truncated(total.finish_reason):
                self._add_answer(total, turn)
                return total
            self._add_calls(total.output["text"], turn.calls)
            self._messages += turn.messages
            if step < limit:
                await self._run(self._tools, turn.calls, total)
        raise CaseError(f"it was still calling tools after {counted(limit, 'step')}, its max_steps")

    async def _call(self, *, after_tools: bool) -> tuple[TrialResult, ModelTurn]:
        model, earlier = self._model, self.total
        if earlier and not model.may_go_on(self._question, earlier):
            raise Halt("the limit on cost did not allow another call to the model")
        response, turn = await model.take_turn(self._question, self._messages, earlier, after_tools=after_tools)
        response.model_calls = 1
        self._tool_calls += response.tool_calls or ()
        return self._add(response), turn

    def _add_answer(self, total: TrialResult, turn: ModelTurn) -> None:
        if turn.calls:
            self._add_calls(total.output["text"], turn.calls)
        else:
            self.events.append(MessageEvent(role="assistant", text=total.output))
        # A server refuses a chat in which a call has no result.
        if turn.messages and not turn.calls:
            self._messages += turn.messages
        else:
            self._messages.append({"role": "assistant", "content": as_text(total.output) or total.refusal or " "})

    def _add_calls(self, text: str, calls: list[ToolRequest]) -> None:
        if text.strip():
            self.events.append(MessageEvent(role="assistant", text=text))
        self.events += (ToolCallEvent(call=call.id, name=call.name, input=call.arguments) for call in calls)

    async def _run(self, tools: "ToolsOfCase", calls: list[ToolRequest], total: TrialResult) -> None:
        """A turn's calls are made at the same time, and their results are given in order."""
        started = time.perf_counter()
        try:
            if len(calls) == 1:
                ends: list[ToolOutcome | BaseException] = [await tools.answer(calls[0])]
            else:
                ends = await asyncio.gather(*map(tools.answer, calls), return_exceptions=True)
        finally:
            total.latency = (total.latency or 0) + time.perf_counter() - started
        outcomes = [end for end in ends if isinstance(end, ToolOutcome)]
        for each in outcomes:
            if each.usage:
                self._add_tools_usage(each.usage)
            extra = {"is_error": True} if each.is_error else {}
            self.events.append(ToolResultEvent(call=each.call.id, output=each.output, extra=extra))
        for end in ends:
            if isinstance(end, BaseException):
                raise end
        self._messages += tools.messages(outcomes)

    def _add_tools_usage(self, usage: Response) -> None:
        assert self.total
        self.events += map(read_event, usage.events or ())
        earlier = TrialResult(*astuple(usage))
        earlier.time_to_first_token = self.total.time_to_first_token
        self.total = added(earlier, self.total)

    def _failure(self, failure: CaseError) -> CaseError:
        if failure.result.input_tokens is not None:
            failure.result.model_calls = 1
        failure.result = self._add(failure.result)
        return failure

    def _add(self, latest: Response) -> TrialResult:
        self.total = added(self.total, latest) if self.total else TrialResult(*astuple(latest))
        self.total.tool_calls = self._tool_calls.copy() or None
        return self.total


def _asked(messages: list[Message]) -> list[Event]:
    """The user's message that they end with, if they do. A file is named by its path."""
    if not messages or messages[-1]["role"] != "user":
        return []
    content = messages[-1].get("content")
    parts = content if isinstance(content, list) else [content]
    texts = (f"[{part.path}]" if isinstance(part, Attachment) else as_text(part) for part in parts)
    return [MessageEvent(role="user", text="\n".join(texts))]
