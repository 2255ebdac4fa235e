"""What the caller of the Python API gives in place of parts of evalstore.toml."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from msgspec.structs import replace

from evalstore.cases.fields import Fields
from evalstore.project.config import FILE_NAME, CasesConfig, Config, gate_rules, read_config
from evalstore.scorers.protocol import Scorer
from evalstore.systems.system import System

PathLike: TypeAlias = str | os.PathLike[str]
Cases: TypeAlias = PathLike | Iterable[Mapping[str, Any]]
Function: TypeAlias = Callable[..., Any]
FieldNames: TypeAlias = Mapping[str, str | list[str]]


class Overrides:
    """None leaves a part as the file has it."""

    def __init__(
        self,
        cases: Cases | None,
        fields: FieldNames | None,
        systems: Mapping[str, System | Function] | None,
        scorers: Mapping[str, Scorer | Function] | None,
        gate: Mapping[str, Any] | None,
        cluster: str | None,
    ) -> None:
        self._path = os.fspath(cases) if isinstance(cases, str | os.PathLike) else None
        self.rows = None if cases is None or isinstance(cases, str | os.PathLike) else list(cases)
        self._fields = None if fields is None else as_fields(fields)
        self._cluster = cluster
        self._gate = None if gate is None else gate_rules(dict(gate))
        self._systems = None if systems is None else {name: _as_system(each) for name, each in systems.items()}
        self._scorers = None if scorers is None else {name: _as_scorer(each) for name, each in scorers.items()}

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
        )


def as_fields(names: FieldNames) -> Fields:
    return Fields(**names)  # type: ignore[arg-type]


def _case_path(root: Path, name: str) -> str:
    if name.startswith("hf://"):
        return name
    path = Path(os.path.abspath(name))
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def _as_system(system: System | Function) -> System:
    return system if isinstance(system, System) else System(python=system)


def _as_scorer(scorer: Scorer | Function) -> Scorer:
    if isinstance(scorer, type) and issubclass(scorer, Scorer):
        return scorer()
    if isinstance(scorer, Scorer):
        return scorer
    from evalstore.scorers.python import Python  # Slow to import.

    return Python(scorer)
