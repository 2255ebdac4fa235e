"""The kind `model`: a provider's model, asked in its wire format."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

import msgspec
from yarl import URL

from evalstore.secrets.environment import expand, required
from evalstore.systems.calls import Amount, Question, Response
from evalstore.systems.faults.attempts import FailedAttempt
from evalstore.systems.faults.error_body import ErrorBody
from evalstore.systems.faults.finish_reasons import read_finish_reason
from evalstore.systems.http.client import RemoteCaller, checked_url, detail_of
from evalstore.systems.model_chat import ModelChat
from evalstore.systems.pricing import Pricer
from evalstore.systems.prompts import Message, Prompt
from evalstore.systems.providers import anthropic as anthropic_format
from evalstore.systems.providers import openai as openai_format
from evalstore.systems.providers.checked import CheckedFormat
from evalstore.systems.providers.registry import PROVIDERS, Provider, provider_name, provider_of
from evalstore.systems.providers.wire_format import WireFormat
from evalstore.systems.setup import SystemSetup
from evalstore.systems.system import System, with_own_seed
from evalstore.text import excerpt, quoted, suggestion
from evalstore.values import TOO_DEEP, to_json, too_deep
from evalstore_objects import InputError

_BUILT_IN_FORMATS: dict[str, WireFormat] = {"openai": openai_format, "anthropic": anthropic_format}
# The fields of a request that `params` cannot set, each with what to do instead.
_OUR_FIELDS = {
    "model": "set it beside params",
    "messages": "put them in the prompt file",
    "stream": "whole replies are read",
    "n": "use --repeats",
}
_USAGE_READERS = {"openai": openai_format.usage, "anthropic": anthropic_format.usage}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.ValidationError)
# LiteLLM's proxy reports what a call cost here.
_COST_HEADER = "x-litellm-response-cost"


class ModelCaller(RemoteCaller):
    source = "model"
    cost_source = "price"

    def __init__(self, setup: SystemSetup) -> None:
        system, owner = setup.system, setup.owner
        prompt = Prompt(system, setup.prompts, setup.objects)
        provider, self._model = provider_of(system.model or "")
        self._provider = provider or Provider(None)
        wire_format = self._provider.wire_format
        if isinstance(wire_format, str):
            self._format_name: str = wire_format
            self._format = _BUILT_IN_FORMATS[wire_format]
        else:
            self._format_name = provider_name(system.model or "") or ""
            self._format = CheckedFormat(self._format_name, wire_format, setup.redactor)
        super().__init__(system, self._address(system, provider, owner), setup.redactor, owner)
        self.prompt = prompt
        self._params = prompt.fields | to_json(system.params, keep_order=True)
        for name, hint in _OUR_FIELDS.items():
            if self._params.get(name) not in (None, False) and (name, self._params[name]) != ("n", 1):
                raise InputError(f"{owner}: params cannot have {name}", hint)
        # These two refuse the older name for reasoning models, and take the newer one for all.
        if "max_tokens" in self._params and self._provider.price_list in ("openai", "azure") and self._is_own_host():
            self._params.setdefault("max_completion_tokens", self._params.pop("max_tokens"))

    def _address(self, system: System, provider: Provider | None, owner: str) -> URL:
        """The URL that requests go to. A base URL is understood with or without the usual end of its path."""
        known = self._provider
        base = expand(system.base_url or "", owner) or os.environ.get(known.url_variable or "") or known.base_url
        if not base and provider and not known.url_variable:
            raise InputError(f"{owner} needs base_url", "set it to your endpoint")
        if not base and provider:
            raise InputError(
                f"{owner} needs base_url, or {known.url_variable} in the environment",
                "set one of them to your endpoint",
            )
        if not base:
            hint = suggestion(self._model.partition("/")[0], PROVIDERS.names(), "prefixes")
            raise InputError(f"{owner}: {quoted(self._model)} names no provider, and there is no base_url", hint)
        url = checked_url(base, owner)
        ending = self._format.PATH.replace("{model}", quote(self._model, errors="surrogatepass"))
        path = url.raw_path.rstrip("/").removesuffix(f"/{ending}")
        if known.wire_format == "anthropic":
            path = path.removesuffix("/v1")
        elif not path and known.domains:
            path = "/openai/v1"
        elif not path and known.base_url and known.base_url.startswith("http:"):
            path = URL(known.base_url).raw_path.rstrip("/")
        return url.with_path(f"{path}/{ending}", encoded=True, keep_query=True)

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
        return self.url, self.body(question, self.prompt.messages(question))

    def body(self, question: Question, messages: list[Message]) -> dict[str, Any]:
        return self._format.request(self._model, messages, with_own_seed(self._params, question.trial))

    def chat(self, question: Question) -> ModelChat:
        """One trial's chat with the model, which has no message yet."""
        return ModelChat(self, question, self._pricer)

    def response(self, body: bytes, headers: Mapping[str, str]) -> Response | FailedAttempt:
        try:
            response = self._format.response(body)
        except _MALFORMED as error:
            return self._billed(self._unreadable(error, body, headers), self._usage(body))
        if response.cost is None and _COST_HEADER in headers:
            with suppress(msgspec.ValidationError):
                # It reports zero for a model whose price it does not know.
                response.cost = msgspec.convert(headers[_COST_HEADER], Amount, strict=False) or None
        if failed := read_finish_reason(response):
            return self._billed(failed._replace(detail=detail_of(self.text_of(body))), response)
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

    def _usage(self, body: bytes) -> Response | None:
        """What a reply that holds no answer says of its tokens and cost."""
        if read := _USAGE_READERS.get(self._format_name):
            with suppress(*_MALFORMED):
                return read(body)
        return None

    def _billed(self, failed: FailedAttempt, usage: Response | None) -> FailedAttempt:
        if usage is None or (usage.input_tokens is None and usage.cost is None):
            return failed
        evidence = msgspec.structs.replace(usage, output=None, tool_calls=None, cost=self._pricer.cost(usage))
        return failed._replace(evidence=evidence, may_be_billed=True)

    @cached_property
    def _pricer(self) -> Pricer:
        return Pricer(self.system)
