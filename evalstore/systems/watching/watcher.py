"""Gathers what one system reads, while it is loaded and while it is asked."""

import filecmp
import glob
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evalstore.plugins import OUR_PACKAGES, places_of
from evalstore.secrets.environment import is_dotenv
from evalstore.systems.calls import Halt
from evalstore.systems.modules import ProjectModules, modules_imported_by
from evalstore.systems.scripts import scripts_behind, variables_named_in
from evalstore.systems.snapshot import NEVER_MATCHED, project_path
from evalstore.systems.watching.captured import Captured
from evalstore.systems.watching.hooks import listening
from evalstore.systems.watching.listener import EventListener
from evalstore.systems.watching.reads import EVERY, Reads, merged
from evalstore.systems.watching.surroundings import Surroundings
from evalstore.systems.watching.variables import is_key_file, is_of_the_machine

_OPENED_BY_COMPILED_CODE = re.compile(
    rb"""["']([\w ./-]+\.(?:parquet|arrow|feather|duckdb|faiss|index|onnx|safetensors|gguf|h5|model|pdf))["']"""
)


class Watcher:
    """Each thing is recorded as it was when first read. Only a system that `is_in_process` can be listened to."""

    def __init__(
        self, modules: ProjectModules, surroundings: Surroundings, store: Path, *, is_in_process: bool
    ) -> None:
        self._is_in_process = is_in_process
        self.surroundings, self.modules = surroundings, modules
        self.captured: Captured | None = None
        self._store = os.path.join(os.path.abspath(store), "")
        self._lock = threading.Lock()
        self._parts: list[Reads] = []
        self._on_new: Callable[[Reads], None] | None = None
        self._heard: set[Any] = set()
        self._packages: set[str] = set()
        # Files that were opened for reading and writing at once, such as databases, with their first state.
        self._writable: dict[str, str] = {}

    def reads(self) -> Reads:
        with self._lock:
            self._parts = [merged(self._parts)]
            return self._parts[0]

    def add(self, reads: Reads) -> None:
        with self._lock:
            self._parts.append(reads)
            if self._on_new:
                self._on_new(reads)

    @contextmanager
    def watching(self, on_new: Callable[[Reads], None] | None = None) -> Iterator[None]:
        """`on_new` hears of each new read before the system gets what it asked for."""
        self._on_new = on_new
        try:
            with listening(EventListener(self) if self._is_in_process else None):
                yield
        finally:
            try:
                self.catch_up()
            finally:
                with self._lock:
                    self._on_new = None

    def catch_up(self) -> None:
        """Notes what no event tells: which modules were loaded already, and what the system has changed itself."""
        for path, source in list(self.modules.sources.items()):
            if self._is_in_process and path.suffix == ".py" and path not in self._heard:
                self._heard.add(path)
                self.add_imports(modules_imported_by(source))
                self._add_compiled_reads(path, source)
        for name, state in list(self._writable.items()):
            # SQLite may still hold what was written in a log beside the file.
            log = self.surroundings.root / f"{name}-wal"
            if self.surroundings.file(name) != state or (os.path.isfile(log) and os.path.getsize(log)):
                del self._writable[name]
                self.add(Reads(written=[name]))
        self._narrow_listings()
        if self.captured:
            self.captured.allow_own_changes()

    def _narrow_listings(self) -> None:
        """A folder that it writes in cannot count whole. Each other kind of file there does, as "docs/*.md"."""
        reads = self.reads()
        # SQLite's "cache.db-wal" comes and goes with "cache.db".
        own = tuple(reads.written)
        for pattern in reads.listings:
            if pattern.endswith("*") and ("narrowed", pattern) not in self._heard and reads.writes_in(pattern):
                self._heard.add(("narrowed", pattern))
                others = (name for name in self.surroundings.matches(pattern) if not name.startswith(own))
                narrower = {pattern + glob.escape(suffix) for name in others if (suffix := Path(name).suffix)}
                self.add(Reads(listings={each: self.surroundings.listing(each) for each in sorted(narrower)}))

    def _add_compiled_reads(self, module: Path, source: bytes) -> None:
        """Compiled code opens these kinds of file without an event, so they count where the code names them."""
        for name in _OPENED_BY_COMPILED_CODE.findall(source):
            for folder in (self.surroundings.root, module.parent):
                if os.path.isfile(path := folder / os.fsdecode(name)):
                    self.add_file(str(path), may_write=path.suffix == ".duckdb")

    def add_imports(self, modules: Iterable[str], *, is_direct: bool = True) -> None:
        """The packages behind these top-level modules, and all that those require."""
        packages = self.surroundings.packages
        for module in sorted({*modules} - sys.stdlib_module_names - {"", *OUR_PACKAGES}):
            if (key := ("import", module, is_direct)) in self._heard:
                continue
            self._heard.add(key)
            if not is_direct:
                states = {name: packages.version(name) for name in packages.providing(module)}
            elif any(self.modules.owns(str(place)) for place in places_of(module)):
                continue
            else:
                states = packages.behind(module)
            required = packages.required_by(states.keys() - self._packages, self._packages)
            self._packages.update(states, required)
            self.add(
                Reads(packages=states, dependencies=required) if is_direct else Reads(dependencies=states | required)
            )

    def add_program(self, words: list[str]) -> None:
        """What can be told from outside: its scripts, the variables that they name, and all of `.env`."""
        program = os.path.basename(words[0].strip().partition(" ")[0])
        if ("program", program) not in self._heard:
            self.add(Reads(programs=[program]))
            self.add_settings()
            self._heard.add(("program", program))
        scripts = scripts_behind(self.surroundings.root, words)
        for path in scripts:
            self.add_file(str(path))
        self.add_variables(variables_named_in(scripts.values()))

    def add_settings(self) -> None:
        self.add_variables(self.surroundings.settings)
        self.add(Reads(asked=[EVERY]))

    def add_variables(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._heard:
                if name in self.surroundings.settings or not is_of_the_machine(name):
                    self.add(Reads(variables={name: self.surroundings.variable(name)}))
                self._heard.add(name)

    def add_file(self, path: str, *, may_write: bool = False) -> None:
        name = self.name_of(path)
        if name and self._is_in_process:
            self._refuse_working_copy(path, name)
        if name is None or ("file", name) in self._heard or ("written", name) in self._heard:
            return
        if not os.path.isdir(path) and not is_key_file(self.surroundings.root / name) and name != ":memory:":
            state = self.surroundings.file(name)
            if may_write:
                self._writable[name] = state
            self.add(Reads(files={name: state}, writable=[name] if may_write else []))
        self._heard.add(("file", name))

    def _refuse_working_copy(self, path: str, name: str) -> None:
        """A commit's system that opens a file by its absolute path would get today's, and be taken for the commit's."""
        copy = self.modules.moved.copy_of(path) if self.modules.moved else None
        if copy and os.path.isfile(path) and not is_dotenv(path) and not (copy.is_file() and filecmp.cmp(path, copy)):
            raise Halt(
                f"the commit's system opened {name} in the working copy, where it differs from the commit's",
                "have the system find that file by a relative path, or compare with a run that was made at the commit",
            )

    def add_written(self, path: str) -> None:
        if (name := self.name_of(path)) and ("written", name) not in self._heard:
            self.add(Reads(written=[name]))
            self._heard.add(("written", name))

    def name_of(self, path: str) -> str | None:
        """Its path in the project, if it is the project's."""
        own = self.modules.own_path(path)
        if own is None or own.startswith(self._store):
            return None
        name = project_path(self.surroundings.root, Path(own))
        return name if NEVER_MATCHED.isdisjoint(name.split("/")) else None
