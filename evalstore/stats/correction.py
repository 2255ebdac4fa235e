"""Prediction-powered inference: a judge's values on every case, corrected by people's on a random sample of them."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from evalstore.stats.intervals import Interval, clustered_t, mean, padded_t, tally_clusters, variance, wilson


def corrected_mean(
    judged: Sequence[float], sample: Sequence[tuple[float, float]], low: float, high: float
) -> tuple[float, Interval]:
    """`sample` has the judge's value and the person's, for some of the `judged` cases.

    The judge is weighed by how well it predicts people, so a useless one costs nothing. The error has two parts:
    that of the cases themselves, had people labelled them all, and that of the correction.
    """
    labels, weight = Counter(label for _, label in sample), _weight(sample)
    label_mean = mean(labels)
    residuals = Counter(label - weight * value for value, label in sample)
    centre = weight * mean(Counter(judged)) + mean(residuals)
    share = len(sample) / len(judged)
    if labels.keys() == {low, high}:
        # Wilson's interval, for as many labels as would be this precise. The pseudo-cases are a miss either way.
        missed = Counter((low - weight * high, high - weight * low))
        left = variance(residuals + missed) / variance(labels + Counter((low, high)))
        worth = len(sample) / (share + (1 - share) * min(1.0, left))
        rate = min(1.0, max(0.0, (centre - low) / (high - low)))
        start, value, end = (low + each * (high - low) for each in sorted((rate, *wilson(rate * worth, worth))))
        return value, (start, end)
    ends = zip(padded_t(labels, low, high), padded_t(residuals, low - weight * high, high - weight * low), strict=True)
    below, above = (
        math.sqrt(share * (whole - label_mean) ** 2 + (1 - share) * (rest - mean(residuals)) ** 2)
        for whole, rest in ends
    )
    start, value, end = (min(high, max(low, each)) for each in (centre - below, centre, centre + above))
    return value, (start, end)


def _weight(sample: Sequence[tuple[float, float]]) -> float:
    """The slope of people's labels on the judge's values, from 0 to 1."""
    own, labels = Counter(value for value, _ in sample), Counter(label for _, label in sample)
    own_mean, label_mean = mean(own), mean(labels)
    covariance = math.fsum((value - own_mean) * (label - label_mean) for value, label in sample) / (len(sample) - 1)
    return min(1.0, max(0.0, covariance / variance(own))) if len(own) > 1 else 0.0


def widened_for_clusters(
    interval: Interval,
    judged: Sequence[float],
    labels: Mapping[int, float],
    clusters: Sequence[Hashable],
    low: float,
    high: float,
) -> Interval:
    """`interval` is that of `corrected_mean`. `labels` are by place in `judged`, and each case has a cluster.

    The corrected mean is a plain mean of what each case adds to it, so those parts take a clustered interval.
    """
    weight = _weight([(judged[place], label) for place, label in labels.items()])
    residuals = {place: label - weight * judged[place] for place, label in labels.items()}
    bias, share = math.fsum(residuals.values()) / len(labels), len(labels) / len(judged)
    parts = [weight * value + bias + (residuals.get(place, bias) - bias) / share for place, value in enumerate(judged)]
    tally = tally_clusters(clusters, parts)
    if tally is None:
        return interval
    start, end = clustered_t(tally, low, high)
    return min(start, interval[0]), max(end, interval[1])
