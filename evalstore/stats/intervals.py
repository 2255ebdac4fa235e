"""Intervals over cases, in closed forms that every machine rounds alike. `alpha` is the chance of a miss."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal, TypeAlias

from evalstore.stats.quantiles import Z, normal_quantile, t_quantile

Interval: TypeAlias = tuple[float, float]
Method: TypeAlias = Literal["default", "bootstrap"]
# How many cases have each value, or each (baseline, candidate) pair of values.
Tally: TypeAlias = Mapping[float, float]
PairTally: TypeAlias = Mapping[tuple[float, float], int]
# How many clusters have each (mean, size).
ClusterTally: TypeAlias = Mapping[tuple[float, int], int]

# Raise this with any change to a result, and say in reports/report.py which reports it changes.
STATISTICS_VERSION = 2
ALPHA = 0.05
# The weight of a pseudo-case. With it, n equal values allow for a share of 3.4/n at the end of the range.
PAD = 1.25


def mean(tally: Tally) -> float:
    return math.fsum(value * count for value, count in tally.items()) / sum(tally.values())


def variance(tally: Tally) -> float:
    """The sample variance, or 0 for a single case."""
    centre, count = mean(tally), sum(tally.values())
    return (
        math.fsum(n * (value - centre) * (value - centre) for value, n in tally.items()) / (count - 1)
        if count > 1
        else 0.0
    )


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
    return padded_t(tally, low, high), "padded t"


def difference_interval(
    pairs: PairTally, low: float, high: float, method: Method = "default", alpha: float = ALPHA
) -> tuple[Interval, str]:
    """The interval for the mean of candidate − baseline, and the name of its method."""
    span = high - low
    if method == "bootstrap" and alpha == ALPHA:
        return _bootstrap(differences(pairs))
    if all(value in (low, high) for pair in pairs for value in pair):
        start, end = tango(pairs.get((low, high), 0), pairs.get((high, low), 0), sum(pairs.values()), alpha)
        return (start * span, end * span), "Tango"
    return padded_t(differences(pairs), -span, span, alpha), "padded t"


def _bootstrap(tally: Tally) -> tuple[Interval, str]:
    from evalstore.stats.bootstrap import percentile_bootstrap  # Brings numpy, which is slow to import.

    return percentile_bootstrap(tally), "bootstrap"


def wilson(passed: float, cases: float) -> Interval:
    """Wilson's 95% score interval for a pass rate."""
    centre = passed + Z * Z / 2
    reach = Z * math.sqrt(passed * (cases - passed) / cases + Z * Z / 4)
    scale = cases + Z * Z
    return (centre - reach) / scale if passed else 0.0, (centre + reach) / scale if passed < cases else 1.0


def tango(better: int, worse: int, cases: int, alpha: float = ALPHA) -> Interval:
    """Tango's score interval for a paired difference of pass rates."""
    z = normal_quantile(1 - alpha / 2)
    return 0.0 - _tango_high_end(worse, better, cases, z), _tango_high_end(better, worse, cases, z)


def _tango_high_end(better: int, worse: int, cases: int, z: float) -> float:
    inside, outside = (better - worse) / cases, 1.0
    for _ in range(60):
        delta = (inside + outside) / 2
        # The likeliest share of worse cases, if the true difference were delta, is the root of a quadratic.
        linear = (2 * cases - better + worse) * delta - better - worse
        share = (math.sqrt(max(linear * linear + 8 * cases * worse * delta * (1 - delta), 0)) - linear) / (4 * cases)
        spread = cases * (2 * share + delta * (1 - delta))
        if cases * delta - (better - worse) > z * math.sqrt(max(spread, 0)):
            outside = delta
        else:
            inside = delta
    return outside


def padded_t(tally: Tally, low: float, high: float, alpha: float = ALPHA) -> Interval:
    """Each end is that of a t interval with a pseudo-case at that end of the range, for the rare case not yet seen."""

    def reach_toward(end: float, sign: int) -> float:
        padded = {**tally, end: tally.get(end, 0) + PAD}
        cases = sum(padded.values())
        return mean(padded) + sign * t_quantile(1 - alpha / 2, round(cases) - 1) * math.sqrt(variance(padded) / cases)

    return max(low, reach_toward(low, -1)), min(high, reach_toward(high, 1))


def tally_clusters(clusters: Iterable[Hashable], values: Sequence[float]) -> ClusterTally | None:
    """From each case's cluster and value. None unless some of the cases share a cluster."""
    members: dict[Hashable, list[float]] = {}
    for cluster, value in zip(clusters, values, strict=True):
        members.setdefault(cluster, []).append(value)
    if len(members) == len(values):
        return None
    return Counter((math.fsum(own) / len(own), len(own)) for own in members.values())


def clustered_t(clusters: ClusterTally, low: float, high: float, alpha: float = ALPHA) -> Interval:
    """Like `padded_t`, for cases in clusters, with the variance of leaving out one cluster at a time.

    A pseudo-cluster has the size of the cluster that the average case is in, and unequal sizes cost degrees of freedom.
    """
    cases = sum(size * count for (_, size), count in clusters.items())
    typical = sum(size * size * count for (_, size), count in clusters.items()) / cases
    total = cases + PAD * typical
    quantile = t_quantile(1 - alpha / 2, round(total / typical) - 1)

    def reach_toward(end: float, sign: int) -> float:
        every = [*((value, size, count) for (value, size), count in clusters.items()), (end, typical, PAD)]
        centre = math.fsum(value * size * count for value, size, count in every) / total
        shifts = ((size * (value - centre) / (total - size), count) for value, size, count in every)
        return centre + sign * quantile * math.sqrt(math.fsum(count * shift * shift for shift, count in shifts))

    return max(low, reach_toward(low, -1)), min(high, reach_toward(high, 1))


def runs_interval(after: Sequence[float], before: Sequence[float] = ()) -> Interval:
    """For a benchmark's mean over its runs, by Student's t, or less the mean of `before`, by Welch's."""
    sides = [(Counter(runs), len(runs)) for runs in (after, before) if runs]
    centre = mean(sides[0][0]) - (mean(sides[1][0]) if before else 0)
    parts = [(variance(tally) / count, count) for tally, count in sides]
    total = math.fsum(part for part, _ in parts)
    spread = math.fsum(part * part / (count - 1) for part, count in parts if part)
    reach = t_quantile(1 - ALPHA / 2, max(1, int(total * total / spread + 1e-9))) * math.sqrt(total) if spread else 0.0
    return centre - reach, centre + reach
