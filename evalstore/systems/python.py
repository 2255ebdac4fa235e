"""Calls a Python function."""

import copy
import inspect
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from evalstore.systems.modules import ProjectModules
from evalstore.systems.system import Question, System
from evalstore_objects import InputError


def python_caller(
    function: Callable[..., Any], system: System, prompt: str | None, owner: str
) -> Callable[[Question], Any]:
    """The function gets the input, and those of `prompt`, `model`, `params` and `trial` that it names."""
    extras: dict[str, Callable[[int], Any]] = {"params": system.params_for, "trial": lambda trial: trial}
    if prompt is not None:
        extras["prompt"] = lambda trial: prompt
    if system.model is not None:
        extras["model"] = lambda trial: system.model
    wanted = _named_after_input(function, extras, owner)

    def call(question: Question) -> Any:
        # A function may change what it is given, and the next trial must not see that.
        given = question.input if type(question.input) is str else copy.deepcopy(question.input)
        return function(given, **{name: extras[name](question.trial) for name in wanted}) if wanted else function(given)

    return call


def _named_after_input(function: Callable[..., Any], offered: Collection[str], owner: str) -> list[str]:
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-in functions have none.
        return []
    wanted = [name for name in list(signature.parameters)[1:] if name in offered]
    try:
        signature.bind(None, **dict.fromkeys(wanted))
    except TypeError as error:
        raise InputError(
            f"{owner}: the function cannot be called with a case's input: {error}",
            "it takes the input, then by name any of params, trial and, where the system sets them, prompt and model",
        ) from None
    return wanted


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def source_of(function: Callable[..., Any], modules: ProjectModules) -> dict[str, bytes]:
    """For a function that is passed in: its file joins `modules`. With no file, as in a notebook, its text is given."""
    while isinstance(function, partial):
        function = function.func
    code = getattr(inspect.unwrap(function), "__code__", None) or getattr(type(function).__call__, "__code__", None)
    if code is None:
        return {}
    if Path(code.co_filename).is_file() and modules.owns(code.co_filename):
        modules.source(Path(code.co_filename))
        return {}
    try:
        return {"<function>": inspect.getsource(code).encode()}
    except OSError:
        constants = [value for value in code.co_consts if not inspect.iscode(value)]
        return {"<function>": repr((code.co_code, code.co_names, constants)).encode()}
