"""A system's definition."""

import math
import re
import shlex
from typing import Any, Literal

import msgspec
from msgspec.structs import force_setattr

from evalstore.process.quota import Quota
from evalstore.secrets.environment import variables_in
from evalstore.text import function_name
from evalstore.values import to_json
from evalstore_objects import canonical, hash_of

# Each is chosen by the key of its name, where a plug-in's kind is chosen by `type`.
_BUILT_IN_KINDS = ("python", "command", "benchmark", "http", "model")
# The settings that only some kinds heed.
_ONLY_FOR = {
    "base_url": ("model",),
    "api_key_env": ("model",),
    "api": ("model",),
    "stream": ("model",),
    "tools": ("model",),
    "tool_results": ("model",),
    "max_steps": ("model",),
    "system_prompt": ("model", "python"),
    "headers": ("model", "http"),
    "requests_per_minute": ("model", "http"),
    "harness": ("python", "command"),
    "method": ("http",),
    "body": ("http",),
    "output": ("http",),
}
# How fast, how patiently and at what price a system is asked is no part of what it is.
_NOT_DEFINING = ("timeout", "concurrency", "retries", "requests_per_minute", "prices", "api_key_env", "stream")
DEFAULT_CONCURRENCY = 8
_DEFAULT_MAX_STEPS = 10
_DEFAULT_MAX_TURNS, _MOST_TURNS = 8, 1000


class Prices(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Dollars for a million tokens. Cached input costs the same as other input, unless its price is given."""

    input: float
    output: float
    cached_input: float | None = None
    cache_write: float | None = None

    def __post_init__(self) -> None:
        if not all(0 <= (price or 0) < math.inf for price in msgspec.structs.astuple(self)):
            raise ValueError("a price must be zero or more")


class Sandbox(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """An agent's limits. `memory`, for each process, and `disk` are in MiB. `reads` are other paths to show it."""

    network: bool = True
    memory: int = 8192
    reads: list[str] = []
    processes: int = 512
    disk: int = 4096

    def __post_init__(self) -> None:
        self.quota.check()

    def __reduce__(self) -> tuple[Any, ...]:
        # msgspec knows a default by its identity, so a pickled copy of one would join the system's definition.
        return msgspec.convert, (msgspec.to_builtins(self), Sandbox)

    @property
    def quota(self) -> Quota:
        return Quota(self.memory, self.processes, self.disk)


class User(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Who talks with a system: the input's field that is a `script` of messages, or another `system`.

    That is a system's name, a `System` or a function. `max_turns` is the most messages that the user sends.
    """

    script: str | None = None
    system: Any = None
    max_turns: int | None = None

    def __post_init__(self) -> None:
        if bool(self.script) == (self.system is not None):
            raise ValueError('user needs either script = "FIELD" or system = "NAME"')
        if self.max_turns is not None and not 1 <= self.max_turns <= _MOST_TURNS:
            raise ValueError(f"max_turns must be from 1 to {_MOST_TURNS:,}")
        if callable(self.system) or is_runnable(self.system):
            force_setattr(self, "system", System(python=self.system))
        if not isinstance(self.system, str | System | None):
            raise ValueError("user.system must be the name of another system")
        if isinstance(self.system, System) and (self.system.user or self.system.agent or self.system.benchmark):
            raise ValueError("a system that plays the user cannot be an agent or a benchmark, or have a user itself")

    @property
    def turn_limit(self) -> int:
        return self.max_turns or _DEFAULT_MAX_TURNS

    def definition(self) -> dict[str, Any]:
        if self.script:
            return {key: value for key, value in msgspec.structs.asdict(self).items() if value}
        system = self.system.definition() if isinstance(self.system, System) else self.system
        return {"system": system, "max_turns": self.turn_limit}


class System(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is evaluated, as a table under `[systems]` states it. Paths are relative to the project.

    It has one of `python` ("module:function", or the function itself), `command`, `benchmark`, `http` and `type` (the
    name of a plug-in), or `model` alone.
    """

    python: Any = None
    command: list[str] | str | None = None
    benchmark: list[str] | str | None = None
    http: str | None = None
    type: str | None = None
    model: str | None = None
    prompt: str | None = None
    system_prompt: str | None = None
    params: dict[str, Any] = {}
    files: list[str] = []
    version: str | int | float | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    headers: dict[str, str] | None = None
    # Which of OpenAI's APIs is asked, and whether replies are streamed. None leaves each to what the model needs.
    api: Literal["chat", "responses"] | None = None
    stream: bool | None = None
    # The functions that a model may call, the input's field that holds canned results, and the most calls to the
    # model for one reply.
    tools: list[Any] | None = None
    tool_results: str | None = None
    max_steps: int | None = None
    user: User | None = None
    method: Literal["GET", "POST", "PUT"] | None = None
    body: Any = None
    output: str | None = None
    # For a command or a function that works on tasks: what it is called, its sandbox, and the variables that it gets.
    agent: bool = False
    harness: str | None = None
    sandbox: Sandbox | bool | None = None
    env: list[str] | None = None
    prices: Prices | None = None
    timeout: float = 600
    concurrency: int = DEFAULT_CONCURRENCY
    retries: int | None = None
    requests_per_minute: float | None = None

    def __post_init__(self) -> None:
        if self.type in _BUILT_IN_KINDS:
            raise ValueError(f"type names a plug-in; for a {self.type} system, leave it out and set {self.type}")
        chosen = [way for way in (self.python is not None, self.command, self.benchmark, self.http, self.type) if way]
        if len(chosen) > 1 or not (self.python is not None or self.argv or self.http or self.type or self.model):
            raise ValueError(
                'a system needs one of model = "provider/name", python = "module:function", '
                'command = ["program", …], benchmark = ["program", …], http = "URL" and type = "PLUG-IN"'
            )
        if not isinstance(self.python, str | None) and not callable(self.python) and not is_runnable(self.python):
            raise ValueError('python must be "module:function"')
        for key, kinds in _ONLY_FOR.items():
            if getattr(self, key) is not None and self.kind not in kinds:
                raise ValueError(f"{key} is for {' and '.join(kinds)} systems, and this is a {self.kind} system")
        if self.agent and self.kind not in ("python", "command"):
            raise ValueError("agent = true is only for a command or python system")
        if not self.agent and (self.sandbox is not None or self.env):
            raise ValueError("sandbox and env are for a system with agent = true")
        if not all(isinstance(tool, str) or callable(tool) or is_runnable(tool) for tool in self.tools or ()):
            raise ValueError('each of tools must be "module:function"; a schema with no function goes in params.tools')
        if self.max_steps is not None and not self.runs_tools:
            raise ValueError("max_steps is for a system with tools or tool_results")
        if self.max_steps is not None and self.max_steps < 1:
            raise ValueError("max_steps must be at least 1")
        if not isinstance(self.user, User | None):
            force_setattr(self, "user", msgspec.convert(self.user, User))
        if self.user and (self.agent or self.benchmark):
            raise ValueError("an agent or a benchmark cannot have a user")
        rate = 1 if self.requests_per_minute is None else self.requests_per_minute
        if not 0 < self.timeout < math.inf or self.concurrency < 1 or not rate > 0:
            raise ValueError("timeout, concurrency and requests_per_minute must be above zero")
        if not 0 <= (self.retries or 0) <= 100:
            raise ValueError("retries must be from 0 to 100")
        name = self.api_key_env
        if name is not None and not (name.isidentifier() and (name.isupper() or len(name) < 24)):
            raise ValueError("api_key_env is the name of an environment variable, not the key itself")

    @property
    def kind(self) -> str:
        """Its name in the registry of kinds."""
        if self.python is not None:
            return "python"
        for kind in ("command", "benchmark", "http"):
            if getattr(self, kind):
                return kind
        return self.type or "model"

    @property
    def runs_tools(self) -> bool:
        """Whether its model's tool calls are answered, where they would otherwise be the output."""
        return bool(self.tools or self.tool_results)

    @property
    def step_limit(self) -> int:
        return self.max_steps or _DEFAULT_MAX_STEPS

    @property
    def simulator(self) -> "System | None":
        """The system that plays its user, once `with_simulator` has looked up the name."""
        return self.user.system if self.user and isinstance(self.user.system, System) else None

    @property
    def sides(self) -> "list[System]":
        """Itself, and its simulator if it has one."""
        return [self, self.simulator] if self.simulator else [self]

    @property
    def argv(self) -> list[str]:
        words = self.command or self.benchmark or []
        return shlex.split(words) if isinstance(words, str) else words

    @property
    def key_variables(self) -> list[str]:
        """The environment variables that it uses as keys, whatever their names."""
        in_headers = (name for value in (self.headers or {}).values() for name in variables_in(value))
        of_simulator = self.simulator.key_variables if self.simulator else []
        return [*filter(None, [self.api_key_env]), *in_headers, *of_simulator]

    def definition(self) -> dict[str, Any]:
        """The settings that decide its answers, which a run's ID covers.

        They are as the user wrote them, so they may hold a key: see `Redactor.without_credentials`.
        """
        parts = msgspec.structs.asdict(self) | {
            "python": self.python if isinstance(self.python, str | None) else function_name(self.python),
            "benchmark" if self.benchmark else "command": self.argv,
            "version": None if self.version is None else str(self.version),
            "user": self.user and self.user.definition(),
        }
        if self.runs_tools:
            parts["tools"] = list(map(_tool_name, self.tools or ()))
            parts["max_steps"] = self.step_limit
        if self.agent:
            limits = msgspec.to_builtins(self.sandbox) if isinstance(self.sandbox, Sandbox) else {}
            parts["sandbox"] = {"kind": "none" if self.sandbox is False else "bubblewrap", **limits}
        # A model fills in a schema's fields in their order, and stored keys are sorted.
        schemas = {key: value for key, value in sorted(self.params_for(1).items()) if isinstance(value, dict | list)}
        if b'"properties"' in (written := canonical.encode_in_order(schemas)):
            parts["schema_order"] = hash_of("order", written)[:12]
        return {key: to_json(value) for key, value in parts.items() if value and key not in _NOT_DEFINING}

    def params_for(self, trial: int) -> dict[str, Any]:
        """The `params` of one trial. Each has a seed of its own, or repeats would only copy one answer."""
        return with_own_seed(to_json(self.params, keep_order=True), trial)


def _tool_name(tool: Any) -> str:
    if isinstance(tool, str):
        return tool
    # LangChain's tools are all of one class.
    return f"{function_name(tool)}:{getattr(tool, 'name', '')}" if is_runnable(tool) else function_name(tool)


def is_prompt_text(value: str) -> bool:
    """Whether a prompt or a rubric that names no file is the text itself. A mistyped path must not pass for one."""
    is_path = " " not in value.strip() or re.search(r"\.\w{1,8}$|^\S*/", value.strip())
    return "{{" in value or "\n" in value or not is_path


def with_own_seed(params: dict[str, Any], trial: int, name: str = "seed") -> dict[str, Any]:
    return params | {name: params[name] + trial - 1} if type(params.get(name)) is int else params


def is_runnable(value: Any) -> bool:
    """Whether it is one of LangChain's Runnables, without importing LangChain."""
    return any(base.__name__ == "Runnable" and "langchain" in base.__module__ for base in type(value).__mro__)
