"""Calls a Python scorer."""

import inspect
import numbers
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from evalstore.scorers.base import Check
from evalstore.scorers.python import Python
from evalstore.systems.modules import ProjectModules, describe_error
from evalstore.text import as_text, excerpt
from evalstore.values import Row, to_json
from evalstore_objects import InputError

_OFFERED = ("output", "expected", "input", "case")


def function_checker(
    name: str, scorer: Python, modules: ProjectModules
) -> Callable[[Sequence[tuple[Any, Row]]], list[Check]]:
    function = modules.function(scorer.python, f"the scorer {name}")
    positional, named = _arguments(function, name)

    def check(answer: Any, case: Row) -> Check:
        given = {"output": answer, "expected": case.get("expected"), "input": case["input"], "case": case}
        try:
            result = function(*[given[key] for key in positional], **{key: given[key] for key in named})
            if inspect.isawaitable(result):
                from evalstore.runner.tasks import wait_for  # Brings asyncio, which is slow to import.

                result = wait_for(result)
            return as_check(result, *scorer.bounds)
        except (Exception, SystemExit) as error:
            return Check(None, f"the scorer raised {describe_error(error)}")

    return lambda items: [check(*item) for item in items]


def _arguments(function: Callable[..., Any], name: str) -> tuple[list[str], list[str]]:
    """Parameters are known by name. One with another name takes the output, or else the expected value."""
    parameters = inspect.signature(function).parameters
    unclaimed = [key for key in _OFFERED[:2] if key not in parameters]
    positional, named = [], []
    for key, parameter in parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.default is not parameter.empty or parameter.kind is parameter.KEYWORD_ONLY:
            named += [key] * (key in _OFFERED)
        elif key in _OFFERED or unclaimed:
            positional.append(key if key in _OFFERED else unclaimed.pop(0))
        else:
            raise InputError(f"the scorer {name} needs an argument {key!r}", f"a scorer can take {', '.join(_OFFERED)}")
    return positional, named


def as_check(result: Any, low: float, high: float) -> Check:
    value, evidence = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
    if hasattr(value, "item"):  # numpy
        value = value.item()
    if not isinstance(value, numbers.Real | Decimal):
        return Check(None, f"the scorer gave {excerpt(repr(value))}, which is not a bool or a number")
    number = float(value)
    if not low <= number <= high:
        return Check(None, f"the scorer gave {value}, which is not within its range of {low:g} to {high:g}")
    return Check(int(number) if number.is_integer() else number, as_text(to_json(evidence or "")))
