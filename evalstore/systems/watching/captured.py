"""What a function that is passed in holds: its closure, its arguments, its object and the globals that it names.

Its module was imported before anything was watched, so these stand for what the module read then.
"""

import inspect
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import msgspec
from blake3 import blake3

from evalstore.plugins import OUR_PACKAGES, is_installed
from evalstore.secrets.redaction import Redactor
from evalstore.systems.system import System
from evalstore.systems.watching.variables import header_values, is_key, is_prose, slow_hash, without_known_keys

_DEEPEST = 60
_DEEPEST_IN_LIBRARIES = 6
# A collection this long is data, which is hashed in one go.
_LONG = 1000
_PLAIN_HOLDERS = ("types:SimpleNamespace", "argparse:Namespace", "string:Template")
_PROCESS = os.urandom(8).hex()
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# A function may change what it holds, as when it counts its calls. Each such later state leads back to the first.
_first_states: dict[tuple[int, str], str] = {}


class Captured:
    """`values` has a hash for each name, and `modules` the libraries' top-level modules that the values come from."""

    def __init__(self, functions: list[Any], redactor: Redactor) -> None:
        self._functions, self._redactor = functions, redactor
        self.modules: set[str] = set()
        self._holders: dict[str, int] = {}
        self.values = {
            name: _first_states.get((self._holders[name], state), state) for name, state in self._states().items()
        }

    def allow_own_changes(self) -> None:
        """Call it after the function has been called, so that what it did to its own state is no change."""
        for name, state in self._states().items():
            if name in self.values and state != self.values[name]:
                _first_states[self._holders[name], state] = self.values[name]

    def _states(self) -> dict[str, str]:
        """Functions of the user's are followed, so that each value that they hold has an entry of its own."""
        states: dict[str, str] = {}
        self._waiting, self._followed = list(self._functions), set(map(id, self._functions))
        while self._waiting:
            function = self._waiting.pop(0)
            for label, holder, value in _held_by(function):
                name = label
                while name in states:
                    name += "'"
                self._holders[name] = id(value) if isinstance(value, list | dict | set) else id(holder)
                self._seen: dict[int, tuple[int, Any]] = {}
                states[name] = slow_hash(label, blake3(repr(self._shape(value, label, 0, 0)).encode()).hexdigest())
        return states

    def _shape(self, value: Any, name: str, depth: int, library_depth: int) -> Any:
        """Plain data that is equal for equal values, in any process."""
        if isinstance(value, str):
            if is_key(name, value) and not is_prose(value):
                return None
            return without_known_keys(value, self._redactor) or None
        if value is None or isinstance(value, int | float | bytes | Enum):
            return repr(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, self._shape(value.co_consts, "", depth, 0)
        if isinstance(value, ModuleType):
            self._note_library(value, value.__name__)
            return value.__name__
        if isinstance(value, FunctionType | MethodType | partial | type):
            return self._follow(value)
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        if depth > _DEEPEST:
            return None
        # The value is kept too, so that no other takes its id.
        self._seen[id(value)] = len(self._seen), value
        try:
            if isinstance(value, Mapping | list | tuple | set | frozenset) and not _is_users(type(value)):
                return self._shape_of_collection(value, depth + 1, library_depth)
            return self._shape_of_object(value, depth + 1, library_depth)
        except Exception:
            # It cannot be looked into, so it equals only itself, in this process.
            return _PROCESS, id(value)

    def _follow(self, value: Any) -> str:
        module = str(getattr(value, "__module__", None) or "")
        self._note_library(value, module)
        if id(value) not in self._followed and (_is_users(value) or not isinstance(value, type)):
            self._followed.add(id(value))
            self._waiting.append(value)
        return f"{module}:{getattr(value, '__qualname__', '')}"

    def _note_library(self, value: Any, module: str) -> None:
        if not _is_users(value):
            self.modules.add(module.partition(".")[0])

    def _shape_of_collection(self, value: Any, depth: int, library_depth: int) -> Any:
        if type(value).__module__ == "os":
            return None  # The environment, whose variables are recorded as they are read.
        if len(value) > _LONG:
            with suppress(TypeError, ValueError, OverflowError, RecursionError):
                return blake3(msgspec.json.encode(value, order="deterministic")).hexdigest()
        if isinstance(value, Mapping):
            return [
                (self._shape(key, "", depth, library_depth), self._shape(item, str(key), depth, library_depth))
                for key, item in list(value.items())
            ]
        shapes = [self._shape(item, "", depth, library_depth) for item in list(value)]
        return sorted(map(repr, shapes)) if isinstance(value, set | frozenset) else shapes

    def _shape_of_object(self, value: Any, depth: int, library_depth: int) -> Any:
        kind = self._follow(type(value))
        if isinstance(wrapped := inspect.getattr_static(value, "__wrapped__", None), FunctionType):
            return self._follow(wrapped)
        with suppress(TypeError, ValueError, BufferError):
            return kind, blake3(memoryview(value).tobytes()).hexdigest()
        if kind.startswith(("pandas", "polars")) and hasattr(value, "to_numpy"):
            # A table's content is in private fields.
            return kind, repr(list(getattr(value, "columns", ()))), repr(value.to_numpy().tolist())
        is_users, fields = _is_users(type(value)), _fields_of(value)
        is_standard = kind.partition(":")[0].partition(".")[0] in sys.stdlib_module_names
        if is_standard and kind not in _PLAIN_HOLDERS:
            return kind, getattr(value, "pattern", None), _ADDRESS.sub("", repr(value))
        if not is_users:
            # A library's private fields are its connections and caches.
            library_depth += 1
            is_deep = library_depth > _DEEPEST_IN_LIBRARIES
            fields = {name: item for name, item in fields.items() if not name.startswith("_") and not is_deep}
        if isinstance(value, dict | list | tuple | set):
            fields["items"] = self._shape_of_collection(value, depth, library_depth)
        return kind, [(name, self._shape(item, name, depth, library_depth)) for name, item in sorted(fields.items())]


def values_of(system: System, redactor: Redactor) -> dict[str, str] | None:
    """Its `Reads.values` as they are now. None unless it has a function that was passed in, or variables in headers."""
    if functions := passed_in(system):
        return Captured(functions, redactor).values | header_values(system)
    return header_values(system) or None


def passed_in(system: System) -> list[Any]:
    """The functions of a system and its simulator that are given as objects, and are called in this process."""
    given = (each for side in system.sides if not side.agent for each in (side.python, *(side.tools or ())))
    return [each for each in given if not isinstance(each, str | None)]


def _held_by(function: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each value with its name, and with the object that holds it."""
    if isinstance(function, partial):
        yield "partial", function, (function.func, function.args)
        yield from ((name, function, value) for name, value in sorted(function.keywords.items()))
    elif isinstance(function, MethodType):
        yield "method", function.__self__, function.__func__
        yield "self", function.__self__, function.__self__
    elif isinstance(function, type):
        for name, value in list(vars(function).items()):
            if not name.startswith(("__", "_abc")) or isinstance(value, FunctionType):
                inner = value.fget if isinstance(value, property) else value
                yield f"{function.__name__}.{name}", function, getattr(inner, "__func__", inner)
        yield function.__name__, function, function.__bases__
    elif isinstance(function, FunctionType):
        yield from _held_by_function(function)
    else:
        yield "self", function, function


def _held_by_function(function: FunctionType) -> Iterator[tuple[str, Any, Any]]:
    code, is_users = function.__code__, _is_users(function)
    # A library's function may be a decorator's, with the user's in its closure.
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell is empty.
            yield name, cell, cell.cell_contents
    if not is_users:
        return
    yield f"{function.__name__}()", function, (code, function.__defaults__, function.__kwdefaults__)
    names = sorted(_names_in(code))
    for name in filter(function.__globals__.__contains__, names):
        value = function.__globals__[name]
        if not name.startswith("__"):
            yield name, function.__globals__, value
        if isinstance(value, ModuleType) and _is_users(value):
            yield from ((f"{name}.{each}", value, vars(value)[each]) for each in names if each in vars(value))


def _names_in(code: CodeType) -> set[str]:
    return {*code.co_names}.union(*(_names_in(each) for each in code.co_consts if isinstance(each, CodeType)))


def _fields_of(value: Any) -> dict[str, Any]:
    fields = dict(getattr(value, "__dict__", {}))
    for owner in type(value).__mro__:
        for name, slot in vars(owner).items():
            if inspect.ismemberdescriptor(slot) and not name.startswith("__"):
                with suppress(AttributeError):
                    fields[name] = slot.__get__(value)
    return fields


def _is_users(thing: Any) -> bool:
    """For a function, a class or a module."""
    if isinstance(thing, FunctionType):
        name, file = str(thing.__globals__.get("__name__")), thing.__code__.co_filename
    else:
        name = thing.__name__ if isinstance(thing, ModuleType) else str(getattr(thing, "__module__", "builtins"))
        file = getattr(sys.modules.get(name), "__file__", None) or ""
    top = name.partition(".")[0]
    return top == "__main__" or not (top in OUR_PACKAGES or top in sys.stdlib_module_names or is_installed(file))
