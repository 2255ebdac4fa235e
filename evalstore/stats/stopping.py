"""Stochastic curtailment: draws of how a run would end, from the cases that have been asked so far.

Each function gives an array with a value for each draw. The generator is numpy's `RandomState`, whose stream is frozen,
so that `verify` gets the same draws in any later version.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from evalstore.stats.arrays import Floats
from evalstore.stats.intervals import ALPHA, PAD
from evalstore.stats.quantiles import Z, t_quantile

DRAWS = 2000
# A graded measure's values are put in this many bins, each of which stands at its mean.
_MOST_VALUES = 12


class Units(NamedTuple):
    """Cases, or clusters of them. `totals` has the sum of each one's values, and `sizes` its number of cases."""

    totals: Floats
    sizes: Floats


class Stratum(NamedTuple):
    """Units that are alike beforehand: a random `sample` of them, and the sizes of those that are still `unasked`."""

    sample: Units
    unasked: Floats
    # The values that one case each is taken to have had, so that what has not been seen yet stays possible.
    prior: tuple[float, ...]


class Sums(NamedTuple):
    """Over all units: of their totals, of the squares of those, and of each total times its size."""

    totals: Floats
    squares: Floats
    products: Floats


def draw_sums(random: RandomState, known: Units, strata: Iterable[Stratum]) -> Sums:
    """The unasked units of a stratum follow its sample, by the Dirichlet-multinomial distribution."""
    fixed = known.totals.sum(), known.totals @ known.totals, known.totals @ known.sizes
    totals, squares, products = (np.full(DRAWS, each) for each in fixed)
    for sample, unasked, prior in strata:
        # Clusters of unequal sizes vary as much as fewer equal ones do.
        left = np.full(DRAWS, max(1, round(unasked.sum() ** 2 / (unasked @ unasked))))
        size = unasked.sum() / left[0]
        values, weights = _tally(sample, prior)
        for place, value in enumerate(values):
            later = weights[place + 1 :].sum()
            count = random.binomial(left, random.beta(weights[place], later, DRAWS)) if later else left
            left = left - count
            totals += count * value * size
            squares += count * (value * size) ** 2
            products += count * value * size * size
    return Sums(totals, squares, products)


def _tally(sample: Units, prior: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Distinct values of a case, and how many units have each."""
    means = np.concatenate([sample.totals / sample.sizes, prior])
    weights = np.concatenate([sample.sizes / (sample.sizes.mean() if len(sample.sizes) else 1), np.ones(len(prior))])
    distinct, bins = np.unique(means, return_inverse=True)
    if len(distinct) > _MOST_VALUES:
        bins = np.rint((means - distinct[0]) / (distinct[-1] - distinct[0]) * (_MOST_VALUES - 1)).astype(np.intp)
    counts, sums = np.bincount(bins, weights), np.bincount(bins, weights * means)
    return (sums[counts > 0] / counts[counts > 0]).astype(np.float64), counts[counts > 0].astype(np.float64)


def draw_variance(random: RandomState, squares: float, freedom: int, span: float) -> Floats:
    """Of a case's value from trial to trial, given a sum of `squares` with its degrees of `freedom`.

    The squares are counted in flips from one end of the range to the other, with half a flip for one not yet seen.
    """
    flip = span * span / 2
    return flip * random.gamma(squares / flip + 0.5, size=DRAWS) / freedom


def with_more_trials(random: RandomState, sums: Sums, sizes: Floats, removed: Floats, staying: Floats) -> Sums:
    """The sums after more trials have `removed` this much variance from each case's value."""
    cases = sizes.sum()
    shift = np.sqrt(cases * removed) * random.standard_normal(DRAWS)
    squares = np.maximum(sums.squares - cases * removed, cases * staying)
    return Sums(sums.totals + shift, squares, sums.products + shift * (sizes @ sizes) / cases)


def padded_end(sums: Sums, sizes: Floats, end: float) -> Floats:
    """The end of the padded t interval, clustered or not, that lies toward `end` of the range."""
    typical = sizes @ sizes / sizes.sum()
    total = sizes.sum() + PAD * typical
    centre = (sums.totals + PAD * typical * end) / total
    spread = sums.squares - 2 * centre * sums.products + centre**2 * (sizes @ sizes)
    spread = np.maximum(spread, 0) + PAD * (typical * (end - centre)) ** 2
    quantile = t_quantile(1 - ALPHA / 2, max(1, round(total / typical) - 1))
    # Clusters have the variance of leaving out one at a time, which is a little larger.
    divisor = (total - typical) * (total - typical if typical > 1 else total)
    limit: Floats = centre + np.sign(end) * quantile * np.sqrt(spread / divisor)
    return limit


def tango_statistic(sums: Sums, cases: float, delta: float) -> Floats:
    """In units of the 95% limit: above 1, Tango's interval lies above `delta`, and under −1, below it."""
    worse = (sums.squares - sums.totals) / 2
    linear = (2 * cases - sums.totals) * delta - sums.squares
    share = (np.sqrt(np.maximum(linear**2 + 8 * cases * worse * delta * (1 - delta), 0)) - linear) / (4 * cases)
    spread = np.maximum(cases * (2 * share + delta * (1 - delta)), 1e-12)
    statistic: Floats = (sums.totals - cases * delta) / (Z * np.sqrt(spread))
    return statistic
