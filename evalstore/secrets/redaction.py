"""Puts a marker in place of each key."""

import json
import os
import re
from itertools import pairwise
from typing import Any
from urllib.parse import quote, unquote

from evalstore.secrets.recognition import (
    is_placeholder,
    is_secret_setting,
    looks_random,
    telling_ends,
    url_secrets,
    variable_secrets,
)
from evalstore.secrets.shapes import has_written_key, keys_written_in
from evalstore.text import shared_end, shared_start

MARKER = re.compile(r"\[secret:[^\]]+\]")
_ASSIGNMENT = re.compile(r"(?:^|[,\s])-{0,2}([\w-]{3,40})=([^,\s$]+)")
VARIABLE = re.compile(r"\$\{(\w+)\}")
_ESCAPED_IN_JSON = re.compile(r'["\\\x00-\x1f]')


class Redactor:
    """Puts `[secret:NAME]` in place of each key that it knows: at first, those in the environment."""

    def __init__(self) -> None:
        self._markers: dict[str, str] = {}
        # Each key's first or last characters, with the key and its marker.
        self._ends: dict[str, tuple[str, str]] = {}
        self._encoded: list[bytes] = []
        for name, value in os.environ.items():
            self.add_variable(name, value)

    def __bool__(self) -> bool:
        return bool(self._markers)

    def add_variable(self, name: str, value: str) -> None:
        """Adds the keys that it holds, if any."""
        for secret in variable_secrets(name, value):
            self.add(secret, name)

    def add(self, secret: str, name: str) -> None:
        """For a value that is known to be used as a key."""
        secret, marker = secret.strip(), f"[secret:{name}]"
        if is_placeholder(secret) or not "".join(secret.split()).isprintable():
            return
        in_json = json.dumps(secret)[1:-1]
        spellings = (secret, quote(secret, safe=""), unquote(secret), in_json, in_json.replace("/", "\\/"))
        markers = dict.fromkeys(spellings, marker) | self._markers
        self._markers = dict(sorted(markers.items(), key=lambda item: -len(item[0])))
        self._ends = dict.fromkeys(telling_ends(secret), (secret, marker)) | self._ends
        # Where a key's ends are looked for, the whole of it need not be.
        sought = [*self._ends, *(each for each in self._markers if not any(end in each for end in self._ends))]
        self._encoded = list({max(_ESCAPED_IN_JSON.split(each), key=len).encode() for each in sought})

    def may_be_in(self, data: bytes) -> bool:
        """A quick test on plain or JSON-encoded bytes."""
        return bool(self._encoded) and any(map(data.__contains__, self._encoded))

    def is_in(self, content: bytes) -> bool:
        """Whether a file holds a key: one that is known, or one that looks like a key."""
        return any(secret.encode() in content for secret in self._markers) or has_written_key(content)

    def redact(self, value: Any) -> Any:
        if isinstance(value, str):
            for secret, marker in self._markers.items():
                value = value.replace(secret, marker)
            for end, (secret, marker) in self._ends.items():
                if end in value:
                    value = _without_part(value, end, secret, marker)
        elif isinstance(value, list):
            value = list(map(self.redact, value))
        elif type(value) is tuple:
            value = tuple(map(self.redact, value))
        elif isinstance(value, dict):
            value = {self.redact(key): self.redact(item) for key, item in value.items()}
        return value

    def tail(self, printed: bytes, size: int) -> str:
        """The last `size` bytes of what a program printed. Keys go first, or the cut could leave a part of one."""
        return self.redact_bytes(printed)[-size:].decode(errors="replace").strip()

    def redact_bytes(self, data: bytes) -> bytes:
        for secret, marker in self._markers.items():
            data = data.replace(secret.encode(), marker.encode())
        return data

    def without_credentials(self, settings: Any, name: str = "") -> Any:
        """Settings with a marker for each key that was written into them, which is a secret from then on."""
        if isinstance(settings, dict):
            return {key: self.without_credentials(value, key) for key, value in settings.items()}
        if isinstance(settings, list):
            if name in ("command", "benchmark"):
                self._add_arguments(settings)
            return [self.without_credentials(item) for item in settings]
        if not isinstance(settings, str):
            return settings
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
        for found in _ASSIGNMENT.finditer(settings):
            if is_secret_setting(found[1], found[2]):
                self.add(found[2], found[1])
        if not name.endswith("_env") and not VARIABLE.search(settings):
            word = (settings.split() or [""])[-1]
            if is_secret_setting(name, word) or name.lower().endswith(
                ("authorization", "api-key", "api_key", "cookie")
            ):
                self.add(word, name)
                return f"[secret:{name}]"
        for secret, start in sorted(url_secrets(settings), key=lambda found: -found[1]):
            if not VARIABLE.fullmatch(secret):
                self.add(secret, "url")
                settings = f"{settings[:start]}[secret:url]{settings[start + len(secret) :]}"
        return self.redact(settings)

    def _add_arguments(self, words: list[Any]) -> None:
        """The keys in a command, as in `--api-key KEY` and `-H "Authorization: Bearer KEY"`."""
        for before, word in pairwise(map(str, words)):
            if before.startswith("--") and looks_random(word) and is_secret_setting(before[2:], word):
                self.add(word, before[2:])
            for key in keys_written_in(word):
                self.add(key, "key")


def _without_part(text: str, end: str, secret: str, marker: str) -> str:
    """Replaces one end of a key, together with as much of the rest as stands beside it."""
    pieces = text.split(end)
    if secret.startswith(end):
        pieces[1:] = [each.removeprefix(shared_start(each, secret.removeprefix(end))) for each in pieces[1:]]
    else:
        pieces[:-1] = [each.removesuffix(shared_end(each, secret.removesuffix(end))) for each in pieces[:-1]]
    return marker.join(pieces)
