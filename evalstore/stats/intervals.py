"""95% intervals over cases. Only + − × ÷ and square roots are used, which every machine rounds alike."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Literal, TypeAlias

Interval: TypeAlias = tuple[float, float]
Method: TypeAlias = Literal["default", "bootstrap"]
# How many cases have each value, or each (baseline, candidate) pair of values.
Tally: TypeAlias = Mapping[float, float]
PairTally: TypeAlias = Mapping[tuple[float, float], int]

# Raise this with any change to a result: reports record it.
STATISTICS_VERSION = 1
Z = 1.959963984540054
_SMALL_T = (12.706204736175, 4.302652729749, 3.182446305284, 2.776445105198, 2.570581835636)


def mean(tally: Tally) -> float:
    return math.fsum(value * count for value, count in tally.items()) / sum(tally.values())


def differences(pairs: PairTally) -> Tally:
    tally: Counter[float] = Counter()
    for (baseline, candidate), count in pairs.items():
        tally[candidate - baseline] += count
    return tally


def mean_interval(tally: Tally, low: float, high: float, method: Method = "default") -> tuple[Interval, str]:
    """The interval for the mean of values in [low, high], and the name of its method."""
    if method == "bootstrap":
        return _bootstrap(tally)
    if tally.keys() <= {low, high}:
        start, end = wilson(tally.get(high, 0), sum(tally.values()))
        return (low + start * (high - low), low + end * (high - low)), "Wilson"
    return padded_t(tally, low, high, 1.0), "padded t"


def difference_interval(pairs: PairTally, low: float, high: float, method: Method = "default") -> tuple[Interval, str]:
    """The same for the mean of candidate − baseline."""
    span = high - low
    if method == "bootstrap":
        return _bootstrap(differences(pairs))
    if all(value in (low, high) for pair in pairs for value in pair):
        start, end = tango(pairs.get((low, high), 0), pairs.get((high, low), 0), sum(pairs.values()))
        return (start * span, end * span), "Tango"
    return padded_t(differences(pairs), -span, span, 0.5), "padded t"


def _bootstrap(tally: Tally) -> tuple[Interval, str]:
    from evalstore.stats.bootstrap import percentile_bootstrap  # Brings numpy, which is slow to import.

    return percentile_bootstrap(tally), "bootstrap"


def wilson(passed: float, cases: float) -> Interval:
    centre = passed + Z * Z / 2
    reach = Z * math.sqrt(passed * (cases - passed) / cases + Z * Z / 4)
    scale = cases + Z * Z
    return (centre - reach) / scale if passed else 0.0, (centre + reach) / scale if passed < cases else 1.0


def tango(better: int, worse: int, cases: int) -> Interval:
    """Tango's score interval for a paired difference of pass rates."""
    return 0.0 - _tango_high_end(worse, better, cases), _tango_high_end(better, worse, cases)


def _tango_high_end(better: int, worse: int, cases: int) -> float:
    inside, outside = (better - worse) / cases, 1.0
    for _ in range(60):
        delta = (inside + outside) / 2
        # The likeliest share of worse cases, if the true difference were delta, is the root of a quadratic.
        linear = (2 * cases - better + worse) * delta - better - worse
        share = (math.sqrt(max(linear * linear + 8 * cases * worse * delta * (1 - delta), 0)) - linear) / (4 * cases)
        variance = cases * (2 * share + delta * (1 - delta))
        if cases * delta - (better - worse) > Z * math.sqrt(max(variance, 0)):
            outside = delta
        else:
            inside = delta
    return outside


def padded_t(tally: Tally, low: float, high: float, weight: float) -> Interval:
    """A t interval with a pseudo-case of `weight` at each end of the range, for the rare change not yet seen."""
    padded = dict(tally)
    for end in (low, high):
        padded[end] = padded.get(end, 0) + weight
    cases = sum(padded.values())
    centre, observed = mean(padded), mean(tally)
    squares = math.fsum(count * (value - centre) * (value - centre) for value, count in padded.items())
    reach = t_quantile(round(cases) - 1) * math.sqrt(squares / (cases - 1) / cases)
    return max(low, min(observed, centre - reach)), min(high, max(observed, centre + reach))


def t_quantile(degrees: int) -> float:
    """The 97.5% point of Student's t: a table, then the Cornish-Fisher series, which is within 0.0002."""
    if degrees <= len(_SMALL_T):
        return _SMALL_T[degrees - 1]
    square = Z * Z
    terms = (
        (square + 1) / 4,
        ((5 * square + 16) * square + 3) / 96,
        (((3 * square + 19) * square + 17) * square - 15) / 384,
        ((((79 * square + 776) * square + 1482) * square - 1920) * square - 945) / 92160,
    )
    return Z * (1 + math.fsum(term / degrees**power for power, term in enumerate(terms, 1)))
