import inspect
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from evalstore.runs.record import Run
from evalstore.scorers.checks import Check, as_check, raised
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.live import LiveChecker
from evalstore.scorers.protocol import Checker, Mode, Scorer
from evalstore.text import function_name
from evalstore.values import Row
from evalstore_objects import InputError

_OFFERED = ("output", "expected", "input", "case")


class Python(Scorer, frozen=True):
    """The user's own function: "module:function" in a project, or the function itself.

    It takes any of `output`, `expected`, `input` and `case` by name, and gives a bool or a number within `range`,
    alone or as `(value, evidence)`. Anything else, or an exception, is a scorer error on that case.
    """

    python: Any
    range: tuple[float, float] = (0, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.python, str) and not callable(self.python):
            raise ValueError('python must be "module:function"')

    @property
    def bounds(self) -> tuple[float, float]:
        return self.range

    @property
    def mode(self) -> Mode:
        return "live"

    def prepare(self, name: str, context: ScorerContext) -> None:
        _FunctionChecker(name, self, context)

    def checker(self, name: str, context: ScorerContext, run: Run) -> Checker:
        return _FunctionChecker(name, self, context)

    def definition(self) -> dict[str, Any]:
        if isinstance(self.python, str):
            return super().definition()
        return msgspec.structs.replace(self, python=function_name(self.python)).definition()


class _FunctionChecker(LiveChecker):
    def __init__(self, name: str, scorer: Python, context: ScorerContext) -> None:
        super().__init__(name, scorer, context)
        self._function = context.function(scorer.python, f"the scorer {name}")
        self._positional, self._named = _arguments(self._function, name)

    def check_all(self, items: Sequence[tuple[Any, Row]]) -> list[Check]:
        return [self._check(answer, case) for answer, case in items]

    def _check(self, answer: Any, case: Row) -> Check:
        given = {"output": answer, "expected": case.get("expected"), "input": case["input"], "case": case}
        try:
            result = self._function(
                *[given[key] for key in self._positional], **{key: given[key] for key in self._named}
            )
            if inspect.isawaitable(result):
                from evalstore.runner.loops import wait_for  # Brings asyncio, which is slow to import.

                result = wait_for(result)
            return as_check(result, *self.scorer.bounds)
        except (Exception, SystemExit) as error:
            return raised(error)


def _arguments(function: Callable[..., Any], name: str) -> tuple[list[str], list[str]]:
    """Parameters are known by name. One with another name takes the output, or else the expected value."""
    parameters = inspect.signature(function).parameters
    unclaimed = [key for key in _OFFERED[:2] if key not in parameters]
    positional, named = [], []
    for key, parameter in parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.default is not parameter.empty or parameter.kind is parameter.KEYWORD_ONLY:
            if key in _OFFERED:
                named.append(key)
        elif key in _OFFERED or unclaimed:
            positional.append(key if key in _OFFERED else unclaimed.pop(0))
        else:
            raise InputError(f"the scorer {name} needs an argument {key!r}", f"a scorer can take {', '.join(_OFFERED)}")
    return positional, named
