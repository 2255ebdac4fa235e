"""Where a project is, and what the caller gave in place of its files."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from evalstore.project.config import FILE_NAME
from evalstore.project.folder import find_root, store_folder
from evalstore.project.opened import OpenProject
from evalstore.project.overrides import Cases, FieldNames, Function, Overrides, PathLike, Scorers
from evalstore.store.store import Store
from evalstore.systems.system import System
from evalstore_objects import InputError


class ProjectBase:
    def __init__(
        self,
        root: PathLike = ".",
        *,
        cases: Cases | None = None,
        fields: FieldNames | None = None,
        systems: Mapping[str, System | Function] | None = None,
        scorers: Scorers | None = None,
        gate: Mapping[str, Any] | None = None,
        cluster: str | None = None,
        store: PathLike | None = None,
    ) -> None:
        """What is given here takes the place of the same part of `root`'s evalstore.toml, which need not exist."""
        self.root = Path(os.path.abspath(root))
        self.store = store_folder(self.root) if store is None else Path(os.path.abspath(store))
        self._overrides = Overrides(cases, fields, systems, scorers, gate, cluster)

    @classmethod
    def open(cls, start: PathLike = ".", *, required: bool = True, fields: FieldNames | None = None) -> Self:
        """The project in this folder or the nearest above it. If it is not `required`, this folder stands in."""
        root = find_root(Path(os.path.abspath(start)))
        if root is None and required and not os.environ.get("EVALSTORE_DIR"):
            raise InputError(
                f"there is no {FILE_NAME} in this folder or above it",
                "start one with `evalstore init`, name logs by their paths, or open a bundle with `evalstore clone`",
            )
        return cls(root or start, fields=fields)

    def opened(self, case_files: Sequence[PathLike] = ()) -> OpenProject:
        """The project as it is now, for a workflow or the viewer. What it gives is no part of the stable API."""
        config = self._overrides.config(self.root, case_files)
        return OpenProject(self.root, Store(self.store), config, None if case_files else self._overrides.rows)
