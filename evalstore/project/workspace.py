"""A project as one command sees it: its folder, settings, store and current cases."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from evalstore.cases.dataset import Dataset
from evalstore.cases.files import case_files, is_fixed_for_good
from evalstore.formats.source import require_file, split_part
from evalstore.project.config import FILE_NAME, CasesConfig, Config
from evalstore.scorers import AnyScorer
from evalstore.secrets import Redactor, project_environment
from evalstore.store.store import Store, scratch_store
from evalstore.systems.snapshot import edited_since
from evalstore.systems.system import System
from evalstore.text import some, suggestion
from evalstore_objects import Hash, InputError, MissingObject

STORE_NAME = ".evalstore"


def find_root(start: Path) -> Path | None:
    """The nearest folder upward with a project; failing that, with a store that the Python API made."""
    folders = (start, *start.parents)
    projects = (folder for folder in folders if (folder / FILE_NAME).is_file())
    return next(projects, None) or next((folder for folder in folders if (folder / STORE_NAME).is_dir()), None)


def store_folder(root: Path) -> Path:
    return Path(os.path.abspath(os.environ.get("EVALSTORE_DIR") or root / STORE_NAME))


class Pinned(NamedTuple):
    """A pin's name, its two runs' IDs, their `Scores`, its built-in scorers and its `ReportInputs`."""

    name: str
    runs: list[str]
    scores: dict[Hash, Any]
    scorers: dict[str, AnyScorer]
    inputs: Any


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
        # What stands in for a project, where there is none.
        self.pinned: Pinned | None = None
        # The stored scores that results have been read from.
        self.scores_used: set[Hash] = set()
        # What has been read from paths, so that each is read once.
        self.logs: dict[Path, Any] = {}
        self.path_runs: dict[str, Hash] = {}
        # Each judge scorer's judge and rubric, so that each is loaded once.
        self.panels: dict[str, Any] = {}

    def scratch(self, *, over_store: bool = False) -> "Workspace":
        """The same project, with a store that is thrown away. `over_store` lets it read what the real one holds."""
        return Workspace(self.root, scratch_store(self.store if over_store else None), self.config, self._rows)

    def pinned_for(self, runs: Iterable[Hash]) -> Pinned | None:
        return self.pinned if self.pinned and self.pinned.scores.keys() >= set(runs) else None

    def with_cases(self, cases: Sequence[Mapping[str, Any]]) -> "Workspace":
        """The same store and systems, with only these cases and no scorer."""
        return Workspace(self.root, self.store, Config(systems=self.config.systems), cases)

    def environment(self) -> AbstractContextManager[Redactor]:
        return project_environment(self.root, self.config.key_variables())

    def dataset(self) -> Dataset:
        """The cases as they are now, checked and stored."""
        if self._dataset is None:
            if not self.has_cases:
                raise InputError(
                    f"there is no {FILE_NAME} here or above, so there are no cases", "start with `evalstore init`"
                )
            self._dataset = self._from_files() if self._rows is None else self._store({})
        return self._dataset

    def cases_exist(self) -> bool:
        """False in a project that has not got its one case file yet."""
        return (
            self._rows is not None
            or self.cases.path != CasesConfig().path
            or (self.root / CasesConfig().paths[0]).exists()
        )

    def remembered_dataset(self) -> Dataset | None:
        """What the case files, with these very bytes, gave when they were last read."""
        with suppress(InputError, FileNotFoundError):
            return self._remembered(self._key(self.local_files())) if self.has_cases and self._rows is None else None
        return None

    def _remembered(self, key: str) -> Dataset | None:
        with suppress(MissingObject):
            # A file that is added to a task's folder would go unseen.
            if not self.config.has_tasks and (name := self.store.datasets.get(key)):
                dataset = Dataset(self.store.objects, name, self.store.memo)
                return None if edited_since(self.root, dataset.record.attachments) else dataset
        return None

    def local_files(self) -> dict[str, Path]:
        paths = [path for path in self.cases.paths if not is_fixed_for_good(path)]
        return case_files(self.root, paths) if self._rows is None else {}

    def _key(self, files: dict[str, Path]) -> str:
        contents = [(name, self.store.memo.hash_of_file(split_part(path)[0])) for name, path in files.items()]
        scorers = [scorer.definition() for scorer in self.config.scorers.values()]
        return self.store.datasets.key(
            contents, self.cases.paths, msgspec.to_builtins(self.cases.fields), self.cases.attachments, scorers
        )

    def _from_files(self) -> Dataset:
        def stamps() -> list[tuple[int, int, int]]:
            found = (split_part(path)[0].stat() for path in files.values())
            return [(each.st_ctime_ns, each.st_mtime_ns, each.st_size) for each in found]

        files = self.local_files()
        if not self.cases.paths:
            raise InputError(f"{FILE_NAME}: [cases] path names no file", 'write path = "cases.jsonl"')
        for name, path in files.items():
            require_file(split_part(path)[0], name)
        before, key = stamps(), self._key(files)
        if known := self._remembered(key):
            return known
        dataset = self._store(files | case_files(self.root, list(filter(is_fixed_for_good, self.cases.paths))))
        if stamps() != before:
            raise InputError(f"{some(list(files))} changed while it was being read", "repeat the command")
        if not self.config.has_tasks:
            self.store.datasets.set(key, dataset.hash)
        return dataset

    def _store(self, files: dict[str, Path]) -> Dataset:
        # Most commands find the cases stored already, and need no reader.
        from evalstore.cases.attaching import Attacher
        from evalstore.cases.loading import store_cases
        from evalstore.formats.opening import file_source, memory_source

        sources = [file_source(path, name, self.cases.fields.columns()) for name, path in files.items()]
        sources += [] if self._rows is None else [memory_source(self._rows, "cases")]
        checks = {name: scorer.unlabelled for name, scorer in self.config.scorers.items()}
        with self.store.objects.writing() as writer:
            attacher = Attacher(writer, self.root, self.cases.attachments, has_tasks=self.config.has_tasks)
            name = store_cases(writer, sources, self.cases.fields, checks, attacher)
        dataset = Dataset(self.store.objects, name, self.store.memo)
        self.store.mark_sound(name)
        self.store.mark_sound(dataset.table.hash, dataset.table.table)
        return dataset


def scratch_workspace() -> Workspace:
    """With no project."""
    return Workspace(Path.cwd(), scratch_store(), Config())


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
