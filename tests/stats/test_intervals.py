import itertools
from collections import Counter

import pytest
from scipy import stats

from evalstore.stats.intervals import difference_interval, mean_interval, runs_interval, tango, wilson
from evalstore.stats.quantiles import t_quantile


@pytest.mark.parametrize(
    ("counts", "interval"),
    [
        ((6, 16, 161), (-0.1240, -0.0054)),  # Published by Fagerland, Lydersen and Laake.
        ((1, 7, 21), (-0.5172, -0.0260)),
        ((3, 12, 102), (-0.1705, -0.0157)),
        ((1, 12, 98), (-0.1937, -0.0485)),
        ((0, 0, 30), (-0.1135, 0.1135)),
    ],
)
def test_tango(counts, interval):
    assert tango(*counts) == pytest.approx(interval, abs=5e-5)


def test_wilson_matches_scipy():
    assert wilson(10, 10) == pytest.approx((0.7225, 1), abs=5e-5)
    for cases in (1, 7, 40):
        for passed in range(cases + 1):
            assert wilson(passed, cases) == pytest.approx(stats.binomtest(passed, cases).proportion_ci(method="wilson"))


def test_t_matches_scipy():
    for degrees, level in itertools.product((*range(1, 12), 100, 101, 5000), (0.975, 0.9999)):
        assert t_quantile(level, degrees) == pytest.approx(stats.t.ppf(level, degrees), rel=1e-5)


def test_welch_is_no_narrower_than_scipys():
    after, before = [85.2, 84.9, 85.6], [83.1, 84.0, 83.3, 83.2]
    low, high = runs_interval(after, before)
    theirs = stats.ttest_ind(after, before, equal_var=False).confidence_interval()
    assert (low + high) == pytest.approx(theirs.low + theirs.high) and 1 <= (high - low) / (
        theirs.high - theirs.low
    ) < 1.1
    assert runs_interval(after) == pytest.approx(stats.ttest_1samp(after, 0).confidence_interval())


@pytest.mark.parametrize("cases", [10, 30])
@pytest.mark.parametrize("start", [0, 0.1], ids=["pass or fail", "graded"])
def test_rare_changes_are_covered(cases, start):
    covered, truth = 0, (0.01 - 0.06) * (1 - start)
    for better, worse in itertools.product(range(8), repeat=2):
        if (same := cases - better - worse) >= 0:
            (low, high), _ = difference_interval(+Counter({(start, 1): better, (1, start): worse, (1, 1): same}), 0, 1)
            covered += (low <= truth <= high) * stats.multinomial.pmf([better, worse, same], cases, [0.01, 0.06, 0.93])
    assert covered > 0.95


def test_equal_graded_scores_give_no_false_certainty():
    (low, high), _ = mean_interval({0.9: 10}, 0, 1)
    assert low < 0.8 and 0.9 < high <= 1


def test_the_bootstrap_is_seeded_and_near_the_closed_form():
    tally = {0: 300, 1: 700}
    interval, _ = mean_interval(tally, 0, 1, "bootstrap")
    assert interval == mean_interval(dict(reversed(tally.items())), 0, 1, "bootstrap")[0]
    assert interval == pytest.approx(wilson(700, 1000), abs=0.004)
