"""Keeps the environment's keys out of what a run records."""

import os
import re
from typing import Any

_SECRET_NAME = re.compile(r"(?:^|_)(?:API)?(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:$|_)", re.IGNORECASE)
# Placeholders such as "ollama" or "not-needed", and paths, are words that honest answers hold too.
_SECRET_VALUE = re.compile(r"(?=.*\d|.{24})[^\s\"\\/.~][^\s\"\\]{11,}", re.ASCII)


class Redactor:
    def __init__(self) -> None:
        self._markers = {
            value: f"[secret:{name}]"
            for name, value in sorted(os.environ.items(), key=lambda item: -len(item[1]))
            if _SECRET_NAME.search(name) and value.isascii() and not value.isdigit() and _SECRET_VALUE.fullmatch(value)
        }
        self._encoded = [secret.encode() for secret in self._markers]

    def finds_any(self, encoded: bytes) -> bool:
        return bool(self._encoded) and any(secret in encoded for secret in self._encoded)

    def redact(self, value: Any) -> Any:
        if isinstance(value, str):
            for secret, marker in self._markers.items():
                value = value.replace(secret, marker)
        elif isinstance(value, list):
            value = list(map(self.redact, value))
        elif isinstance(value, dict):
            value = {self.redact(key): self.redact(item) for key, item in value.items()}
        return value
