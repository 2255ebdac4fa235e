"""The fields of an error's body, in the shapes that providers and gateways give it."""

import json
import re
from typing import Any

from evalstore.text import as_text

# How LiteLLM and Claude Code introduce an error that they pass on.
_INTRODUCTION = r"(?:litellm\.(\w+): )?(?:[\w.]+(?:Exception|Error)(?: \w+Error)?(?::| -) |API Error: (?:\d+ )?)*"
_MOST_GATEWAYS = 3
_STATUSES = {
    "invalid_request": 400,
    "invalid_request_error": 400,
    "validationException": 400,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit": 429,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "throttlingException": 429,
    "api_error": 500,
    "server_error": 500,
    "overloaded_error": 529,
}


class ErrorBody:
    """Only the provider's own fields are read. Others, such as `failed_generation`, quote the case or the model.

    `messages` has the body's message first, and then those of the servers behind a gateway.
    """

    def __init__(self, body: Any) -> None:
        """`body` is text, or JSON that is already decoded."""
        self.codes: set[str] = set()
        self.messages: list[str] = []
        self.retry_delay: str | None = None
        document = _decoded(body)
        if isinstance(document, list) and document:
            document = document[0]
        # It has an `error`, which a successful reply has not.
        self.is_error = False
        self._read(document, _MOST_GATEWAYS)

    @property
    def status(self) -> int | None:
        """The status that its codes name or stand for, as in a stream or a reply of 200, which have none for it."""
        numbers = [int(code) for code in self.codes if re.fullmatch("[45][0-9][0-9]", code)]
        return max(numbers or [_STATUSES[code] for code in self.codes if code in _STATUSES], default=None)

    def _read(self, document: Any, gateways: int) -> None:
        if not isinstance(document, dict):
            self._read_message(document, gateways)
            return
        choice = next(iter(_tables(document.get("choices"))), {})
        error = document.get("error") or document.get("Error") or choice.get("error")
        self.is_error = self.is_error or bool(error)
        self._read_codes(document, "code", "type")
        fields = error if isinstance(error, dict) else document
        self._read_codes(fields, "code", "Code", "type", "status")
        texts = (fields.get(key) for key in ("message", "Message", "detail"))
        self._read_message(next(filter(None, texts), error or document), gateways)
        for inner in _tables(fields.get("innererror") or fields.get("inner_error")):
            self._read_codes(inner, "code")
        for details in _tables(fields.get("details")):
            self._read_details(details)
        for metadata in _tables(fields.get("metadata")):
            self._read_metadata(metadata, gateways)

    def _read_codes(self, fields: dict[str, Any], *keys: str) -> None:
        self.codes.update(str(fields[key]) for key in keys if isinstance(fields.get(key), str | int))

    def _read_message(self, message: Any, gateways: int) -> None:
        text = as_text(message).strip()
        self.messages.append(text)
        introduction = re.match(_INTRODUCTION, text)
        if gateways and introduction and introduction[0]:
            if introduction[1]:
                self.codes.add(introduction[1])
            self._read(_decoded(text[introduction.end() :]), gateways - 1)

    def _read_details(self, details: dict[str, Any]) -> None:
        """Anthropic's `error_code`, and Google's ErrorInfo, RetryInfo and QuotaFailure."""
        self._read_codes(details, "error_code", "reason")
        if isinstance(details.get("retryDelay"), str):
            self.retry_delay = details["retryDelay"]
        if any("PerDay" in str(quota.get("quotaId")) for quota in (details, *_tables(details.get("violations")))):
            self.codes.add("daily_quota")

    def _read_metadata(self, metadata: dict[str, Any], gateways: int) -> None:
        """OpenRouter's. `raw` is the reply that it got from the provider."""
        self._read_codes(metadata, "reason", "limit_source")
        # Here that name is for a malformed message, where OpenAI's is for one that its filter blocks.
        if metadata.get("error_type") != "invalid_prompt":
            self._read_codes(metadata, "error_type")
        if "flagged_input" in metadata or "patterns" in metadata:
            self.codes.add("content_policy_violation")
        if gateways and metadata.get("raw"):
            self._read(_decoded(metadata["raw"]), gateways - 1)


def _decoded(body: Any) -> Any:
    """The JSON that a text begins with, or else the text."""
    if not isinstance(body, str) or not body.lstrip().startswith(("{", "[")):
        return body
    try:
        return json.JSONDecoder().raw_decode(body.lstrip())[0]
    except (ValueError, RecursionError):
        return body


def _tables(value: Any) -> list[dict[str, Any]]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
