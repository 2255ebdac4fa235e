"""Tells listeners what the user's code reads: by Python's audit events, and by standing in for a few functions.

All of this belongs to the whole process, so listeners that overlap, as in a sweep, each hear everything.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from pathlib import Path
from types import FrameType
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from evalstore.plugins import OUR_PACKAGES, is_installed

Author: TypeAlias = Literal["python", "evalstore", "library", "user"]

# From these, evalstore calls a system, which may be a library's function or Runnable.
_CALL_SITES = (
    "evalstore.systems.python",
    "evalstore.systems.langchain",
    "evalstore.systems.modules",
    "evalstore.systems.faults.retrying",
    "evalstore.systems.tools.threads",
    "evalstore.runner.loops",
    "evalstore.runner.threads",
    "evalstore.runner.tasks",
)
# These only pass an import or a call on, so what is read beneath them is read as if they were not there.
_PASSING_ON = (
    "evalstore.systems.traces.importing",
    "evalstore.systems.traces.openai_requests",
    "evalstore.systems.traces.trials",
)
_EVENTS = frozenset(
    (
        *("open", "sqlite3.connect", "os.rename", "os.remove", "os.mkdir"),
        *("os.listdir", "os.scandir", "glob.glob/2", "pathlib.Path.glob", "pathlib.Path.rglob"),
        *("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork"),
    )
)
_PROBES = ((os.path, "exists"), (os.path, "isfile"), (Path, "exists"), (Path, "is_file"))


class Reader(NamedTuple):
    """The nearest code outside the standard library, and the standard library's modules that it went through."""

    is_user: bool
    module: str
    through: list[str]


class Listener(Protocol):
    def hear(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        """An audit event; or "variable", "environment" or "missing". `reader_of(frame)` says whose it is."""


_lock = threading.Lock()
_listeners: tuple[Listener | None, ...] = ()
_undo = ExitStack()
_authors: dict[str, Author] = {}
# For each variable that a system has set: what it was before, and what the system made it.
_overwritten: dict[str, tuple[str | None, str | None]] = {}
# The very strings that iterating gave out. A lookup with one of them is part of a copy, and not a choice.
_iterated: dict[str, str] = {}


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Even without a listener, `ambient` learns of the variables that are set inside."""
    global _listeners
    with _lock:
        if not _listeners:
            _install()
        _listeners = (*_listeners, listener)
    try:
        yield
    finally:
        with _lock:
            if listener in _listeners:
                place = _listeners.index(listener)
                _listeners = _listeners[:place] + _listeners[place + 1 :]
            if not _listeners:
                _undo.close()


def ambient(name: str) -> str | None:
    """A variable's value as the user gave it, which a system's own `setdefault` or `load_dotenv` does not change."""
    value = os.environ.get(name)
    before, written = _overwritten.get(name, (value, value))
    return before if value == written else value


def reader_of(innermost: FrameType) -> Reader | None:
    """None where it is evalstore itself that reads."""
    frame: FrameType | None = innermost
    through: list[str] = []
    library, callee = None, ""
    while frame:
        module = str(frame.f_globals.get("__name__"))
        author = _authors.get(frame.f_code.co_filename) or _author_of(frame.f_code.co_filename, module)
        if author == "user":
            return Reader(library is None, library or module, through)
        if module in _PASSING_ON:
            frame = frame.f_back
            continue
        if author == "evalstore":
            is_own_import = "importlib" in callee and module != "evalstore.systems.modules"
            if not module.startswith(_CALL_SITES) or is_own_import:
                return None
            break
        if library is None and author == "library":
            library = module
        elif library is None:
            through.append(module)
        frame, callee = frame.f_back, module
    if library is None and frame:
        return None
    return Reader(False, library or "", through)


def _author_of(file: str, module: str) -> Author:
    top = module.partition(".")[0]
    author: Author = "user"
    if top in OUR_PACKAGES and top != "__main__":
        author = "evalstore"
    elif file.startswith("<frozen") or is_installed(file):
        author = "python" if top in sys.stdlib_module_names else "library"
    # Code that was made from a string, as a dataclass's is, has no file of its own.
    if file != "<string>":
        _authors[file] = author
    return author


def _tell(event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
    for listener in _listeners:
        if listener and frame:
            listener.hear(event, arguments, frame)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and _listeners:
        _tell(event, arguments, sys._getframe().f_back)


class _WatchedEnvironment(os._Environ):  # type: ignore[type-arg]
    def __getitem__(self, name: str) -> Any:
        if type(name) is str and _iterated.get(name) is not name:
            _tell("variable", (name,), sys._getframe().f_back)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        _tell("environment", (), sys._getframe().f_back)
        return iter([_iterated.setdefault(name, name) for name in super().__iter__()])

    def __setitem__(self, name: str, value: str) -> None:
        before = ambient(name)
        super().__setitem__(name, value)
        if reader_of(sys._getframe(1)):
            _overwritten[name] = before, value

    def __delitem__(self, name: str) -> None:
        before = ambient(name)
        super().__delitem__(name)
        if reader_of(sys._getframe(1)):
            _overwritten[name] = before, None


def _watched_probe(probe: Callable[..., bool]) -> Callable[..., bool]:
    """No audit event tells that code looked for a file, such as an optional prompt, and went on without it."""

    @wraps(probe)
    def watched(*arguments: Any, **options: Any) -> bool:
        is_there = probe(*arguments, **options)
        if not is_there and arguments:
            _tell("missing", arguments, sys._getframe().f_back)
        return is_there

    return watched


def _install() -> None:
    _add_audit_hook()
    # The object stays the same, so `from os import environ` is watched too.
    if type(os.environ) is os._Environ:
        os.environ.__class__ = _WatchedEnvironment
        _undo.callback(setattr, os.environ, "__class__", os._Environ)
    for owner, name in _PROBES:
        _undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, _watched_probe(getattr(owner, name)))


@cache
def _add_audit_hook() -> None:
    """Once, since Python never removes one."""
    sys.addaudithook(_audit)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_deafen)


def _deafen() -> None:
    """A forked child must not write to its parent's journal."""
    global _listeners
    _listeners = ()
