"""What a project is made of: its evalstore.toml, and what the caller gives in its place."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, get_args

import msgspec

from evalstore.cases.fields import Fields
from evalstore.project.config import FILE_NAME, CasesConfig, Config, gate_rules, read_config
from evalstore.project.run_names import is_path, resolve_run
from evalstore.project.workspace import Workspace, find_root, store_folder
from evalstore.scorers import AnyScorer
from evalstore.scorers.base import Scorer
from evalstore.scorers.python import Python
from evalstore.stats.intervals import Method
from evalstore.store.store import Store
from evalstore.systems.system import System
from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.analysis.scored import Scored

PathLike: TypeAlias = str | os.PathLike[str]
Cases: TypeAlias = PathLike | Iterable[Mapping[str, Any]]
Function: TypeAlias = Callable[..., Any]


class ProjectSetup:
    def __init__(
        self,
        root: PathLike = ".",
        *,
        cases: Cases | None = None,
        fields: Mapping[str, str | list[str]] | None = None,
        systems: Mapping[str, System | Function] | None = None,
        scorers: Mapping[str, AnyScorer | Function] | None = None,
        gate: Mapping[str, Any] | None = None,
        cluster: str | None = None,
        store: PathLike | None = None,
    ) -> None:
        """What is given here takes the place of the same part of `root`'s evalstore.toml, which need not exist."""
        self.root = Path(os.path.abspath(root))
        self.store = store_folder(self.root) if store is None else Path(os.path.abspath(store))
        self._path = os.fspath(cases) if isinstance(cases, str | os.PathLike) else None
        self._rows = None if cases is None or isinstance(cases, str | os.PathLike) else list(cases)
        self._fields = None if fields is None else Fields(**fields)  # type: ignore[arg-type]
        self._cluster = cluster
        self._given: dict[str, Any] = {} if gate is None else {"gate": gate_rules(dict(gate))}
        if systems is not None:
            self._given["systems"] = {
                name: each if isinstance(each, System) else System(python=each) for name, each in systems.items()
            }
        if scorers is not None:
            self._given["scorers"] = {name: _as_scorer(scorer) for name, scorer in scorers.items()}

    @classmethod
    def open(
        cls, start: PathLike = ".", *, required: bool = True, fields: Mapping[str, str | list[str]] | None = None
    ) -> Self:
        """The project in this folder or the nearest above it. If it is not `required`, this folder stands in."""
        root = find_root(Path(os.path.abspath(start)))
        if root is None and required and not os.environ.get("EVALSTORE_DIR"):
            raise InputError(
                f"there is no {FILE_NAME} in this folder or above it",
                "start one with `evalstore init`, name logs by their paths, or open a bundle with `evalstore clone`",
            )
        return cls(root or start, fields=fields)

    def _space(self, case_files: Sequence[PathLike] = ()) -> Workspace:
        file = self.root / FILE_NAME
        config = read_config(file) if file.is_file() else Config()
        cases = config.cases
        path = [_case_path(self.root, os.fspath(each)) for each in case_files] or self._path
        if path or self._fields or self._cluster:
            usual = cases or CasesConfig()
            cases = msgspec.structs.replace(
                usual,
                path=path or usual.path,
                fields=self._fields or usual.fields,
                cluster=self._cluster or usual.cluster,
            )
        parts: dict[str, Any] = msgspec.structs.asdict(config) | {"cases": cases} | self._given
        space = Workspace(self.root, Store(self.store), Config(**parts), None if case_files else self._rows)
        if not (space.has_cases or space.config.scorers or self._given) and space.store.pins.keys():
            from evalstore.project.pinned_suite import newest_pin  # Brings the gate, which most commands do not need.

            space.pinned = newest_pin(space.store)
        return space

    def _reading(self, *runs: str | None) -> Workspace:
        """Where any of these is a path, nothing is written to the store."""
        space = self._space()
        return space.scratch(over_store=True) if any(run and is_path(space, run) for run in runs) else space


def _case_path(root: Path, name: str) -> str:
    if name.startswith("hf://"):
        return name
    path = Path(os.path.abspath(name))
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def _as_scorer(scorer: AnyScorer | Function) -> Scorer:
    if isinstance(scorer, type) and issubclass(scorer, Scorer):
        return scorer()
    return scorer if isinstance(scorer, Scorer) else Python(scorer)


def scored_runs(space: Workspace, names: Sequence[str], split: str | None, method: Method = "default") -> Scored:
    from evalstore.analysis.scored import Scored

    return Scored.of(space, [resolve_run(space, name) for name in names], split, checked_method(method))


def checked_method(method: Method) -> Method:
    if method not in get_args(Method):
        raise InputError(f"there is no method {method!r}", "use default or bootstrap")
    return method
