"""Checks what a plug-in's wire format gives, since the runner trusts what comes from a server's caller."""

from copy import deepcopy
from typing import Any

import msgspec

from evalstore.secrets.redaction import Redactor
from evalstore.systems.calls import Halt, Response
from evalstore.systems.providers.registry import PROVIDERS
from evalstore.systems.providers.wire_format import WireFormat
from evalstore.systems.transcripts.parsing import events_of
from evalstore.text import excerpt
from evalstore.values import to_json
from evalstore_objects import InputError


class CheckedFormat:
    """A plug-in's wire format, whose faults name it and quote no key."""

    def __init__(self, provider: str, wire_format: WireFormat, redactor: Redactor) -> None:
        self._provider, self._format, self._redactor = provider, wire_format, redactor
        self.PATH = wire_format.PATH.lstrip("/")

    def headers(self, key: str | None) -> dict[str, str]:
        try:
            with PROVIDERS.guard(self._provider, "cannot make its headers"):
                headers = msgspec.convert(self._format.headers(key), dict[str, str])
        except InputError as error:
            raise InputError(self._redactor.redact(error.message), error.hint) from None
        return {name.lower(): value for name, value in headers.items()}

    def request(self, model: str, messages: list[dict[str, Any]], params: dict[str, Any]) -> dict[str, Any]:
        with PROVIDERS.guard(self._provider, "cannot make a request"):
            # Copies, because all requests share them.
            body = self._format.request(model, deepcopy(messages), deepcopy(params))
            return msgspec.convert(to_json(body, keep_order=True), dict[str, Any])

    def response(self, body: bytes) -> Response:
        """A ValueError is about the reply. Any other failure is the plug-in's, and must not count against the model."""
        try:
            response = self._format.response(body)
        except ValueError:
            raise
        except (Exception, SystemExit) as error:
            raise self._halt(f"{type(error).__name__}: {error}") from None
        if not isinstance(response, Response):
            raise self._halt(f"response() must return a Response, not a {type(response).__name__}")
        try:
            response = msgspec.convert(to_json(response), Response)
        except (TypeError, ValueError, msgspec.ValidationError) as error:
            raise self._halt(str(error)) from None
        if response.events:
            response.events = events_of(response.events)
        return response

    def _halt(self, problem: str) -> Halt:
        cause = f"the plug-in {self._provider} cannot read a reply: {excerpt(self._redactor.redact(problem), 400)}"
        return Halt(cause, "fix the plug-in or the server")
