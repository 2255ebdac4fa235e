"""A project as one command sees it: its folder, settings, store and current cases."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from evalstore.cases.attaching import Attacher
from evalstore.cases.dataset import Dataset
from evalstore.cases.loading import store_cases
from evalstore.config import FILE_NAME, CasesConfig, Config
from evalstore.rows.opening import file_source, memory_source
from evalstore.rows.source import Source
from evalstore.secrets import Redactor, project_environment
from evalstore.store import Store, scratch_store
from evalstore.systems.snapshot import edited_since
from evalstore.systems.system import System
from evalstore.text import some, suggestion
from evalstore_objects import Hash, InputError, MissingObject
from evalstore_objects.objects import hash_of_file

STORE_NAME = ".evalstore"


def find_root(start: Path) -> Path | None:
    """The nearest folder upward with a project; failing that, with a store that the Python API made."""
    folders = (start, *start.parents)
    projects = (folder for folder in folders if (folder / FILE_NAME).is_file())
    return next(projects, None) or next((folder for folder in folders if (folder / STORE_NAME).is_dir()), None)


def store_folder(root: Path) -> Path:
    return Path(os.path.abspath(os.environ.get("EVALSTORE_DIR") or root / STORE_NAME))


class Workspace:
    def __init__(
        self, root: Path, store: Store, config: Config, cases: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        self.root = root
        self.store = store
        self.config = config
        self.cases = config.cases or CasesConfig()
        is_all_benchmarks = bool(config.systems) and all(system.benchmark for system in config.systems.values())
        self.has_cases = cases is not None or (config.cases is not None and not is_all_benchmarks)
        self._rows = cases
        self._dataset: Dataset | None = None
        # The stored scores that results have been read from.
        self.scores_used: set[Hash] = set()

    @contextmanager
    def scratch(self) -> Iterator["Workspace"]:
        """The same project, with a store that is thrown away."""
        with scratch_store() as store:
            yield Workspace(self.root, store, self.config, self._rows)

    def with_cases(self, cases: Sequence[Mapping[str, Any]]) -> "Workspace":
        """The same store and systems, with only these cases and no scorer."""
        return Workspace(self.root, self.store, Config(systems=self.config.systems), cases)

    def environment(self) -> AbstractContextManager[Redactor]:
        keys = [name for system in self.config.systems.values() for name in system.key_variables]
        return project_environment(self.root, keys)

    def dataset(self) -> Dataset:
        """The cases as they are now, checked and stored."""
        if self._dataset is None:
            if not self.has_cases:
                raise InputError(
                    f"there is no {FILE_NAME} here or above, so there are no cases", "start with `evalstore init`"
                )
            if self._rows is None:
                self._dataset = self._from_file()
            else:
                self._dataset = self._store(memory_source(self._rows, "cases"))
        return self._dataset

    def cases_exist(self) -> bool:
        return self._rows is not None or (self.root / self.cases.path).is_file()

    def remembered_dataset(self) -> Dataset | None:
        """What the case file, with these very bytes, gave when it was last read."""
        has_file = self.has_cases and self._rows is None and (self.root / self.cases.path).is_file()
        return self._remembered(self._file_key()) if has_file else None

    def _remembered(self, key: str) -> Dataset | None:
        with suppress(MissingObject):
            if name := self.store.datasets.get(key):
                dataset = Dataset(self.store.objects, name)
                return None if edited_since(self.root, dataset.record.attachments) else dataset
        return None

    def _file_key(self) -> str:
        path = self.root / self.cases.path
        scorers = [scorer.definition() for scorer in self.config.scorers.values()]
        return self.store.datasets.key(
            hash_of_file("file", path),
            path.suffix,
            msgspec.to_builtins(self.cases.fields),
            self.cases.attachments,
            scorers,
        )

    def _from_file(self) -> Dataset:
        path = self.root / self.cases.path
        source = file_source(path, self.cases.path, self.cases.fields.columns())
        before, key = path.stat(), self._file_key()
        if known := self._remembered(key):
            return known
        dataset = self._store(source)
        after = path.stat()
        if (before.st_ctime_ns, before.st_mtime_ns, before.st_size) != (
            after.st_ctime_ns,
            after.st_mtime_ns,
            after.st_size,
        ):
            raise InputError(f"{self.cases.path} changed while it was being read", "repeat the command")
        self.store.datasets.set(key, dataset.hash)
        return dataset

    def _store(self, source: Source) -> Dataset:
        checks = {name: scorer.unlabelled for name, scorer in self.config.scorers.items()}
        with self.store.objects.writing() as writer:
            attacher = Attacher(writer, self.root, self.cases.attachments)
            name = store_cases(writer, source, self.cases.fields, checks, attacher)
        dataset = Dataset(self.store.objects, name)
        self.store.mark_sound(name)
        self.store.mark_sound(dataset.table.hash, dataset.table.table)
        return dataset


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
