"""The rules of a gate, as a project states them."""

import math
from collections.abc import Iterable
from typing import Any

import msgspec


class Thresholds(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """By measure. In `min` a name may go on with a figure: `correct.pass@3`, `route.f1`, `route.recall.spam`."""

    min: dict[str, float] = {}
    max: dict[str, float] = {}
    margin: dict[str, float] = {}
    max_worse: dict[str, int] | int | None = None

    def __post_init__(self) -> None:
        counts = self.max_worse.values() if isinstance(self.max_worse, dict) else [self.max_worse or 0]
        if not all(0 <= value < math.inf for value in (*self.margin.values(), *counts)):
            raise ValueError("a margin and max_worse must be zero or more")
        if not all(map(math.isfinite, (*self.min.values(), *self.max.values()))):
            raise ValueError("min and max must be numbers")

    def each_line(self) -> list[tuple[str, float, bool]]:
        """Each key of `min` and of `max`, with its line and whether that is a maximum."""
        least = [(key, line, False) for key, line in self.min.items()]
        return least + [(key, line, True) for key, line in self.max.items()]

    def max_worse_of(self, measures: Iterable[str]) -> dict[str, int]:
        """By measure. A single number holds for each of these."""
        if isinstance(self.max_worse, int):
            return dict.fromkeys(measures, self.max_worse)
        return self.max_worse or {}


class SliceThresholds(Thresholds, frozen=True, kw_only=True):
    """Without `where`, for the cases that have the slice's name among their tags."""

    where: dict[str, Any] | None = None


class GateRules(Thresholds, frozen=True, kw_only=True):
    slices: dict[str, SliceThresholds] = {}
    # The measures that a critical case must pass. Without it, all.
    critical: list[str] | None = None
    # Known failures that do not block, each with its reason.
    waive: dict[str, str] = {}
    max_cost_per_1000: float | None = None
    max_cost_ratio: float | None = None
    max_p95_latency: float | None = None
    max_p95_latency_ratio: float | None = None
    # By a judge's measure: its agreement with people's labels, and the share of answers on which its repeats agree.
    min_kappa: dict[str, float] = {}
    min_self_agreement: dict[str, float] = {}
    spec: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        limits = (self.max_cost_per_1000, self.max_cost_ratio, self.max_p95_latency, self.max_p95_latency_ratio)
        if not all(0 <= limit < math.inf for limit in limits if limit is not None):
            raise ValueError("a limit on cost or latency must be zero or more")
        if not all(0 <= line <= 1 for line in (*self.min_kappa.values(), *self.min_self_agreement.values())):
            raise ValueError("min_kappa and min_self_agreement must be from 0 to 1")
        for case, reason in self.waive.items():
            if not reason.strip():
                raise ValueError(f"the waiver of {case} needs a reason")
