"""Cohen's kappa, plain or weighted."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from evalstore.stats.intervals import Interval
from evalstore.stats.quantiles import Z

Weights: TypeAlias = Literal["none", "linear", "quadratic"]
# How many items got each pair of values.
PairCounts: TypeAlias = Mapping[tuple[float, float], float]

# Spread over the table, so that ten agreements out of ten are not taken for certainty.
_PSEUDO_ITEMS = 3


class Kappa(NamedTuple):
    value: float
    interval: Interval


def usual_weights(table: PairCounts) -> Weights:
    return "quadratic" if len({value for pair in table for value in pair}) > 2 else "none"


def kappa(table: PairCounts, weights: Weights) -> Kappa | None:
    """Kappa with its 95% interval. None where both sides only ever give one and the same value."""
    values = sorted({value for pair in table for value in pair})
    if len(values) < 2:
        return None
    value, error = _with_error(table, weights)
    share = _PSEUDO_ITEMS / len(values) ** 2
    centre, wider = _with_error({(a, b): table.get((a, b), 0) + share for a in values for b in values}, weights)
    low, high = min(value - Z * error, centre - Z * wider), max(value, centre + Z * wider)
    return Kappa(value, (max(-1.0, low), min(1.0, high)))


def _with_error(table: PairCounts, weights: Weights) -> tuple[float, float]:
    """Kappa and its standard error, by the delta method of Fleiss, Cohen and Everitt (1969)."""
    power = {"none": 0, "linear": 1, "quadratic": 2}[weights]

    def distance(a: float, b: float) -> float:
        return float(abs(a - b) ** power) if a != b else 0.0

    total = math.fsum(table.values())
    rows: Counter[float] = Counter()
    columns: Counter[float] = Counter()
    for (a, b), count in table.items():
        rows.update({a: count})
        columns.update({b: count})
    by_row = {a: math.fsum(distance(a, b) * count for b, count in columns.items()) / total for a in rows}
    by_column = {b: math.fsum(distance(a, b) * count for a, count in rows.items()) / total for b in columns}
    seen = math.fsum(distance(*pair) * count for pair, count in table.items()) / total
    chance = math.fsum(by_row[a] * count for a, count in rows.items()) / total
    ratio = seen / chance
    squares = (
        count * (distance(a, b) - ratio * (by_row[a] + by_column[b]) + seen) ** 2 for (a, b), count in table.items()
    )
    return 1 - ratio, math.sqrt(math.fsum(squares)) / total / chance
