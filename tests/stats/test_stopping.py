"""The forecast works on arrays, with formulas of its own. They must agree with the intervals that the gate uses."""

from collections import Counter

import numpy as np
import pytest

from evalstore.stats.intervals import clustered_t, padded_t, tango
from evalstore.stats.stopping import Sums, padded_end, tango_statistic


def sums_of(totals, sizes):
    return Sums(*(np.array([each], float) for each in (totals.sum(), totals @ totals, totals @ sizes)))


@pytest.mark.parametrize(("better", "worse", "cases"), [(6, 16, 161), (1, 7, 21), (0, 0, 30), (194, 32, 660)])
def test_tangos_statistic_is_at_its_limit_at_the_ends_of_the_interval(better, worse, cases):
    differences = np.array([1] * better + [-1] * worse + [0] * (cases - better - worse))
    sums = sums_of(differences, np.ones(cases))
    found = [tango_statistic(sums, cases, end)[0] for end in tango(better, worse, cases)]
    assert found == pytest.approx([1, -1], abs=1e-6)


@pytest.mark.parametrize("size", [1, 5])
def test_padded_ends_are_those_of_the_interval(size):
    values = np.random.RandomState(size).uniform(-0.5, 0.7, 40).round(1)
    sizes = np.full(len(values), float(size))
    if size == 1:
        interval = padded_t(Counter(values.tolist()), -1, 1)
    else:
        interval = clustered_t(Counter((value, size) for value in values.tolist()), -1, 1)
    found = [padded_end(sums_of(values * size, sizes), sizes, end)[0] for end in (-1, 1)]
    assert found == pytest.approx(interval)
