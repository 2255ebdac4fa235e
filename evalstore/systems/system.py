"""A system's definition, and what passes between it and the runner."""

import math
import shlex
from typing import Any, NamedTuple

import msgspec

from evalstore.text import function_name
from evalstore.values import to_json


class System(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Either `python` ("module:function", or the function itself) or `command`. Paths are relative to the project."""

    python: Any = None
    command: list[str] | str | None = None
    prompt: str | None = None
    model: str | None = None
    params: dict[str, Any] = {}
    files: list[str] = []
    version: str | int | float | None = None
    timeout: float = 600
    concurrency: int = 8

    def __post_init__(self) -> None:
        if (self.python is None) == (not self.argv):
            raise ValueError('a system needs either python = "module:function" or command = ["program", …]')
        if self.python is not None and not isinstance(self.python, str) and not callable(self.python):
            raise ValueError('python must be "module:function"')
        if not 0 < self.timeout < math.inf or self.concurrency < 1:
            raise ValueError("timeout and concurrency must be above zero")

    @property
    def argv(self) -> list[str]:
        return shlex.split(self.command) if isinstance(self.command, str) else self.command or []

    def definition(self) -> dict[str, Any]:
        """What the system is. How fast and how patiently it is asked is no part of that."""
        parts = {
            "python": function_name(self.python) if callable(self.python) else self.python,
            "command": self.argv,
            "prompt": self.prompt,
            "model": self.model,
            "params": to_json(self.params),
            "files": self.files,
            "version": None if self.version is None else str(self.version),
        }
        return {key: value for key, value in parts.items() if value}

    def params_for(self, trial: int) -> dict[str, Any]:
        """Each trial has a seed of its own, or repeats would only copy one answer."""
        params: dict[str, Any] = to_json(self.params)
        if type(params.get("seed")) is int:
            params["seed"] += trial - 1
        return params


class Question(NamedTuple):
    case: str
    trial: int
    input: Any
    input_key: str


class CaseError(Exception):
    """A failure whose message and detail say it all, with no Python traceback to add."""

    def __init__(self, message: str, detail: str | None = None) -> None:
        super().__init__(message)
        self.detail = detail
