"""Finds keys in the environment and in `.env`, and keeps them out of all that is stored or shown."""

import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from evalstore_objects import EvalstoreError, InputError

_SECRET_NAME = re.compile(
    r"(?:^|[-_])(?:API)?(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTH|AUTHORIZATION|COOKIE|SIG|SIGNATURE)"
    r"(?:$|[-_])",
    re.IGNORECASE,
)
# Under a name that only suggests a secret, words and paths are left alone: honest answers hold those too.
_LIKELY_SECRET = re.compile(r"(?=.*\d|.{24})(?!\d+$)[^\s/.~]\S{11,}", re.ASCII)
_PLACEHOLDER = re.compile(
    r".{0,7}|[a-z]{8,11}|(?:sk-)?(?:not?[-_](?:key|needed|required|used)|dummy|fake|test|lm)[-_a-z]{0,10}",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://(?:[^/:@\s]*:)?([^/\s]+)@")
_URL_PARAMETER = re.compile(r"[?&]([^=&#]+)=([^&#]+)")
_ASSIGNMENT = re.compile(r"(?:^|[,\s])-{0,2}([\w-]{3,40})=([^,\s$]+)")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


class Redactor:
    def __init__(self) -> None:
        self._markers: dict[str, str] = {}
        self._encoded: list[bytes] = []
        for name, value in os.environ.items():
            if _SECRET_NAME.search(name) and _LIKELY_SECRET.fullmatch(value.strip()):
                self.add(value, name)
            elif "://" in value:
                self.add_url(value, name)

    def __bool__(self) -> bool:
        return bool(self._markers)

    def add(self, secret: str, name: str) -> None:
        """For a value that is known to be used as a key."""
        secret = secret.strip()
        if _PLACEHOLDER.fullmatch(secret) or not secret.isprintable():
            return
        for spelling in (secret, quote(secret, safe=""), unquote(secret), secret.replace("/", "\\/")):
            self._markers.setdefault(spelling, f"[secret:{name}]")
        self._markers = dict(sorted(self._markers.items(), key=lambda item: -len(item[0])))
        self._encoded = [max(re.split(r'["\\]', spelling), key=len).encode() for spelling in self._markers]

    def add_url(self, url: str, name: str) -> None:
        for secret in _url_secrets(url):
            self.add(secret[0], name)

    def may_be_in(self, data: bytes) -> bool:
        """A quick test on plain or JSON-encoded bytes."""
        return bool(self._encoded) and any(map(data.__contains__, self._encoded))

    def is_in(self, data: bytes) -> bool:
        return any(secret.encode() in data for secret in self._markers)

    def redact(self, value: Any) -> Any:
        if isinstance(value, str):
            for secret, marker in self._markers.items():
                value = value.replace(secret, marker)
        elif isinstance(value, list):
            value = list(map(self.redact, value))
        elif isinstance(value, dict):
            value = {self.redact(key): self.redact(item) for key, item in value.items()}
        return value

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
            if _SECRET_NAME.search(found[1]) and _LIKELY_SECRET.fullmatch(found[2]):
                self.add(found[2], found[1])
        if _SECRET_NAME.search(name) and not name.endswith("_env") and not _VARIABLE.search(settings):
            word = (settings.split() or [""])[-1]
            if _LIKELY_SECRET.fullmatch(word) or name.lower().endswith(
                ("authorization", "api-key", "api_key", "cookie")
            ):
                self.add(word, name)
                return f"[secret:{name}]"
        for secret, start in sorted(_url_secrets(settings), key=lambda found: -found[1]):
            if not _VARIABLE.fullmatch(secret):
                self.add(secret, "url")
                settings = f"{settings[:start]}[secret:url]{settings[start + len(secret) :]}"
        return self.redact(settings)


def _url_secrets(url: str) -> list[tuple[str, int]]:
    """Each with its place."""
    if "://" not in url:
        return []
    named = [(found[2], found.start(2)) for found in _URL_PARAMETER.finditer(url) if _SECRET_NAME.search(found[1])]
    return [(found[1], found.start(1)) for found in _URL_PASSWORD.finditer(url)] + named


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


_LENT = _LentVariables()


@contextmanager
def project_environment(root: Path, key_variables: Iterable[str] = ()) -> Iterator[Redactor]:
    """Inside, `.env` fills in what the environment lacks, and an error that leaves holds no secret."""
    with _LENT.lending({name: value for name, value in _dotenv(root / ".env").items() if value}):
        redactor = Redactor()
        for name in key_variables:
            # Less a scheme, such as Bearer.
            redactor.add(os.environ.get(name, "").strip().rpartition(" ")[2], name)
        try:
            yield redactor
        except EvalstoreError as error:
            error.message, error.hint = redactor.redact([error.message, error.hint])
            error.args = (error.message,)
            raise


def _dotenv(path: Path) -> Mapping[str, str | None]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values  # Slow to import, and many projects have no .env.

    try:
        return dotenv_values(path, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(".env is not UTF-8 text", "save it as UTF-8") from None
