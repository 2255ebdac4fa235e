"""What each parameter of a Python scorer is given: what its name says, or else it is an error."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple

from evalstore.cases.fields import ROLES
from evalstore.formats.source import fold
from evalstore.scorers.checks import Unscorable
from evalstore.systems.calls import Response
from evalstore.text import suggestion
from evalstore.values import Row
from evalstore_objects import InputError

_OFFERED = ("output", "expected", "input", "case", "trial")
TRIAL_FIELDS = tuple(name for name in Response.__struct_fields__ if name != "output")
_OTHER_NAMES = {
    "output": (
        "answer",
        "actual",
        "completion",
        "got",
        "out",
        "pred",
        "prediction",
        "reply",
        "response",
        "result",
        "text",
    ),
    "expected": ("expected_output", "gold", "ground_truth", "label", "reference", "target", "truth", "want"),
}


class Parameter(NamedTuple):
    """It is given `field`, from among what is "offered" to every scorer, of the "case" or of the "trial"."""

    declared: inspect.Parameter
    source: Literal["offered", "case", "trial"]
    field: str


class Parameters:
    """Those of one function, for cases that have these `fields`. Raises InputError for a name that says nothing."""

    def __init__(self, function: Callable[..., Any], scorer: str, fields: Collection[str]) -> None:
        self._scorer, self._fields = scorer, {*fields, *ROLES}
        declared = inspect.signature(function).parameters
        self._unclaimed = [role for role in _OTHER_NAMES if role not in declared]
        bound = function.keywords if isinstance(function, partial) else {}
        named = (each for each in declared.values() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
        self._parameters = [found for each in named if each.name not in bound and (found := self._meaning(each))]

    @property
    def trial_fields(self) -> tuple[str, ...]:
        """Those that it must be given."""
        if any(each.field == "trial" and each.source == "offered" for each in self._parameters):
            return TRIAL_FIELDS
        return tuple(each.field for each in self._parameters if each.source == "trial")

    def arguments(self, answer: Any, case: Row, trial: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Raises Unscorable where the case lacks a field that has no default."""
        offered = {"output": answer, "expected": case.get("expected"), "input": case["input"], "case": case}
        positional, named = [], {}
        for declared, source, field in self._parameters:
            if source == "offered":
                value = trial if field == "trial" else offered[field]
            elif source == "trial":
                value = trial[field]
            else:
                value = next((own for name, own in case.items() if fold(name) == field), None)
            if value is None and source != "offered" and declared.default is not declared.empty:
                value = declared.default
            elif value is None and source == "case" and field not in ROLES:
                raise Unscorable(f"the case has no {declared.name}")
            if declared.kind is declared.POSITIONAL_ONLY:
                positional.append(value)
            else:
                named[declared.name] = value
        return positional, named

    def _meaning(self, declared: inspect.Parameter) -> Parameter | None:
        """None for one that keeps its default."""
        name, is_required = declared.name, declared.default is declared.empty
        if name in _OFFERED:
            return Parameter(declared, "offered", name)
        role = next((role for role in self._unclaimed if name in _OTHER_NAMES[role]), None)
        # With a default such as "gpt-5", it names the model that the scorer itself asks.
        is_of_trial = name in TRIAL_FIELDS and not (name == "model" and isinstance(declared.default, str))
        if fold(name) in self._fields:
            if is_of_trial or role == "output":
                other, way = ("the trial's", f'trial["{name}"]') if is_of_trial else ("the output", "output")
                raise InputError(
                    f"the scorer {self._scorer}: its parameter {name!r} may be the case's field or {other}",
                    f'take `case` and read case["{name}"], or take `{way.partition("[")[0]}` and read {way}',
                )
            return Parameter(declared, "case", fold(name))
        if is_of_trial:
            return Parameter(declared, "trial", name)
        if not is_required:
            return None
        # A single letter says nothing, so its place decides.
        if role is None and len(name) == 1 and self._unclaimed:
            role = self._unclaimed[0]
        if role is None:
            known = [*_OFFERED, *sorted(self._fields.difference(_OFFERED)), *TRIAL_FIELDS]
            raise InputError(
                f"the scorer {self._scorer} needs an argument {name!r}, which is not a field of a case or a trial",
                suggestion(name, known, "names that a scorer can take"),
            )
        self._unclaimed.remove(role)
        return Parameter(declared, "offered", role)
