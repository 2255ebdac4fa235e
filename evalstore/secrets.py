"""Finds keys in the environment and in `.env`, and keeps them out of all that is stored or shown."""

import json
import os
import re
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from evalstore.secret_values import (
    is_placeholder,
    is_secret_name,
    is_secret_setting,
    telling_ends,
    url_secrets,
    variable_secrets,
)
from evalstore.text import shared_end, shared_start
from evalstore_objects import EvalstoreError, InputError

MARKER = re.compile(r"\[secret:[^\]]+\]")
_ASSIGNMENT = re.compile(r"(?:^|[,\s])-{0,2}([\w-]{3,40})=([^,\s$]+)")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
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

    def add_url(self, url: str, name: str) -> None:
        for secret, _ in url_secrets(url):
            self.add(secret, name)

    def may_be_in(self, data: bytes) -> bool:
        """A quick test on plain or JSON-encoded bytes."""
        return bool(self._encoded) and any(map(data.__contains__, self._encoded))

    def is_in(self, data: bytes) -> bool:
        return any(secret.encode() in data for secret in self._markers)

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
            return [self.without_credentials(item) for item in settings]
        if not isinstance(settings, str):
            return settings
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
        for found in _ASSIGNMENT.finditer(settings):
            if is_secret_setting(found[1], found[2]):
                self.add(found[2], found[1])
        if not name.endswith("_env") and not _VARIABLE.search(settings):
            word = (settings.split() or [""])[-1]
            if is_secret_setting(name, word) or name.lower().endswith(
                ("authorization", "api-key", "api_key", "cookie")
            ):
                self.add(word, name)
                return f"[secret:{name}]"
        for secret, start in sorted(url_secrets(settings), key=lambda found: -found[1]):
            if not _VARIABLE.fullmatch(secret):
                self.add(secret, "url")
                settings = f"{settings[:start]}[secret:url]{settings[start + len(secret) :]}"
        return self.redact(settings)


def _without_part(text: str, end: str, secret: str, marker: str) -> str:
    """Replaces one end of a key, together with as much of the rest as stands beside it."""
    pieces = text.split(end)
    if secret.startswith(end):
        pieces[1:] = [each.removeprefix(shared_start(each, secret.removeprefix(end))) for each in pieces[1:]]
    else:
        pieces[:-1] = [each.removesuffix(shared_end(each, secret.removesuffix(end))) for each in pieces[:-1]]
    return marker.join(pieces)


def variables_in(text: str) -> list[str]:
    return _VARIABLE.findall(text)


def expand(text: str, owner: str) -> str:
    """Puts the environment's value in place of each ${NAME}."""
    return _VARIABLE.sub(lambda found: required(found[1], owner), text)


def required(name: str, owner: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise InputError(f"{owner} needs {name}, which is not set", f"add {name}=… to .env, or to the environment")


class _LentVariables:
    """The variables that `.env` files have put into the environment, which belongs to the whole process.

    Calls overlap, so each variable stays until the last call that uses it has ended.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: dict[str, int] = {}
        self._values: dict[str, str] = {}

    @contextmanager
    def lending(self, variables: Mapping[str, str]) -> Iterator[None]:
        with self._lock:
            lent = [name for name in variables if name in self._users or not os.environ.get(name)]
            for name in lent:
                if name in self._users and self._values[name] != variables[name]:
                    raise InputError(
                        f".env sets {name}, but a call that is still going on in this process has another value for it",
                        "wait for that call, or use a process for each project",
                    )
            for name in lent:
                if name not in self._users:
                    os.environ[name] = self._values[name] = variables[name]
                self._users[name] = self._users.get(name, 0) + 1
        try:
            yield
        finally:
            with self._lock:
                for name in lent:
                    self._users[name] -= 1
                    if not self._users[name]:
                        del self._users[name], self._values[name]
                        os.environ.pop(name, None)


class _Turns:
    """Runs with different `.env` files take turns, since each would see the other's variables."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running: list[tuple[Mapping[str, str | None], int]] = []

    @contextmanager
    def taken(self, variables: Mapping[str, str | None]) -> Iterator[None]:
        own = variables, threading.get_ident()
        with self._changed:
            self._changed.wait_for(
                lambda: all(other == variables or thread == own[1] for other, thread in self._running)
            )
            self._running.append(own)
        try:
            yield
        finally:
            with self._changed:
                self._running.remove(own)
                self._changed.notify_all()


_LENT, _TURNS = _LentVariables(), _Turns()


def turn_to_run(root: Path) -> AbstractContextManager[None]:
    """Waits until no run in this process has another `.env` than the project's."""
    return _TURNS.taken(dotenv_settings(root / ".env"))


@contextmanager
def project_environment(
    root: Path, key_variables: Collection[str] = (), commit_root: Path | None = None
) -> Iterator[Redactor]:
    """Inside, `.env` fills in what the environment lacks, and an error that leaves holds no secret.

    A commit's copy of the project that has a `.env` gets its own settings, with today's keys.
    """
    in_file = {name: value for name, value in dotenv_settings(root / ".env").items() if value}
    if commit_root and (commit_root / ".env").is_file():
        keys = {name: value for name, value in in_file.items() if name in key_variables or is_secret_name(name)}
        in_file = {name: value for name, value in dotenv_settings(commit_root / ".env").items() if value} | keys
    with _LENT.lending(in_file):
        redactor = Redactor()
        # A key in the file is a secret even where the environment has another in its place.
        for name, value in in_file.items():
            redactor.add_variable(name, value)
        for name in key_variables:
            for value in (os.environ.get(name, ""), in_file.get(name, "")):
                # Less a scheme, such as Bearer.
                redactor.add(value.strip().rpartition(" ")[2], name)
        try:
            yield redactor
        except EvalstoreError as error:
            error.message, error.hint = redactor.redact([error.message, error.hint])
            error.args = (error.message,)
            raise


def dotenv_settings(path: Path) -> Mapping[str, str | None]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values  # Slow to import, and many projects have no .env.

    try:
        variables = dotenv_values(path, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(".env is not UTF-8 text", "save it as UTF-8") from None
    for name, value in variables.items():
        if "\0" in f"{name}{value}":
            where = "" if "\0" in name else f", at {name},"
            raise InputError(f".env{where} has a NUL character, which no variable can hold", "save it as UTF-8 text")
        if "=" in name:
            raise InputError(
                ".env has a name with = in it, which no variable can have", "write each line as NAME=value"
            )
        try:
            os.fsencode(f"{name}{value}")
        except UnicodeEncodeError:
            raise InputError(f".env, at {name}, has a character that this locale lacks", "set PYTHONUTF8=1") from None
    return variables
