"""Measures that are made of other scores, and read no output."""

import sys

from evalstore.scorers.base import Scorer


class Derived(Scorer, frozen=True, kw_only=True):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.field or self.extract or self.when:
            raise ValueError("it reads no output and no case, so it takes no field, extract or when")


class All(Derived, frozen=True):
    """Passes when each of the measures in `of` that applies to the case has its best value."""

    of: list[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.of or self.lower_is_better:
            raise ValueError("it needs the names of measures in `of`, and a pass is better than a fail")


class Reported(Derived, frozen=True, kw_only=True):
    """Says how to read the scores of this name that an import or a benchmark brings."""

    range: tuple[float, float] | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        return self.range or (-sys.float_info.max, sys.float_info.max)
