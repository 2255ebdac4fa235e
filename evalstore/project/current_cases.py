"""The project's cases as they are now: read, checked and stored once for each command."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import msgspec

from evalstore.cases.dataset import Dataset
from evalstore.cases.files import case_files, is_fixed_for_good
from evalstore.cases.slices import automatic_slices
from evalstore.formats.promptfoo_config import included_files
from evalstore.formats.source import Source, require_file, split_part
from evalstore.process.forks import FEWEST_TRIALS_TO_FORK, meanwhile
from evalstore.project.benchmarks import has_only_benchmarks
from evalstore.project.config import FILE_NAME, CasesConfig, Config
from evalstore.runs.record import Run
from evalstore.secrets.environment import project_environment
from evalstore.store.store import Store
from evalstore.systems.snapshot import edited_since
from evalstore.text import some
from evalstore_objects import InputError
from evalstore_objects.errors import MissingObject

# Roughly, to tell from their size whether files hold many.
_BYTES_OF_A_CASE = 300


def encoding_notes(sources: Iterable[Source]) -> list[str]:
    return [f"{note}; if that is wrong, set encoding under [cases]" for source in sources for note in source.notes()]


def _traces_source(path: Path, name: str) -> Source:
    # These are slow to import.
    from evalstore.importers.otlp import traces_in
    from evalstore.importers.production import cases_source

    return cases_source(traces_in(path, name), name, "trace")


class CurrentCases:
    """From the case files, or from `rows` that the caller gave in their place."""

    def __init__(self, root: Path, store: Store, config: Config, rows: Sequence[Mapping[str, Any]] | None) -> None:
        self._root, self._store, self._has_tasks = root, store, config.has_tasks
        self._scorers, self._key_variables = config.built_in_scorers, config.key_variables
        self.rows = rows
        self.config = config.cases or CasesConfig()
        self.are_defined = rows is not None or (config.cases is not None and not has_only_benchmarks(config))
        self._dataset: Dataset | None = None
        # What was guessed in reading the files, if this command had to read them.
        self.notes: list[str] = []
        # The ids of `rows` in their order, once they have been read.
        self.given_order: list[str] = []

    def dataset(self) -> Dataset:
        if self._dataset is None:
            if not self.are_defined:
                raise InputError(
                    f"there is no {FILE_NAME} here or above, so there are no cases", "start with `evalstore init`"
                )
            self._dataset = self._from_files() if self.rows is None else self._read({})
        return self._dataset

    @contextmanager
    def being_read(self) -> Iterator[None]:
        """Large files are read on another core, while the caller loads code. Other cases are read before that."""
        files = [split_part(path)[0] for path in self.local_files().values()] if self.are_defined else []
        rows = sum(file.stat().st_size for file in files if file.is_file()) // _BYTES_OF_A_CASE
        # Tasks are not cached, so nothing would keep a collector from them once the fork has ended.
        if rows < FEWEST_TRIALS_TO_FORK or self._dataset is not None or self._has_tasks:
            self.dataset()
            yield
            return
        with meanwhile(lambda: (self.dataset().hash, self.notes), rows) as read:
            yield
            name, self.notes = read()
        self._dataset = Dataset(self._store.objects, name, self._store.memo)

    def exist(self) -> bool:
        """False too in a project that has not got its one case file yet."""
        is_usual_file = self.rows is None and self.config.path == CasesConfig().path
        return self.are_defined and (not is_usual_file or (self._root / self.config.paths[0]).exists())

    def dataset_if_any(self) -> Dataset | None:
        return self.dataset() if self.exist() else None

    def apply_to(self, runs: Sequence[Run]) -> bool:
        """Runs are scored on the current cases, unless they all brought their own or there is no project."""
        return self.are_defined and not all(run.has_own_cases for run in runs)

    def for_run(self, run: Run) -> Dataset:
        return self.dataset() if self.apply_to([run]) else run.dataset

    def default_slices(self, dataset: Dataset) -> list[str]:
        return automatic_slices(dataset) if self.config.slices is None else self.config.slices

    def remembered(self) -> Dataset | None:
        """What the case files, with these very bytes, gave when they were last read."""
        if self.are_defined and self.rows is None:
            with suppress(InputError, FileNotFoundError):
                return self._remembered(self._key(self.local_files()))
        return None

    def local_files(self) -> dict[str, Path]:
        paths = [path for path in self.config.paths if not is_fixed_for_good(path)]
        return case_files(self._root, paths) if self.rows is None else {}

    def _remembered(self, key: str) -> Dataset | None:
        with suppress(MissingObject):
            # A file that is added to a task's folder would go unseen.
            if not self._has_tasks and (name := self._store.datasets.get(key)):
                dataset = Dataset(self._store.objects, name, self._store.memo)
                return None if edited_since(self._root, dataset.record.attachments) else dataset
        return None

    def _key(self, files: dict[str, Path]) -> str:
        contents = [(name, self._store.memo.hash_of_file(split_part(path)[0])) for name, path in files.items()]
        included = [file for path in files.values() for file in included_files(path)]
        contents += [(file.name, self._store.memo.hash_of_file(file)) for file in included]
        scorers = [scorer.definition() for scorer in self._scorers.values()]
        fields = msgspec.to_builtins(self.config.fields)
        reading = [self.config.attachments, self.config.encoding, self.config.keep_duplicates]
        return self._store.datasets.key(contents, self.config.paths, fields, reading, scorers)

    def _from_files(self) -> Dataset:
        def stamps() -> list[tuple[int, int, int]]:
            found = (split_part(path)[0].stat() for path in files.values())
            return [(each.st_ctime_ns, each.st_mtime_ns, each.st_size) for each in found]

        files = self.local_files()
        if not self.config.paths:
            raise InputError(f"{FILE_NAME}: [cases] path names no file", 'write path = "cases.jsonl"')
        for name, path in files.items():
            require_file(split_part(path)[0], name)
        before, key = stamps(), self._key(files)
        if known := self._remembered(key):
            return known
        dataset = self._read(files | case_files(self._root, list(filter(is_fixed_for_good, self.config.paths))))
        if stamps() != before:
            raise InputError(f"{some(list(files))} changed while it was being read", "repeat the command")
        if not self._has_tasks:
            self._store.datasets.set(key, dataset.hash)
        return dataset

    def _read(self, files: dict[str, Path]) -> Dataset:
        # Most commands find the cases stored already, and need no reader.
        from evalstore.cases.attaching import Attacher
        from evalstore.cases.loading import LabelCheck, store_cases
        from evalstore.formats.opening import file_source, memory_source
        from evalstore.formats.otlp import is_otlp

        store, config = self._store, self.config
        sources = [
            _traces_source(path, name)
            if is_otlp(path)
            else file_source(path, name, config.fields.columns(), config.encoding)
            for name, path in files.items()
        ]
        if self.rows is not None:
            sources.append(memory_source(self.rows, "cases"))
        checks = {
            name: LabelCheck(getattr(scorer, "against", "expected"), scorer.unlabelled)
            for name, scorer in self._scorers.items()
        }
        environment = project_environment(self._root, self._key_variables) if self._has_tasks else nullcontext()
        with environment as redactor, store.objects.writing() as writer:
            attacher = Attacher(writer, self._root, config.attachments, task_redactor=redactor)
            order: list[str] = []
            name = store_cases(
                writer,
                sources,
                config.fields,
                checks,
                attacher,
                keep_duplicates=config.keep_duplicates,
                on_ids=None if self.rows is None else order.extend,
            )
        self.given_order = order
        self.notes = [*encoding_notes(sources), *attacher.notes()]
        dataset = Dataset(store.objects, name, store.memo)
        store.mark_sound(name)
        store.mark_sound(dataset.table.hash, dataset.table.table)
        return dataset
