"""Turns what the hooks report into what a system has read, and passes over what is Python's own business."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import source_from_cache
from types import FrameType
from typing import Any, Protocol

from evalstore.secrets.environment import is_dotenv
from evalstore.systems.modules import ProjectModules
from evalstore.systems.watching.hooks import Reader, reader_of
from evalstore.systems.watching.reads import Reads
from evalstore.systems.watching.surroundings import Surroundings
from evalstore.systems.watching.variables import chooses_a_model, is_of_the_machine

# These start a program only to learn about the machine.
_ASK_ABOUT_THE_MACHINE = frozenset(("platform", "ctypes.util", "uuid"))
# Their settings change no answer, and whether a run is traced must not change what it has read.
_TELEMETRY = frozenset(("langsmith", "openinference", "opentelemetry"))


class ReadSink(Protocol):
    """What is used of a `Watcher`."""

    surroundings: Surroundings
    modules: ProjectModules

    def add(self, reads: Reads) -> None: ...
    def add_file(self, path: str, *, may_write: bool = False) -> None: ...
    def add_written(self, path: str) -> None: ...
    def add_variables(self, names: Iterable[str]) -> None: ...
    def add_settings(self) -> None: ...
    def add_imports(self, modules: Iterable[str], *, is_direct: bool = True) -> None: ...
    def add_program(self, words: list[str]) -> None: ...
    def name_of(self, path: str) -> str | None: ...


class EventListener:
    """A read that was heard before costs one lookup in a set."""

    def __init__(self, sink: ReadSink) -> None:
        self._sink = sink
        self._heard: set[Any] = set()

    def hear(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if event == "variable":
            if arguments[0] not in self._heard:
                self._hear_variable(arguments[0], frame)
        elif event == "environment":
            self._hear_environment(frame)
        elif event in ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork"):
            reader = reader_of(frame)
            if reader and _ASK_ABOUT_THE_MACHINE.isdisjoint(reader.through):
                self._sink.add_program(_words_of(event, arguments))
        elif isinstance(arguments[0], str | bytes | os.PathLike):
            # Such a path is no file's, and the system's own call will say so.
            with suppress(ValueError, FileNotFoundError):
                self._hear_path(event, arguments, frame)
        elif arguments[0] is None:
            self._hear_path(event, (os.curdir,), frame)

    def _hear_variable(self, name: str, frame: FrameType) -> None:
        reader = reader_of(frame)
        if reader is None or reader.module.startswith("dotenv") or reader.module.partition(".")[0] in _TELEMETRY:
            return
        if reader.is_user or name in self._sink.surroundings.settings or chooses_a_model(name):
            self._sink.add_variables([name])
            self._heard.add(name)
        elif ("asked", name) not in self._heard:
            self._heard.add(("asked", name))
            if not is_of_the_machine(name):
                self._sink.add(Reads(asked=[name]))

    def _hear_environment(self, frame: FrameType) -> None:
        """All of it was copied, so which variables count is told by the words in the project's code."""
        reader = reader_of(frame)
        if reader is None or reader.module.startswith("dotenv") or "urllib.request" in reader.through:
            return
        if (key := ("environment", reader.module)) not in self._heard:
            self._sink.add_settings()
            if reader.is_user or reader.module.startswith("pydantic"):
                code = b" ".join(self._sink.modules.sources.values()).decode(errors="replace")
                words = set(re.findall(r"[a-z0-9]+", code.lower()))
                self._sink.add_variables([name for name in os.environ if words.issuperset(name.lower().split("_"))])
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
                self._sink.add_file(path)
        elif event == "sqlite3.connect":
            self._sink.add_file(path.removeprefix("file:").partition("?")[0], may_write="mode=ro" not in path)
            is_settled = True
        elif event in ("os.rename", "os.remove", "os.mkdir"):
            for each in arguments[: 2 if event == "os.rename" else 1]:
                # Making sure that a folder is there changes nothing.
                if not (os.path.isdir(each) and event == "os.mkdir") and not _is_importing(reader):
                    self._sink.add_written(os.fsdecode(each))
            is_settled = False
        else:
            is_settled = self._listed(event, path, arguments, reader, frame)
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
        if flags & (os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_EXCL):
            self._sink.add_written(path)
        elif is_dotenv(path) and self._sink.name_of(path) == ".env" and _only_fills_in(frame):
            return False
        else:
            self._sink.add_file(path, may_write=bool(flags & os.O_RDWR))
        return True

    def _imported(self, path: str, reader: Reader) -> None:
        if self._sink.name_of(path):
            self._sink.add_file(path)
        elif homes := [home for entry in sys.path if path.startswith(home := os.path.join(entry, ""))]:
            top = path.removeprefix(max(homes, key=len)).partition(os.sep)[0].removesuffix(".py")
            if top.isidentifier():
                self._sink.add_imports([top], is_direct=reader.is_user)

    def _listed(self, event: str, path: str, arguments: tuple[Any, ...], reader: Reader, frame: FrameType) -> bool:
        if any("importlib" in module and "resources" not in module for module in (*reader.through, reader.module)):
            return False
        if event == "glob.glob/2":
            folder, pattern = os.fsdecode(arguments[2] or os.curdir), path
        elif event.startswith("pathlib"):
            folder, pattern = path, f"**/{arguments[1]}" if event.endswith("rglob") else str(arguments[1])
        elif "glob" in reader.through or (event == "os.scandir" and _is_pathlibs_glob(reader, frame)):
            return False
        else:
            folder, pattern = path, "*"
        if name := self._sink.name_of(os.path.join(folder, pattern)):
            # Brackets in a folder's name are no pattern.
            pattern = f"{glob.escape(name[:-1])}*" if pattern == "*" else name
            self._sink.add(Reads(listings={pattern: self._sink.surroundings.listing(pattern)}))
        return True


def _is_importing(reader: Reader) -> bool:
    return bool(reader.through) and reader.through[0].startswith(("importlib._bootstrap", "_frozen_importlib"))


def _is_pathlibs_glob(reader: Reader, innermost: FrameType) -> bool:
    """Its pattern has been recorded. From Python 3.13 on, pathlib globs through `glob`, and scans only to list."""
    if sys.version_info >= (3, 13) or "pathlib" not in reader.through:
        return False
    # `Path.walk` scans too.
    return any(each.f_code.co_name in ("glob", "rglob") for each in _stack(innermost))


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
