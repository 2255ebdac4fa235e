"""Checks what a plug-in's wire format gives, since the runner trusts what comes from a server's caller."""

from copy import deepcopy
from typing import Any

import msgspec

from evalstore.systems.calls import Response
from evalstore.systems.providers.registry import PROVIDERS
from evalstore.systems.providers.wire_format import WireFormat
from evalstore.systems.transcripts import events_of
from evalstore.values import to_json
from evalstore_objects import InputError


class CheckedFormat:
    def __init__(self, provider: str, wire_format: WireFormat) -> None:
        self._provider, self._format = provider, wire_format
        self.PATH = wire_format.PATH.lstrip("/")

    def headers(self, key: str | None) -> dict[str, str]:
        try:
            with PROVIDERS.guard(self._provider, "cannot make its headers"):
                headers = msgspec.convert(self._format.headers(key), dict[str, str])
        except InputError as error:
            raise InputError(error.message.replace(key, "[secret]") if key else error.message, error.hint) from None
        return {name.lower(): value for name, value in headers.items()}

    def request(self, model: str, messages: list[dict[str, Any]], params: dict[str, Any]) -> dict[str, Any]:
        with PROVIDERS.guard(self._provider, "cannot make a request"):
            # Copies, because all requests share them.
            body = self._format.request(model, deepcopy(messages), deepcopy(params))
            return msgspec.convert(to_json(body, keep_order=True), dict[str, Any])

    def response(self, body: bytes) -> Response:
        """Any failure is a ValueError, which leaves the trial unknown: it is not the model's fault."""
        try:
            response = self._format.response(body)
            if not isinstance(response, Response):
                raise TypeError(f"response() must return a Response, not a {type(response).__name__}")
            response = msgspec.convert(to_json(response), Response)
        except (Exception, SystemExit) as error:
            raise ValueError(f"{type(error).__name__}: {error}") from None
        if response.events:
            response.events = events_of(response.events)
        return response
