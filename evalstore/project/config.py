"""evalstore.toml."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import msgspec

from evalstore.cases.fields import Fields
from evalstore.gate.rules import GateRules, SliceThresholds
from evalstore.scorers.protocol import Scorer, UnreadableOption
from evalstore.scorers.registry import SCORERS
from evalstore.systems.system import System
from evalstore.systems.users import with_simulator
from evalstore.text import quoted, some, suggestion
from evalstore_objects import InputError
from evalstore_refs import RefName

if TYPE_CHECKING:
    from evalstore.scorers.judge.scorer import Judge

T = TypeVar("T", bound=msgspec.Struct)

FILE_NAME = "evalstore.toml"
_MAX_SYSTEM_NAME = 64
_TABLES = ("cases", "systems", "scorers", "gate", "remotes")


class CasesConfig(msgspec.Struct, frozen=True):
    path: str | list[str] = "cases.jsonl"
    fields: Fields = Fields()
    slices: list[str] | None = None
    attachments: list[str] = []
    cluster: str | None = None
    encoding: str | None = None
    keep_duplicates: bool = False

    @property
    def paths(self) -> list[str]:
        return [self.path] if isinstance(self.path, str) else self.path


class PluginScorerTable(msgspec.Struct, frozen=True):
    """A plug-in's table in evalstore.toml. Only what scores a run loads it."""

    place: str
    type: str
    options: dict[str, Any]

    def load(self) -> Scorer:
        if self.type not in SCORERS:
            raise _unknown_type(self.place, self.type)
        return _convert(self.options, SCORERS[self.type], self.place)


class _RemotesTable(msgspec.Struct):
    remotes: dict[str, str]


class Config(msgspec.Struct, frozen=True):
    cases: CasesConfig | None = None
    systems: dict[str, System] = {}
    declared_scorers: Mapping[str, Scorer | PluginScorerTable] = {}
    gate: GateRules = msgspec.field(default_factory=GateRules)
    remotes: dict[str, str] = {}
    # They came from Python, and so are in no file that a later command could read.
    has_given_scorers: bool = False

    def __post_init__(self) -> None:
        folded: set[str] = set()
        for name in self.systems:
            if "/" in RefName(name) or len(name) > _MAX_SYSTEM_NAME or name.lower() in folded:
                raise InputError(
                    f"{name!r} cannot be a system's name",
                    f"use up to {_MAX_SYSTEM_NAME} characters and no /; two names must differ in more than capitals",
                )
            folded.add(name.lower())
            with_simulator(name, self.systems[name], self.systems)

    @property
    def scorers(self) -> dict[str, Scorer]:
        """It loads the plug-ins among them. Those that give no measure are left out, so no score or gate sees them."""
        declared = self._measuring()
        return {name: each.load() if isinstance(each, PluginScorerTable) else each for name, each in declared}

    @property
    def built_in_scorers(self) -> dict[str, Scorer]:
        declared = self._measuring()
        return {name: each for name, each in declared if isinstance(each, Scorer) and not each.is_custom}

    def _measuring(self) -> list[tuple[str, Scorer | PluginScorerTable]]:
        classifiers = self.classifiers
        return [(name, each) for name, each in self.declared_scorers.items() if name not in classifiers]

    @property
    def classifiers(self) -> "dict[str, Judge]":
        """The judges that sort failures into classes."""
        declared = self.declared_scorers.items()
        return {
            name: cast("Judge", each) for name, each in declared if isinstance(each, Scorer) and not each.is_measure
        }

    @property
    def judges(self) -> dict[str, Any]:
        """By name. Each is a system's name, a system or a function."""
        return dict(self._each_judge())

    @property
    def candidates(self) -> dict[str, System]:
        """The systems that no scorer has for its judge, and no system for its user."""
        users = (system.user.system for system in self.systems.values() if system.user)
        others = {*self.judges, *(name for name in users if isinstance(name, str))}
        return {name: system for name, system in self.systems.items() if name not in others} or self.systems

    @property
    def has_tasks(self) -> bool:
        """Only then do the fields `fixture` and `tests` name folders."""
        has_agent = any(system.agent for system in self.systems.values())
        return has_agent or any(scorer.needs_tasks for scorer in self._scorers_at_hand())

    @property
    def key_variables(self) -> list[str]:
        inline_judges = (judge for _, judge in self._each_judge() if isinstance(judge, System))
        return [name for system in (*self.systems.values(), *inline_judges) for name in system.key_variables]

    def _each_judge(self) -> Iterator[tuple[str, Any]]:
        return (item for scorer in self._scorers_at_hand() for item in scorer.judges.items())

    def _scorers_at_hand(self) -> Iterator[Scorer]:
        return (each for each in self.declared_scorers.values() if isinstance(each, Scorer))


def read_config(path: Path) -> Config:
    document = _document(path)
    _check_keys(document, _TABLES, "at the top")
    cases = _table(document.get("cases", {}), "[cases]")
    _check_keys(_table(cases.get("fields", {}), "[cases] fields"), Fields.__struct_fields__, "in [cases] fields")
    scorers = _table(document.get("scorers", {}), "[scorers]")
    return Config(
        _convert(cases, CasesConfig, "[cases]"),
        _systems(document),
        {name: _scorer(table, f"[scorers.{name}]", path.parent) for name, table in scorers.items()},
        gate_rules(document.get("gate", {})),
        _convert({"remotes": document.get("remotes", {})}, _RemotesTable, "[remotes]").remotes,
    )


def read_systems(path: Path) -> dict[str, System]:
    """For an older commit's file, whose other tables no longer matter."""
    return Config(systems=_systems(_document(path))).systems


def gate_rules(table: Any) -> GateRules:
    slices = _table(_table(table, "[gate]").get("slices", {}), "[gate.slices]")
    for name, lines in slices.items():
        _check_keys(
            _table(lines, f"[gate.slices.{name}]"), SliceThresholds.__struct_fields__, f"in [gate.slices.{name}]"
        )
    return _convert(
        _flat_lines(table) | {"slices": {name: _flat_lines(lines) for name, lines in slices.items()}},
        GateRules,
        "[gate]",
    )


def _flat_lines(table: dict[str, Any]) -> dict[str, Any]:
    """TOML reads `route.f1 = 0.8` as a table in a table."""

    def flat(lines: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
        for key, value in lines.items():
            yield from flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

    return {
        key: dict(flat(value)) if key in ("min", "max") and isinstance(value, dict) else value
        for key, value in table.items()
    }


def _document(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        escapes = (
            "put a pattern or path with backslashes in 'single quotes'" if "\\" in str(error) else "correct that line"
        )
        raise InputError(f"{FILE_NAME} is not valid UTF-8 TOML: {error}", escapes) from None


def _systems(document: dict[str, Any]) -> dict[str, System]:
    systems = _table(document.get("systems", {}), "[systems]")
    return {name: _convert(table, System, f"[systems.{name}]") for name, table in systems.items()}


def _unknown_type(place: str, kind: str) -> InputError:
    problem = f"there is no scorer of type {quoted(kind)}" if kind else "the scorer has no type"
    hint = suggestion(kind, SCORERS.names(), "types")
    if not hint.startswith("did you mean"):
        hint += "; a plug-in's type needs its package installed"
    return InputError(f"{FILE_NAME}, {place}: {problem}", hint)


def _scorer(table: Any, place: str, root: Path) -> Scorer | PluginScorerTable:
    options = dict(_table(table, place))
    kind = str(options.pop("type", ""))
    # Any other unknown type may be a plug-in's that is not installed, which must not keep `verify` from working.
    if kind not in SCORERS and (not kind or suggestion(kind, SCORERS.names(), "types").startswith("did you mean")):
        raise _unknown_type(place, kind)
    if kind not in SCORERS.built_in:
        return PluginScorerTable(place, kind, options)
    try:
        options = SCORERS[kind].read_options(options, root, lambda judge: _convert(judge, System, f"{place} judge"))
    except UnreadableOption as error:
        raise InputError(f"{FILE_NAME}, {place}: {error.message}", error.hint) from None
    return _convert(options, SCORERS[kind], place)


def _table(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(
            f"{FILE_NAME}: {place} must be a table", "each system and scorer has a name, as in [systems.NAME]"
        )
    return value


def _check_keys(table: Mapping[str, Any], known: Sequence[str], place: str) -> None:
    for key in table:
        if key not in known:
            hint = "it belongs under [cases]" if key == "cluster" else suggestion(key, known, "keys")
            raise InputError(f"{FILE_NAME}: unknown key {quoted(key)} {place}", hint)


def _convert(table: Any, shape: type[T], place: str) -> T:
    _check_keys(_table(table, place), shape.__struct_fields__, f"in {place}")
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{FILE_NAME}, {place}: {str(error).replace('`$.', '`')}",
            "correct that value; docs/configuration.md has each key",
        ) from None


def choose_system(systems: Mapping[str, System], name: str | None) -> tuple[str, System]:
    """The named system, or the only one."""
    if not systems:
        raise InputError(
            "the project has no system", f'add [systems.NAME] with python = "module:function" to {FILE_NAME}'
        )
    if name is None and len(systems) > 1:
        names = list(systems)
        raise InputError(
            f"the project has several systems: {some(names)}",
            f"name them, as in: evalstore run {' '.join(names[:2])}",
        )
    name = next(iter(systems)) if name is None else name
    if name not in systems:
        raise InputError(f"there is no system {name!r}", suggestion(name, systems, "systems"))
    return name, systems[name]
