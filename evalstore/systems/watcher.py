"""Gathers what one system reads, while it is loaded and while it is asked."""

import glob
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from evalstore.plugins import OUR_PACKAGES, places_of
from evalstore.systems.captured import Captured
from evalstore.systems.hooks import Reader, listening, reader_of
from evalstore.systems.modules import ProjectModules, modules_imported_by
from evalstore.systems.packages import Environment
from evalstore.systems.reads import EVERY, Reads, merged
from evalstore.systems.scripts import scripts_behind, variables_named_in
from evalstore.systems.snapshot import NEVER_MATCHED, project_path
from evalstore.systems.surroundings import Surroundings, is_dotenv
from evalstore.systems.variables import chooses_a_model, is_of_the_machine

# A new key is no change, in a file either.
_KEY_FILE = re.compile(r"\.netrc|\.?(?:.*[-_])?(?:credentials?|api[-_]?keys?)(?:\.\w+)?|.*\.(?:pem|key|p12)", re.IGNORECASE)
# These start a program only to learn about the machine.
_ASK_ABOUT_THE_MACHINE = frozenset(("platform", "ctypes.util", "uuid"))


class Watcher:
    """A read that was seen before costs one lookup in a set."""

    def __init__(self, modules: ProjectModules, surroundings: Surroundings, store: Path, *, is_in_process: bool) -> None:
        self._is_in_process = is_in_process
        self.surroundings, self._modules = surroundings, modules
        self.captured: Captured | None = None
        # Where a cluster's workers make the calls: the environments that they have reported.
        self.workers: list[Environment] = []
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
            with listening(self if self._is_in_process else None):
                yield
        finally:
            try:
                self.catch_up()
            finally:
                with self._lock:
                    self._on_new = None

    def catch_up(self) -> None:
        """Notes what no event tells: which modules were loaded already, and what the system has changed itself."""
        for path, source in list(self._modules.sources.items()):
            if self._is_in_process and path.suffix == ".py" and path not in self._heard:
                self._heard.add(path)
                self.add_imports(modules_imported_by(source))
        for name, state in list(self._writable.items()):
            # SQLite may still hold what was written in a log beside the file.
            log = self.surroundings.root / f"{name}-wal"
            if self.surroundings.file(name) != state or (os.path.isfile(log) and os.path.getsize(log)):
                del self._writable[name]
                self.add(Reads(written=[name]))
        if self.captured:
            self.captured.allow_own_changes()

    def add_imports(self, modules: Iterable[str], *, is_direct: bool = True) -> None:
        """The packages behind these top-level modules, and all that those require."""
        packages = self.surroundings.packages
        for module in sorted({*modules} - sys.stdlib_module_names - {"", *OUR_PACKAGES}):
            if (key := ("import", module, is_direct)) in self._heard:
                continue
            self._heard.add(key)
            if not is_direct:
                states = {name: packages.version(name) for name in packages.providing(module)}
            elif any(self._modules.owns(str(place)) for place in places_of(module)):
                continue
            else:
                states = packages.behind(module)
            required = packages.required_by(states.keys() - self._packages, self._packages)
            self._packages.update(states, required)
            self.add(Reads(packages=states, dependencies=required) if is_direct else Reads(dependencies=states | required))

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

    def hear(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if event == "variable":
            if arguments[0] not in self._heard:
                self._hear_variable(arguments[0], frame)
        elif event == "environment":
            self._hear_environment(frame)
        elif event in ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork"):
            reader = reader_of(frame)
            if reader and _ASK_ABOUT_THE_MACHINE.isdisjoint(reader.through):
                self.add_program(_words_of(event, arguments))
        elif isinstance(arguments[0], str | bytes | os.PathLike):
            # Such a path is no file's, and the system's own call will say so.
            with suppress(ValueError, FileNotFoundError):
                self._hear_path(event, arguments, frame)
        elif arguments[0] is None:
            self._hear_path(event, (os.curdir,), frame)

    def _hear_variable(self, name: str, frame: FrameType) -> None:
        reader = reader_of(frame)
        if reader is None or reader.module.startswith("dotenv"):
            return
        if reader.is_user or name in self.surroundings.settings or chooses_a_model(name):
            self.add_variables([name])
        elif ("asked", name) not in self._heard:
            self._heard.add(("asked", name))
            if not is_of_the_machine(name):
                self.add(Reads(asked=[name]))

    def _hear_environment(self, frame: FrameType) -> None:
        """All of it was copied, so which variables count is told by the words in the project's code."""
        reader = reader_of(frame)
        if reader is None or reader.module.startswith("dotenv") or "urllib.request" in reader.through:
            return
        if (key := ("environment", reader.module)) not in self._heard:
            self.add_settings()
            if reader.is_user or reader.module.startswith("pydantic"):
                code = b" ".join(self._modules.sources.values()).decode(errors="replace")
                words = set(re.findall(r"[a-z0-9]+", code.lower()))
                self.add_variables([name for name in os.environ if words.issuperset(name.lower().split("_"))])
            self._heard.add(key)

    def _hear_path(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        path = os.fsdecode(arguments[0])
        if (key := (event, os.getcwd(), path, *arguments[1:])) in self._heard or (reader := reader_of(frame)) is None:
            return
        # It removes a tree by names that start at an open folder, and not at the working directory.
        if "shutil" in reader.through and any(each.f_code.co_name.startswith("_rmtree") for each in _stack(frame)):
            return
        if event == "open":
            is_settled = self._opened(os.path.abspath(path), arguments[2], reader, frame)
        elif event == "missing":
            if is_settled := reader.is_user and not reader.through:
                self.add_file(path)
        elif event == "sqlite3.connect":
            self.add_file(path.removeprefix("file:").partition("?")[0], may_write=True)
            is_settled = True
        elif event in ("os.rename", "os.remove", "os.mkdir"):
            for each in arguments[: 2 if event == "os.rename" else 1]:
                # Making sure that a folder is there changes nothing.
                if not (os.path.isdir(each) and event == "os.mkdir") and not _is_importing(reader):
                    self._wrote(os.fsdecode(each))
            is_settled = False
        else:
            is_settled = self._listed(event, path, arguments, reader)
        if is_settled:
            self._heard.add(key)

    def _opened(self, path: str, flags: int, reader: Reader, frame: FrameType) -> bool:
        """False where the same file may still count if other code opens it."""
        if "linecache" in reader.through:
            return False
        if _is_importing(reader) and "pkgutil" not in reader.through:
            if path.endswith((".py", ".pyc")):
                self._imported(source_from_cache(path) if "__pycache__" in path else path, reader)
            return False
        if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self._wrote(path)
        elif is_dotenv(path) and self._name_of(path) == ".env" and _only_fills_in(frame):
            return False
        else:
            self.add_file(path, may_write=bool(flags & os.O_RDWR))
        return True

    def _imported(self, path: str, reader: Reader) -> None:
        if self._name_of(path):
            self.add_file(path)
        elif homes := [home for entry in sys.path if path.startswith(home := os.path.join(entry, ""))]:
            top = path.removeprefix(max(homes, key=len)).partition(os.sep)[0].removesuffix(".py")
            if top.isidentifier():
                self.add_imports([top], is_direct=reader.is_user)

    def _listed(self, event: str, path: str, arguments: tuple[Any, ...], reader: Reader) -> bool:
        if any("importlib" in module and "resources" not in module for module in (*reader.through, reader.module)):
            return False
        if event == "glob.glob/2":
            folder, pattern = os.fsdecode(arguments[2] or os.curdir), path
        elif event.startswith("pathlib"):
            folder, pattern = path, f"**/{arguments[1]}" if event.endswith("rglob") else str(arguments[1])
        elif "glob" in reader.through or (event == "os.scandir" and _is_pathlibs_glob(reader)):
            return False
        else:
            folder, pattern = path, "*"
        if name := self._name_of(os.path.join(folder, pattern)):
            # Brackets in a folder's name are no pattern.
            pattern = f"{glob.escape(name[:-1])}*" if pattern == "*" else name
            self.add(Reads(listings={pattern: self.surroundings.listing(pattern)}))
        return True

    def add_file(self, path: str, *, may_write: bool = False) -> None:
        name = self._name_of(path)
        if name is None or ("file", name) in self._heard or ("written", name) in self._heard:
            return
        if not os.path.isdir(path) and not _KEY_FILE.fullmatch(os.path.basename(name)) and name != ":memory:":
            state = self.surroundings.file(name)
            if may_write:
                self._writable[name] = state
            self.add(Reads(files={name: state}))
        self._heard.add(("file", name))

    def _wrote(self, path: str) -> None:
        if (name := self._name_of(path)) and ("written", name) not in self._heard:
            self.add(Reads(written=[name]))
            self._heard.add(("written", name))

    def _name_of(self, path: str) -> str | None:
        """Its path in the project, if it is the project's."""
        own = self._modules.own_path(path)
        if own is None or own.startswith(self._store):
            return None
        name = project_path(self.surroundings.root, Path(own))
        return name if NEVER_MATCHED.isdisjoint(name.split("/")) else None


def _is_importing(reader: Reader) -> bool:
    return bool(reader.through) and reader.through[0].startswith(("importlib._bootstrap", "_frozen_importlib"))


def _is_pathlibs_glob(reader: Reader) -> bool:
    """Its pattern has been recorded. From Python 3.13 on, pathlib globs through `glob`, and scans only to list."""
    return sys.version_info < (3, 13) and "pathlib" in reader.through


def _stack(innermost: FrameType) -> Iterator[FrameType]:
    frame: FrameType | None = innermost
    while frame:
        yield frame
        frame = frame.f_back


def _only_fills_in(innermost: FrameType) -> bool:
    """Whether it is `load_dotenv()`, which does what was done already. What is then read is seen by its name."""
    return any(each.f_code.co_name == "load_dotenv" and not each.f_locals.get("override") for each in _stack(innermost))


def _words_of(event: str, arguments: tuple[Any, ...]) -> list[str]:
    if event == "os.fork":
        return ["fork"]
    words = arguments[0] if event == "os.system" else arguments[1]
    return [os.fsdecode(word) for word in (words if isinstance(words, list | tuple) else [words])] or ["program"]
