"""How many cases it takes to show a paired difference, by the normal approximation."""

import math

from evalstore.stats.quantiles import normal_quantile


def _standard_errors_needed(alpha: float, power: float) -> float:
    return normal_quantile(1 - alpha / 2) + normal_quantile(power)


def cases_needed(variance: float, effect: float, alpha: float, power: float) -> int:
    """The number of cases that shows `effect`, where `variance` is that of one case's difference."""
    return max(2, math.ceil(variance * (_standard_errors_needed(alpha, power) / effect) ** 2))


def detectable_effect(variance: float, cases: int, alpha: float, power: float) -> float:
    """The smallest difference that this many cases can show."""
    return _standard_errors_needed(alpha, power) * math.sqrt(variance / cases)


def repeats_needed(between: float, within: float, cases: int, effect: float, alpha: float, power: float) -> int | None:
    """The trials for each case that show `effect`, or None if none would: only `within` shrinks with repeats."""
    room = cases * (effect / _standard_errors_needed(alpha, power)) ** 2 - between
    return max(1, math.ceil(within / room)) if room > 0 else None
