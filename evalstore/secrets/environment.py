"""The variables that a project runs with: those of the process, and of its `.env`."""

import os
import re
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from evalstore.secrets.recognition import is_secret_name
from evalstore.secrets.redaction import VARIABLE, Redactor
from evalstore_objects import EvalstoreError, InputError

_DOTENV = re.compile(r"\.env(\..+)?|.+\.env")


def is_dotenv(path: str | Path) -> bool:
    return bool(_DOTENV.fullmatch(os.path.basename(path)))


def variables_in(text: str) -> list[str]:
    return VARIABLE.findall(text)


def expand(text: str, owner: str) -> str:
    """Puts the environment's value in place of each ${NAME}."""
    return VARIABLE.sub(lambda found: required(found[1], owner), text)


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
