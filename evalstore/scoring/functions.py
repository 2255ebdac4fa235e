"""Runs the user's own scorers."""

import contextlib
import inspect
import numbers
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from evalstore.rows.source import Row
from evalstore.scorers import AnyScorer, Python
from evalstore.scorers.base import NO_MATCH, Check
from evalstore.secrets import project_environment
from evalstore.systems.modules import ProjectModules, describe_error
from evalstore.text import as_text, excerpt
from evalstore.values import to_json
from evalstore_objects import InputError

Checker = Callable[[Any, Row], Check]
_OFFERED = ("output", "expected", "input", "case")


@contextlib.contextmanager
def checkers(root: Path, scorers: Mapping[str, AnyScorer]) -> Iterator[dict[str, Checker]]:
    """For each scorer, a function of an output and its case."""
    modules = ProjectModules(root)
    imports = any(isinstance(scorer, Python) and isinstance(scorer.python, str) for scorer in scorers.values())
    with contextlib.ExitStack() as stack:
        if imports:
            stack.enter_context(project_environment(root))
            stack.enter_context(modules.importing())
        yield {name: _checker(name, scorer, modules) for name, scorer in scorers.items()}


def _checker(name: str, scorer: AnyScorer, modules: ProjectModules) -> Checker:
    if not isinstance(scorer, Python):
        return lambda output, case: scorer.check(output, case.get("expected"))
    function = modules.function(scorer.python, f"the scorer {name}")
    positional, named = _arguments(function, name)

    def check(output: Any, case: Row) -> Check:
        [answer] = scorer.answers([output])
        if answer is NO_MATCH:
            return scorer.no_match()
        given = {"output": answer, "expected": case.get("expected"), "input": case["input"], "case": case}
        try:
            result = function(*[given[key] for key in positional], **{key: given[key] for key in named})
            if inspect.isawaitable(result):
                from evalstore.runs.task_pool import wait_for  # Brings asyncio, which is slow to import.

                result = wait_for(result)
            return _as_check(result, *scorer.bounds)
        except (Exception, SystemExit) as error:
            return Check(None, f"the scorer raised {describe_error(error)}")

    return check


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


def _as_check(result: Any, low: float, high: float) -> Check:
    value, evidence = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
    if hasattr(value, "item"):  # numpy
        value = value.item()
    if not isinstance(value, numbers.Real | Decimal):
        return Check(None, f"the scorer gave {excerpt(repr(value))}, which is not a bool or a number")
    number = float(value)
    if not low <= number <= high:
        return Check(None, f"the scorer gave {value}, which is not within its range of {low:g} to {high:g}")
    return Check(int(number) if number.is_integer() else number, as_text(to_json(evidence or "")))
