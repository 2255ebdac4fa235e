import inspect
from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from evalstore.runs.record import Run
from evalstore.scorers.checks import Check, Unscorable, as_check, raised
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.live import LiveAnswer, LiveChecker
from evalstore.scorers.parameters import Parameters
from evalstore.scorers.protocol import Checker, Mode, Scorer
from evalstore.text import function_name


class Python(Scorer, frozen=True):
    """The user's own function: "module:function" in a project, or the function itself.

    It takes `output`, `expected`, `input`, `case`, `trial` or any field of the last two by name, and gives a bool or a
    number within `range`, alone or as `(value, evidence)`. Anything else, or an exception, is a scorer error.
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
        _FunctionChecker(name, self, context, context.case_fields())

    def checker(self, name: str, context: ScorerContext, run: Run) -> Checker:
        own = run.dataset.columns if run.has_own_cases else []
        return _FunctionChecker(name, self, context, [*own, *context.case_fields()])

    def definition(self) -> dict[str, Any]:
        if isinstance(self.python, str):
            return super().definition()
        return msgspec.structs.replace(self, python=function_name(self.python)).definition()


class _FunctionChecker(LiveChecker):
    def __init__(self, name: str, scorer: Python, context: ScorerContext, fields: Collection[str]) -> None:
        super().__init__(name, scorer, context)
        self._function = context.function(scorer.python, f"the scorer {name}")
        self._parameters = Parameters(self._function, name, fields)
        self.trial_fields = self._parameters.trial_fields

    def check_all(self, items: Sequence[LiveAnswer]) -> list[Check]:
        return list(map(self._check, items))

    def _check(self, item: LiveAnswer) -> Check:
        try:
            positional, named = self._parameters.arguments(*item)
        except Unscorable as error:
            return Check(None, str(error))
        try:
            result = self._function(*positional, **named)
            if inspect.isawaitable(result):
                from evalstore.runner.loops import wait_for

                result = wait_for(result)
            return as_check(result, *self.scorer.bounds)
        except (Exception, SystemExit) as error:
            return raised(error)
