"""Calls one of LangChain's Runnables, and adds up the usage of every model call inside it."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import Runnable

from evalstore.store.attachments import read_attachment, replace_attachments
from evalstore.systems.calls import Caller, Question, Response, reply_output
from evalstore.systems.pricing import Pricer
from evalstore.systems.prompts import Prompt
from evalstore.systems.providers.openai import wire_messages
from evalstore.systems.setup import SystemSetup

_SUMMED = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens")


class _CallRecorder(BaseCallbackHandler):
    """Keeps the usage of each model call that a Runnable makes."""

    run_inline = True

    def __init__(self) -> None:
        self.made: list[Response] = []

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        for first, *_ in filter(None, response.generations):
            self.made.append(_evidence(first.message) if isinstance(first, ChatGeneration) else Response(None))


def _evidence(message: BaseMessage) -> Response:
    usage, about = getattr(message, "usage_metadata", None) or {}, message.response_metadata
    details = usage.get("input_token_details") or {}
    return Response(
        None,
        finish_reason=about.get("finish_reason") or about.get("stop_reason"),
        model=about.get("model_name") or about.get("model"),
        fingerprint=about.get("system_fingerprint"),
        input_tokens=usage.get("input_tokens"),
        cached_tokens=details.get("cache_read"),
        cache_write_tokens=details.get("cache_creation"),
        output_tokens=usage.get("output_tokens"),
        reasoning_tokens=(usage.get("output_token_details") or {}).get("reasoning"),
    )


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
        calls = _CallRecorder()
        options = (prompt.fields if prompt else {}) | system.params_for(question.trial)
        output = await runnable.ainvoke(given(question), {"callbacks": [calls]}, **options)
        response = _total(calls.made, pricer)
        if isinstance(output, AIMessage) and output.tool_calls:
            response.tool_calls = [{"name": each["name"], "arguments": each["args"]} for each in output.tool_calls]
        is_message = isinstance(output, BaseMessage)
        response.output = reply_output(str(output.text), response.tool_calls) if is_message else output
        return response

    caller = Caller(call, is_async=True)
    caller.check = given if prompt else None
    return caller


def _total(calls: list[Response], pricer: Pricer) -> Response:
    """The calls' usage as one response. Tokens or a cost that any call lacks are left unknown."""
    if not calls:
        return Response(None)
    total = Response(None, finish_reason=calls[-1].finish_reason, fingerprint=calls[-1].fingerprint)
    total.model = " + ".join(sorted({call.model for call in calls if call.model})) or None
    if all(call.input_tokens is not None for call in calls):
        for name in _SUMMED:
            counts = [count for call in calls if (count := getattr(call, name)) is not None]
            setattr(total, name, sum(counts) if counts else None)
    costs = [cost for call in calls if (cost := pricer.cost(call)) is not None]
    total.cost = sum(costs) if len(costs) == len(calls) else None
    return total
