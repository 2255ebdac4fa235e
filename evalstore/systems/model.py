"""The kind `model`: a provider's model, asked in its wire format."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

import msgspec
from yarl import URL

from evalstore.secrets.environment import required
from evalstore.systems.calls import Amount, Question, Response, TrialResult
from evalstore.systems.faults.attempts import FailedAttempt
from evalstore.systems.faults.error_body import ErrorBody
from evalstore.systems.faults.finish_reasons import is_invalid, read_finish_reason
from evalstore.systems.http.client import RemoteCaller, detail_of
from evalstore.systems.http.event_stream import StreamedReply
from evalstore.systems.model_chat import ModelChat
from evalstore.systems.pricing import Pricer
from evalstore.systems.prompts import Message, Prompt
from evalstore.systems.providers import anthropic as anthropic_format
from evalstore.systems.providers import openai as openai_format
from evalstore.systems.providers import responses as responses_format
from evalstore.systems.providers.addresses import address_of, base_url_of
from evalstore.systems.providers.checked import CheckedFormat
from evalstore.systems.providers.choice import api_of
from evalstore.systems.providers.registry import Provider, provider_name, provider_of
from evalstore.systems.providers.responses_request import translated
from evalstore.systems.providers.streams import ChatStream, MessageStream, ResponsesStream
from evalstore.systems.providers.tool_use import ModelTurn, ToolFormat, unforced
from evalstore.systems.providers.wire_format import WireFormat
from evalstore.systems.setup import SystemSetup
from evalstore.systems.surcharges import may_have_surcharges, surcharges_in
from evalstore.systems.system import with_own_seed
from evalstore.text import excerpt
from evalstore.values import TOO_DEEP, to_json, too_deep
from evalstore_objects import InputError, canonical

if TYPE_CHECKING:
    from evalstore.systems.tools.toolbox import Toolbox


class _BuiltInFormat(NamedTuple):
    wire: WireFormat
    tools: ToolFormat
    usage: Callable[[bytes], Response]
    stream: type[StreamedReply]


_BUILT_IN_FORMATS = {
    "openai": _BuiltInFormat(openai_format, openai_format, openai_format.usage, ChatStream),
    "responses": _BuiltInFormat(responses_format, responses_format, responses_format.usage, ResponsesStream),
    "anthropic": _BuiltInFormat(anthropic_format, anthropic_format, anthropic_format.usage, MessageStream),
}
# The fields of a request that `params` cannot set, each with what to do instead.
_OUR_FIELDS = {
    "model": "set it beside params",
    "messages": "put them in the prompt file",
    "stream": "set it beside params",
    "n": "use --repeats",
}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.ValidationError)
# LiteLLM's proxy reports what a call cost here.
_COST_HEADER = "x-litellm-response-cost"


class ModelCaller(RemoteCaller):
    source = "model"
    cost_source = "price"

    def __init__(self, setup: SystemSetup) -> None:
        system, owner = setup.system, setup.owner
        self.prompt = Prompt(system, setup.prompts, setup.objects)
        provider, self._model = provider_of(system.model or "")
        self._provider = provider or Provider(None)
        params = self.prompt.fields | to_json(system.params, keep_order=True)
        for name, hint in _OUR_FIELDS.items():
            if params.get(name) not in (None, False) and (name, params[name]) != ("n", 1):
                raise InputError(f"{owner}: params cannot have {name}", hint)
        base = base_url_of(system, provider, self._model, owner)
        self._choose_format(setup, base, params)
        # Below the base URL.
        self.path = self._format.PATH.replace("{model}", quote(self._model, errors="surrogatepass"))
        super().__init__(system, address_of(base, self.path, self._provider), setup.redactor, owner)
        self._toolbox: Toolbox | None = None
        if self._built_in and system.runs_tools:
            from evalstore.systems.tools import toolbox  # No other model needs it.

            self._toolbox = toolbox.Toolbox(setup, params.get("tools", []), self._built_in.tools)
            params["tools"], self.needs_version = self._toolbox.schemas, self._toolbox.needs_version
            self.notices = self._toolbox.notices
            self.call, self.check, self.check_case = self._ask_with_tools, self._check_loop, self._toolbox.for_case
        if self._format is responses_format:
            params = translated(params, owner)
        # These two refuse the older name for reasoning models, and take the newer one for all.
        elif "max_tokens" in params and self._provider.price_list in ("openai", "azure") and self._is_own_host():
            params.setdefault("max_completion_tokens", params.pop("max_tokens"))
        self._params = params
        self._stream_fields = self._choose_stream()

    def _choose_format(self, setup: SystemSetup, base: URL, params: dict[str, Any]) -> None:
        system, wire_format = setup.system, self._provider.wire_format
        if system.api and wire_format != "openai":
            raise InputError(f"{setup.owner}: api is for providers that speak OpenAI's format", "leave it out")
        self._built_in: _BuiltInFormat | None = None
        if isinstance(wire_format, str):
            is_responses = wire_format == "openai" and api_of(system, base, self._model, params) == "responses"
            self._format_name: str = "responses" if is_responses else wire_format
            self._built_in = _BUILT_IN_FORMATS[self._format_name]
            self._format = self._built_in.wire
            return
        self._format_name = provider_name(system.model or "") or ""
        self._format = CheckedFormat(self._format_name, wire_format, setup.redactor)
        for name in ("tools", "tool_results", "stream"):
            if getattr(system, name):
                problem = f"{setup.owner} cannot have {name}: the plug-in {self._format_name} has a format of its own"
                raise InputError(problem, f"leave out {name}, or ask the model in OpenAI's or Anthropic's format")

    def _choose_stream(self) -> dict[str, Any]:
        """Gives the fields that ask for a stream, if replies are to be streamed."""
        is_streamed = self.system.stream
        if is_streamed is None and self._format is anthropic_format:
            is_streamed = anthropic_format.needs_stream(self._model, self._params)
        if not is_streamed or not self._built_in:
            return {}
        self.new_stream = self._built_in.stream
        # Mistral refuses the option, and sends the usage unasked.
        if self._format is not openai_format or self._provider.price_list == "mistral":
            return {"stream": True}
        return {"stream": True, "stream_options": self._params.get("stream_options", {"include_usage": True})}

    def _is_own_host(self) -> bool:
        """Whether requests go to the provider itself, and not to a gateway or another server."""
        provider = self._provider
        is_customers = self.url.scheme == "https" and (self.url.host or "").endswith(tuple(provider.domains))
        return is_customers or bool(provider.base_url and URL(provider.base_url).origin() == self.url.origin())

    def _key(self) -> str | None:
        """The key to send, if any. A provider's key goes to another host only where `api_key_env` says so."""
        names = []
        if self.system.api_key_env:
            names = [self.system.api_key_env]
        elif self._is_own_host():
            names = list(self._provider.key_variables)
        name = next((name for name in names if os.environ.get(name, "").strip()), None)
        if name is None and (not names or self.url.host in ("127.0.0.1", "::1", "localhost")):
            return None
        key = required(name or names[0], self.owner)
        self.redactor.add(key, name or names[0])
        return key

    def own_headers(self) -> dict[str, str]:
        key = self._key()
        if not key:
            self.key_remedy = "no key was sent to this host; set one, and name its variable in api_key_env"
        return {"api-key": key} if key and self._provider.domains else self._format.headers(key)

    def request(self, question: Question) -> tuple[URL, Any]:
        return self.url, self.unstreamed_body(question) | self._stream_fields

    def unstreamed_body(self, question: Question) -> dict[str, Any]:
        return self._format.request(self._model, self._opening(question), self._params_for(question))

    def _params_for(self, question: Question) -> dict[str, Any]:
        # Mistral has its own name for the seed.
        return with_own_seed(self._params, question.trial, "random_seed" if "random_seed" in self._params else "seed")

    def _opening(self, question: Question) -> list[Message]:
        """A model learns a canned result only by calling the tool."""
        if (field := self.system.tool_results) and isinstance(question.input, dict):
            question = question._replace(input={key: value for key, value in question.input.items() if key != field})
        return self.prompt.messages(question)

    def chat(self, question: Question) -> ModelChat:
        """One trial's chat with the model, which has no message yet."""
        return ModelChat(self, question, self._toolbox.for_case(question) if self._toolbox else None)

    def _check_loop(self, question: Question) -> None:
        if self._toolbox and not question.turn:
            self._toolbox.for_case(question)
        self.request(question)

    async def _ask_with_tools(self, question: Question) -> TrialResult:
        return await self.chat(question).as_trial(self._opening(question))

    def may_go_on(self, question: Question, so_far: TrialResult) -> bool:
        return self.may_pay_again is None or self.may_pay_again(question, so_far)

    async def take_turn(
        self, question: Question, messages: list[Message], earlier: TrialResult | None, *, after_tools: bool
    ) -> tuple[Response, ModelTurn]:
        """The model's next reply in a chat, with its price."""
        turn = ModelTurn([], [])

        def read(body: bytes, headers: Mapping[str, str]) -> Response | FailedAttempt:
            nonlocal turn
            outcome = self.response(body, headers)
            if isinstance(outcome, Response) and self._built_in:
                try:
                    turn = self._built_in.tools.turn(body)
                except _MALFORMED as error:
                    return self._billed(self._unreadable(error, body, headers), outcome)
            return outcome

        params = self._params_for(question)
        body = self._format.request(self._model, messages, unforced(params) if after_tools else params)
        data = canonical.encode_in_order(body | self._stream_fields)
        response = await self.send(question, self.url, data, read, earlier)
        response.cost = self._pricer.cost(response)
        return response, turn

    def response(self, body: bytes, headers: Mapping[str, str], tier: str | None = None) -> Response | FailedAttempt:
        """`tier` is the one that served it, where the reply may not say."""
        try:
            response = self._format.response(body)
        except _MALFORMED as error:
            return self._billed(self._unreadable(error, body, headers), self._usage(body, tier))
        if tier:
            response.tier = tier
        if response.cost is None and _COST_HEADER in headers:
            with suppress(msgspec.ValidationError):
                # It reports zero for a model whose price it does not know.
                response.cost = msgspec.convert(headers[_COST_HEADER], Amount, strict=False) or None
        if response.cost is None and self._built_in and may_have_surcharges(body):
            # A trial's result does not keep these counts, so it is priced here.
            response.cost = self._pricer.cost(response, surcharges_in(canonical.decode(body)))
        if failed := read_finish_reason(response):
            return self._billed(failed._replace(detail=detail_of(self.text_of(body))), response)
        if is_invalid(response.finish_reason):
            failed = FailedAttempt("case", "its reply does not fit the schema", detail_of(self.text_of(body)))
            return self._billed(failed, response)
        if response.tool_calls and too_deep([response.output]):
            return self._billed(FailedAttempt("case", TOO_DEEP, may_be_billed=True), response)
        return response

    def _unreadable(self, error: Exception, body: bytes, headers: Mapping[str, str]) -> FailedAttempt:
        """The server makes the reply's form, so a wrong one says nothing about the model."""
        text = self.text_of(body)
        # A gateway that has already sent its 200 reports a failure in the body.
        if ErrorBody(text).is_error:
            return self.failure(None, headers, text)
        problem = f"the reply is not in the {self._format_name} format ({error}): {excerpt(text, 200)}"
        return FailedAttempt("outage", problem, detail_of(text), may_be_billed=True)

    def _usage(self, body: bytes, tier: str | None) -> Response | None:
        """What a reply that holds no answer says of its tokens and cost."""
        if self._built_in:
            with suppress(*_MALFORMED):
                usage = self._built_in.usage(body)
                return msgspec.structs.replace(usage, tier=tier or usage.tier)
        return None

    def _billed(self, failed: FailedAttempt, usage: Response | None) -> FailedAttempt:
        if usage is None or (usage.input_tokens is None and usage.cost is None):
            return failed
        evidence = msgspec.structs.replace(usage, output=None, tool_calls=None, cost=self._pricer.cost(usage))
        return failed._replace(evidence=evidence, may_be_billed=True)

    @cached_property
    def _pricer(self) -> Pricer:
        return Pricer(self.system)
