"""evalstore.toml."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from evalstore.cases.fields import Fields
from evalstore.gate.rules import GateRules, SliceThresholds
from evalstore.scorers import AnyScorer
from evalstore.scorers.executed import Verifier
from evalstore.scorers.grades import Judge
from evalstore.systems.system import System
from evalstore.text import quoted, suggestion
from evalstore_objects import InputError, canonical
from evalstore_refs import RefName

T = TypeVar("T", bound=msgspec.Struct)

FILE_NAME = "evalstore.toml"
_MAX_SYSTEM_NAME = 64
_SCORERS = {scorer.__struct_config__.tag: scorer for scorer in get_args(AnyScorer)}


class CasesConfig(msgspec.Struct, frozen=True):
    path: str | list[str] = "cases.jsonl"
    fields: Fields = Fields()
    slices: list[str] | None = None
    attachments: list[str] = []
    cluster: str | None = None

    @property
    def paths(self) -> list[str]:
        return [self.path] if isinstance(self.path, str) else self.path


class Config(msgspec.Struct, frozen=True):
    cases: CasesConfig | None = None
    systems: dict[str, System] = {}
    scorers: dict[str, AnyScorer] = {}
    gate: GateRules = msgspec.field(default_factory=GateRules)
    remotes: dict[str, str] = {}

    def __post_init__(self) -> None:
        folded: set[str] = set()
        for name in self.systems:
            if "/" in RefName(name) or len(name) > _MAX_SYSTEM_NAME or name.lower() in folded:
                raise InputError(
                    f"{name!r} cannot be a system's name",
                    f"use up to {_MAX_SYSTEM_NAME} characters, no /, and more than letter case to tell systems apart",
                )
            folded.add(name.lower())

    @property
    def candidates(self) -> dict[str, System]:
        """The systems that no scorer has for its judge."""
        judges = {scorer.judge_name for scorer in self.scorers.values() if isinstance(scorer, Judge)}
        return {name: system for name, system in self.systems.items() if name not in judges} or self.systems

    @property
    def has_tasks(self) -> bool:
        """Only then do the fields `fixture` and `tests` name folders."""
        return any(each.agent for each in self.systems.values()) or any(
            isinstance(each, Verifier) for each in self.scorers.values()
        )

    def judge_of(self, scorer: Judge) -> System:
        judge = scorer.judge
        if not isinstance(judge, str):
            return judge if isinstance(judge, System) else System(python=judge)
        if judge not in self.systems:
            raise InputError(
                f"there is no system {quoted(judge)} to be a judge", suggestion(judge, self.systems, "systems")
            )
        return self.systems[judge]

    def key_variables(self) -> list[str]:
        judges = (each.judge for each in self.scorers.values() if isinstance(each, Judge))
        systems = (each for each in (*self.systems.values(), *judges) if isinstance(each, System))
        return [name for system in systems for name in system.key_variables]


def read_config(path: Path) -> Config:
    document = _document(path)
    _check_keys(document, Config, "at the top")
    cases = _table(document.get("cases", {}), "[cases]")
    _check_keys(_table(cases.get("fields", {}), "[cases] fields"), Fields, "in [cases] fields")
    scorers = _table(document.get("scorers", {}), "[scorers]")
    return Config(
        _convert(cases, CasesConfig, "[cases]"),
        _systems(document),
        {name: _scorer(table, f"[scorers.{name}]", path.parent) for name, table in scorers.items()},
        gate_rules(document.get("gate", {})),
        _convert({"remotes": document.get("remotes", {})}, Config, "[remotes]").remotes,
    )


def read_systems(path: Path) -> dict[str, System]:
    """For an older commit's file, whose other tables no longer matter."""
    return Config(systems=_systems(_document(path))).systems


def gate_rules(table: Any) -> GateRules:
    slices = _table(_table(table, "[gate]").get("slices", {}), "[gate.slices]")
    for name, lines in slices.items():
        _check_keys(_table(lines, f"[gate.slices.{name}]"), SliceThresholds, f"in [gate.slices.{name}]")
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


def _scorer(table: Any, place: str, root: Path) -> AnyScorer:
    options = dict(_table(table, place))
    kind = str(options.pop("type", ""))
    if kind not in _SCORERS:
        problem = f"there is no scorer of type {quoted(kind)}" if kind else "the scorer has no type"
        raise InputError(f"{FILE_NAME}, {place}: {problem}", suggestion(kind, _SCORERS, "types"))
    if isinstance(file := options.get("schema"), str):
        try:
            options["schema"] = canonical.decode((root / file).read_text("utf-8-sig").encode())
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(
                f"{FILE_NAME}, {place}: the schema {file} cannot be read: {error}",
                "name a JSON file in the project, or write the schema as a table",
            ) from None
    if kind == "judge" and not isinstance(options.get("judge", ""), str):
        options["judge"] = _convert(options["judge"], System, f"{place} judge")
    scorer: AnyScorer = _convert(options, _SCORERS[kind], place)
    return scorer


def _table(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(
            f"{FILE_NAME}: {place} must be a table", "each system and scorer has a name, as in [systems.NAME]"
        )
    return value


def _check_keys(table: Mapping[str, Any], shape: type[msgspec.Struct], place: str) -> None:
    for key in table:
        if key not in shape.__struct_fields__:
            hint = "it belongs under [cases]" if key == "cluster" else suggestion(key, shape.__struct_fields__, "keys")
            raise InputError(f"{FILE_NAME}: unknown key {quoted(key)} {place}", hint)


def _convert(table: Any, shape: type[T], place: str) -> T:
    _check_keys(_table(table, place), shape, f"in {place}")
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{FILE_NAME}, {place}: {str(error).replace('`$.', '`')}",
            "correct that value; docs/configuration.md has each key",
        ) from None
