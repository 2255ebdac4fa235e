"""The registry of kinds of system. A kind is a function that makes a `Caller` from a `SystemSetup`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

from evalstore.plugins import Registry
from evalstore.systems import python
from evalstore.systems.calls import Caller, Question
from evalstore.systems.providers.registry import PROVIDERS, provider_name
from evalstore.systems.setup import SystemSetup
from evalstore.systems.system import System
from evalstore.systems.users import BRIEFING
from evalstore.text import quoted, suggestion
from evalstore.values import to_json
from evalstore_objects import InputError, hash_of

SystemKind: TypeAlias = Callable[[SystemSetup], Caller]


# These kinds bring subprocess, aiohttp or Jinja, which are slow to import.
def _load_command(setup: SystemSetup) -> Caller:
    from evalstore.systems import command

    return command.load(setup)


def _load_benchmark(setup: SystemSetup) -> Caller:
    from evalstore.systems import benchmark

    return benchmark.load(setup)


def _load_service(setup: SystemSetup) -> Caller:
    from evalstore.systems.service import ServiceCaller

    return ServiceCaller(setup)


def _load_model(setup: SystemSetup) -> Caller:
    from evalstore.systems.model import ModelCaller

    return ModelCaller(setup)


KINDS: Registry[SystemKind] = Registry(
    "evalstore.systems",
    {
        "python": python.load,
        "command": _load_command,
        "benchmark": _load_benchmark,
        "http": _load_service,
        "model": _load_model,
    },
    callable,
    "a function that takes a SystemSetup and returns a Caller",
)


def definition_of(system: System) -> dict[str, Any]:
    """The system's definition, with the identity of the plug-in that it uses, if any. This imports no plug-in."""
    if system.kind != "model":
        plugin = KINDS.identity(system.kind)
    else:
        provider = provider_name(system.model or "")
        plugin = PROVIDERS.identity(provider) if provider else None
    definition: dict[str, Any] = system.definition() | {"plugin": plugin} if plugin else system.definition()
    if system.simulator:
        briefing = hash_of("briefing", BRIEFING.encode())[:12]
        definition["user"] |= {"system": definition_of(system.simulator), "briefing": briefing}
    return definition


def make_caller(setup: SystemSetup) -> Caller:
    """Has the system's kind make its caller. Raises InputError for a kind that is unknown or fails."""
    kind = setup.system.kind
    if kind in KINDS.built_in:
        return KINDS[kind](setup)
    if kind not in KINDS:
        hint = "install the package that has it; see docs/plugins.md"
        if KINDS.entry_points:
            hint = suggestion(kind, KINDS.entry_points, "installed types")
        raise InputError(f"{setup.owner}: no plug-in adds the type {quoted(kind)}", hint)
    load = KINDS[kind]
    with KINDS.guard(kind, f"cannot load {setup.owner}"):
        caller = load(setup)
        if not isinstance(caller, Caller) or not callable(caller.call):
            raise TypeError(f"it must return a Caller of a function, not a {type(caller).__name__}")
        return _PluginCaller(kind, caller)


class _PluginCaller(Caller):
    """Stands before a plug-in's caller, so that its outputs are checked and timed, and its faults name it."""

    def __init__(self, kind: str, caller: Caller) -> None:
        super().__init__(caller.call, is_async=caller.is_async)
        self._kind, self._caller = kind, caller
        self.cost_source, self.needs_version = caller.cost_source, caller.needs_version
        self.needs_own_machine = caller.needs_own_machine
        if caller.endpoint:
            self.endpoint = str(caller.endpoint)
        if caller.check:
            self.check = self._check

    def _check(self, question: Question) -> None:
        with KINDS.guard(self._kind, f"cannot check the case {quoted(question.case)}"):
            if self._caller.check:
                self._caller.check(question)

    def preview(self, question: Question) -> dict[str, Any]:
        with KINDS.guard(self._kind, "cannot show a request"):
            return dict(to_json(self._caller.preview(question), keep_order=True))

    def prepare(self) -> None:
        with KINDS.guard(self._kind, "cannot prepare for the run"):
            self._caller.prepare()

    # These come when the asking is over. A failure in them must not lose the answers.
    def halt(self) -> None:
        with suppress(Exception):
            self._caller.halt()

    def stop(self) -> None:
        with suppress(Exception):
            self._caller.stop()

    async def close(self) -> None:
        with suppress(Exception):
            await self._caller.close()
