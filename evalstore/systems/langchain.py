"""Calls one of LangChain's Runnables, and adds up the usage of every model call inside it."""

from contextlib import suppress
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import Runnable
from msgspec import ValidationError

from evalstore.store.attachments import read_attachment, replace_attachments
from evalstore.systems.calls import Caller, CaseError, FaultKind, Question, Response, reply_output
from evalstore.systems.faults.finish_reasons import read_finish_reason
from evalstore.systems.modules import describe_error, describe_traceback
from evalstore.systems.pricing import Pricer
from evalstore.systems.prompts import Prompt
from evalstore.systems.providers.anthropic import reported_tier
from evalstore.systems.providers.openai import reported_usage, wire_messages
from evalstore.systems.setup import SystemSetup
from evalstore.systems.sums import usage_sum
from evalstore.systems.surcharges import surcharges_in
from evalstore.systems.transcripts.chats import chat_events
from evalstore.text import as_text
from evalstore.values import to_json


class _CallRecorder(BaseCallbackHandler):
    """Keeps the usage and the cost of each model call that a Runnable makes."""

    run_inline = True

    def __init__(self, pricer: Pricer) -> None:
        self._pricer = pricer
        self.made: list[Response] = []

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        for first, *_ in filter(None, response.generations):
            self.made.append(self._priced(first.message) if isinstance(first, ChatGeneration) else Response(None))

    def _priced(self, message: BaseMessage) -> Response:
        call, about = _evidence(message), message.response_metadata
        reply = {"usage": about.get("usage") or about.get("token_usage"), "output": message.content}
        call.cost = self._pricer.cost_of_call(call, surcharges_in(reply))
        return call


def _evidence(message: BaseMessage) -> Response:
    usage, about = getattr(message, "usage_metadata", None) or {}, message.response_metadata
    given, written = usage.get("input_token_details") or {}, usage.get("output_token_details") or {}
    # ChatAnthropic counts writes by how long they are kept, and then gives zero for their total.
    stored_longer = given.get("ephemeral_1h_input_tokens") or 0
    stored = (given.get("ephemeral_5m_input_tokens") or 0) + stored_longer
    found = Response(
        None,
        finish_reason=_finish_reason(about),
        refusal=as_text(message.additional_kwargs.get("refusal") or "") or None,
        model=about.get("model_name") or about.get("model"),
        fingerprint=about.get("system_fingerprint"),
        tier=about.get("service_tier"),
        input_tokens=usage.get("input_tokens"),
        cached_tokens=_detail(given, "cache_read"),
        cache_write_tokens=stored or _detail(given, "cache_creation"),
        cache_write_1h_tokens=stored_longer or None,
        output_tokens=usage.get("output_tokens"),
        reasoning_tokens=_detail(written, "reasoning"),
    )
    # The provider's own usage, which LangChain passes on in whatever form it has.
    with suppress(ValidationError):
        billed = reported_usage(about.get("token_usage") or {})
        found.cost = billed.cost
        if (billed.output_tokens or 0) > (found.output_tokens or 0):
            found.output_tokens, found.reasoning_tokens = billed.output_tokens, billed.reasoning_tokens
        found.tier = found.tier or reported_tier(about.get("usage") or {})
    return found


def _detail(details: dict[str, Any], name: str) -> int | None:
    """ChatOpenAI puts the tier before the name, as in `flex_cache_read`."""
    return next((count for key, count in details.items() if key == name or key.endswith(f"_{name}")), None)


def _finish_reason(about: dict[str, Any]) -> str | None:
    """Each integration has its own key. The Responses API has a status, and a reason if that is "incomplete"."""
    reasons = [(about.get("incomplete_details") or {}).get("reason")]
    reasons += [about.get(key) for key in ("stop_reason", "finish_reason", "stopReason", "done_reason", "status")]
    return next((reason for reason in reasons if reason and isinstance(reason, str)), None)


def runnable_caller(runnable: Runnable[Any, Any], setup: SystemSetup) -> Caller:
    """With a prompt, the Runnable gets its messages; without one, the input."""
    system, objects = setup.system, setup.objects
    prompt = Prompt(system, setup.prompts, objects) if setup.prompts else None
    pricer = Pricer(system)

    def given(question: Question) -> Any:
        if prompt:
            return wire_messages(prompt.messages(question))
        return replace_attachments(question.input, lambda mark: read_attachment(objects, mark).data_url)

    async def call(question: Question) -> Response:
        calls = _CallRecorder(pricer)
        options = (prompt.fields if prompt else {}) | system.params_for(question.trial)
        try:
            output = await runnable.ainvoke(given(question), {"callbacks": [calls]}, **options)
        except Exception as error:
            # The calls before the failure were paid for.
            paid = _total(calls.made)
            fault: FaultKind | None = "network" if read_finish_reason(paid) else None
            raise CaseError(describe_error(error), describe_traceback(error, setup.root), fault, paid) from error
        response = _total(calls.made)
        if question.turn and (messages := _messages_of(output)):
            response.events = chat_events(to_json(messages))
        output = _without_history(output, question.input)
        if isinstance(output, AIMessage) and output.tool_calls:
            response.tool_calls = [{"name": each["name"], "arguments": each["args"]} for each in output.tool_calls]
        is_message = isinstance(output, BaseMessage)
        response.output = reply_output(str(output.text), response.tool_calls) if is_message else output
        return response

    caller = Caller(call, is_async=True)
    caller.check = given if prompt else None
    return caller


def _messages_of(output: Any) -> list[Any]:
    """Those of a LangGraph agent's state."""
    messages = output.get("messages") if isinstance(output, dict) else None
    return messages if isinstance(messages, list) and messages and isinstance(messages[-1], BaseMessage) else []


def _without_history(output: Any, given: Any) -> Any:
    """A LangGraph agent gives its whole state. Its answer is the last message, beside whatever else it has set."""
    if not (messages := _messages_of(output)):
        return output
    if output.get("structured_response") is not None:
        return output["structured_response"]
    reply = messages[-1] if isinstance(messages[-1], AIMessage | ToolMessage) else AIMessage("")
    echoed = {key for key, value in given.items() if output.get(key) == value} if isinstance(given, dict) else set()
    others = {key: value for key, value in output.items() if key not in {"messages", *echoed} and value is not None}
    return {"text": str(reply.text), **others} if others else reply


def _total(calls: list[Response]) -> Response:
    """The calls' usage as one response."""
    if not calls:
        return Response(None)
    total, last = usage_sum(calls), calls[-1]
    total.refusal, total.fingerprint, total.tier = last.refusal, last.fingerprint, last.tier
    # A step that the server broke off spoils those that built on it.
    total.finish_reason = next(filter(read_finish_reason, calls), last).finish_reason
    return total
