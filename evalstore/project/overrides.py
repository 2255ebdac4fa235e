"""What the caller of the Python API gives in place of parts of evalstore.toml."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

from msgspec.structs import replace

from evalstore.cases.fields import Fields
from evalstore.formats.frames import Frame, frame_rows, is_frame
from evalstore.project.config import FILE_NAME, CasesConfig, Config, gate_rules, read_config
from evalstore.scorers.protocol import Scorer
from evalstore.systems.system import System
from evalstore.text import excerpt
from evalstore_objects import InputError

PathLike: TypeAlias = str | os.PathLike[str]
Cases: TypeAlias = PathLike | Iterable[Mapping[str, Any]] | Frame
Function: TypeAlias = Callable[..., Any]
Scorers: TypeAlias = Scorer | Function | Iterable[Scorer | Function] | Mapping[str, Scorer | Function]
FieldNames: TypeAlias = Mapping[str, str | list[str]]


class Overrides:
    """None leaves a part as the file has it."""

    def __init__(
        self,
        cases: Cases | None,
        fields: FieldNames | None,
        systems: Mapping[str, System | Function] | None,
        scorers: Scorers | None,
        gate: Mapping[str, Any] | None,
        cluster: str | None,
    ) -> None:
        self._path = os.fspath(cases) if isinstance(cases, str | os.PathLike) else None
        self._fields = None if fields is None else as_fields(fields)
        self.rows = None if cases is None or isinstance(cases, str | os.PathLike) else as_rows(cases, self._fields)
        self._cluster = cluster
        self._gate = None if gate is None else gate_rules(dict(gate))
        self._systems = None if systems is None else {name: _as_system(each) for name, each in systems.items()}
        self._scorers = None if scorers is None else _named_scorers(scorers)

    def config(self, root: Path, case_files: Sequence[PathLike] = ()) -> Config:
        """Reads evalstore.toml anew, if there is one. `case_files` take the place of all other cases."""
        config = read_config(root / FILE_NAME) if (root / FILE_NAME).is_file() else Config()
        cases = config.cases
        path = [_case_path(root, os.fspath(each)) for each in case_files] or self._path
        if path or self._fields or self._cluster:
            usual = cases or CasesConfig()
            fields, cluster = self._fields or usual.fields, self._cluster or usual.cluster
            cases = replace(usual, path=path or usual.path, fields=fields, cluster=cluster)
        return Config(
            cases,
            config.systems if self._systems is None else self._systems,
            config.declared_scorers if self._scorers is None else self._scorers,
            config.gate if self._gate is None else self._gate,
            config.remotes,
            has_given_scorers=self._scorers is not None,
        )


def as_fields(names: FieldNames) -> Fields:
    return Fields(**names)  # type: ignore[arg-type]


def as_rows(cases: Any, fields: Fields | None) -> list[Mapping[str, Any]]:
    fields = fields or Fields()
    return list(frame_rows(cases, fields.id, fields.columns_for("input")) if is_frame(cases) else cases)


def name_of(function: object, otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if re.fullmatch(r"\w{1,64}", name, re.ASCII) else otherwise


def _named_scorers(scorers: Scorers) -> dict[str, Scorer]:
    """Without a name, each has that of its class or its function. A second one of a name is NAME_2."""
    if isinstance(scorers, Mapping):
        return {name: _as_scorer(each) for name, each in scorers.items()}
    named: dict[str, Scorer] = {}
    for each in scorers if isinstance(scorers, Iterable) and not isinstance(scorers, str) else [scorers]:
        scorer = _as_scorer(each)
        is_function = each is not scorer and hasattr(scorer, "python")
        first = name_of(each, "score") if is_function else type(scorer).__name__.lower()
        names = (f"{first}_{number}" if number > 1 else first for number in count(1))
        named[next(name for name in names if name not in named)] = scorer
    return named


def _case_path(root: Path, name: str) -> str:
    if name.startswith("hf://"):
        return name
    path = Path(os.path.abspath(name))
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def _as_system(system: System | Function) -> System:
    return system if isinstance(system, System) else System(python=system)


def _as_scorer(scorer: object) -> Scorer:
    if isinstance(scorer, type) and issubclass(scorer, Scorer):
        return scorer()
    if isinstance(scorer, Scorer):
        return scorer
    if not callable(scorer) and not (isinstance(scorer, str) and ":" in scorer):
        raise InputError(
            f"{excerpt(repr(scorer))} is not a scorer", "give one such as evalstore.Exact(), or a function"
        )
    from evalstore.scorers.python import Python  # Slow to import.

    return Python(scorer)
