"""evalstore.toml."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from evalstore.cases.fields import Fields
from evalstore.scorers import AnyScorer
from evalstore.systems.system import System
from evalstore.text import quoted, suggestion
from evalstore_objects import InputError
from evalstore_refs import RefName

T = TypeVar("T", bound=msgspec.Struct)

FILE_NAME = "evalstore.toml"
_MAX_SYSTEM_NAME = 64
_SCORERS = {scorer.__struct_config__.tag: scorer for scorer in get_args(AnyScorer)}


class CasesConfig(msgspec.Struct, frozen=True):
    path: str = "cases.jsonl"
    fields: Fields = Fields()
    slices: list[str] | None = None
    attachments: list[str] = []


class Config(msgspec.Struct, frozen=True):
    cases: CasesConfig | None = None
    systems: dict[str, System] = {}
    scorers: dict[str, AnyScorer] = {}

    def __post_init__(self) -> None:
        folded: set[str] = set()
        for name in self.systems:
            if "/" in RefName(name) or len(name) > _MAX_SYSTEM_NAME or name.lower() in folded:
                raise InputError(
                    f"{name!r} cannot be a system's name",
                    f"use up to {_MAX_SYSTEM_NAME} characters, no /, and more than letter case to tell systems apart",
                )
            folded.add(name.lower())


def read_config(path: Path) -> Config:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        escapes = "put a pattern or path with backslashes in 'single quotes'" if "\\" in str(error) else None
        raise InputError(f"{FILE_NAME} is not valid UTF-8 TOML: {error}", escapes) from None
    _check_keys(document, Config, "at the top")
    cases = _table(document.get("cases", {}), "[cases]")
    _check_keys(_table(cases.get("fields", {}), "[cases] fields"), Fields, "in [cases] fields")
    systems = _table(document.get("systems", {}), "[systems]")
    scorers = _table(document.get("scorers", {}), "[scorers]")
    return Config(
        _convert(cases, CasesConfig, "[cases]"),
        {name: _convert(table, System, f"[systems.{name}]") for name, table in systems.items()},
        {name: _scorer(table, f"[scorers.{name}]") for name, table in scorers.items()},
    )


def _scorer(table: Any, place: str) -> AnyScorer:
    options = dict(_table(table, place))
    kind = str(options.pop("type", ""))
    if kind not in _SCORERS:
        problem = f"there is no scorer of type {quoted(kind)}" if kind else "the scorer has no type"
        raise InputError(f"{FILE_NAME}, {place}: {problem}", suggestion(kind, _SCORERS, "types"))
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
            hint = suggestion(key, shape.__struct_fields__, "keys")
            raise InputError(f"{FILE_NAME}: unknown key {quoted(key)} {place}", hint)


def _convert(table: Any, shape: type[T], place: str) -> T:
    _check_keys(_table(table, place), shape, f"in {place}")
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{FILE_NAME}, {place}: {str(error).replace('`$.', '`')}") from None
