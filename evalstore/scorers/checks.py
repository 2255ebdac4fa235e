"""What a scorer makes of one answer, and the scale that it is on."""

import numbers
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from evalstore.text import as_text, excerpt
from evalstore.values import to_json


class Check(NamedTuple):
    """A scorer's finding on one output. A value of None is a scorer error, and the evidence is its cause."""

    value: float | None
    evidence: str = ""


class Scale(msgspec.Struct, frozen=True, omit_defaults=True):
    low: float = 0.0
    high: float = 1.0
    lower_is_better: bool = False

    @property
    def best(self) -> float:
        return self.low if self.lower_is_better else self.high

    @property
    def worst(self) -> float:
        return self.high if self.lower_is_better else self.low

    @property
    def sign(self) -> int:
        """What a difference is multiplied by, so that a gain is positive."""
        return -1 if self.lower_is_better else 1

    def reaches(self, value: float, threshold: float) -> bool:
        return value <= threshold if self.lower_is_better else value >= threshold


PASS_OR_FAIL = Scale()


class Unscorable(Exception):
    """The case cannot be scored, whatever the output says. `hint` is the line that would mend it."""

    def __init__(self, message: str = "", hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint


class UnusableLabel(NamedTuple):
    """`row` is the case's place among those that were checked."""

    row: int
    cause: str
    hint: str


class _NoMatch:
    pass


NO_MATCH = _NoMatch()


class Finding(msgspec.Struct, frozen=True):
    """What a measure found in one trial, and why. A value of None is a scorer error, unless it is `awaited`."""

    value: float | None
    evidence: str
    # None where the measure is not pass or fail.
    passed: bool | None
    # It has no verdict or label yet.
    awaited: bool = False


def whole_if_possible(value: float) -> float:
    """So that a pass is stored as 1, and not as 1.0."""
    return int(value) if value.is_integer() else value


def as_check(result: Any, low: float, high: float) -> Check:
    """What a user's scorer gave, alone or with its evidence. Anything but a number in the range is a scorer error."""
    value, evidence = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
    if hasattr(value, "item"):  # numpy
        value = value.item()
    if not isinstance(value, numbers.Real | Decimal):
        return Check(None, f"the scorer gave {excerpt(repr(value))}, which is not a bool or a number")
    number = float(value)
    if not low <= number <= high:
        return Check(None, f"the scorer gave {value}, which is not within its range of {low:g} to {high:g}")
    return Check(whole_if_possible(number), as_text(to_json(evidence or "")))


def raised(error: BaseException) -> Check:
    """The scorer error for an exception in a user's scorer."""
    from evalstore.systems.modules import describe_error  # Slow to import.

    return Check(None, f"the scorer raised {describe_error(error)}")
