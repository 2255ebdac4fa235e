"""How often does each default 95% interval hold the truth? A seeded simulation, through the code that commands use.

Exits 1 if any setting's coverage is under 93%, or if a candidate that is worse by the margin ships over 5% of the time.
"""

import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np

from evalstore.gate.comparison import paired_verdict
from evalstore.stats.intervals import clustered_t, difference_interval, mean_interval
from evalstore.stats.passes import all_of, any_of

SIZES = (10, 20, 30, 100, 300, 1000)
DRAWS = 4000
RATES = np.linspace(0.01, 0.99, 50)
# The shares of cases that get better and worse. The first two are rare changes.
MOVES = ((0.01, 0.06), (0, 0.03), (0.1, 0.1), (0.05, 0.2), (0.3, 0.1))


def sizes_of(random, cases, kind):
    """Each case's cluster: five to a cluster, or of very unequal sizes."""
    if kind == "even":
        return np.arange(cases) // 5
    weights = 1 / np.arange(1, cases // 3 + 2)
    return random.choice(len(weights), cases, p=weights / weights.sum())


def moved(chance, better, worse):
    """A baseline and a candidate of passes and fails."""
    before = (chance >= better) & (chance < 0.8)
    return before * 1.0, np.where(chance < better, 1.0, np.where(chance < better + worse, 0.0, before))


def shared(random, clusters, strength):
    """Uniform values, each of which is its cluster's with this chance."""
    own = random.random(len(clusters))
    return np.where(random.random(len(clusters)) < strength, random.random(clusters.max() + 1)[clusters], own)


# Each setting gives the values of one run or of two, the clusters if any, and the truth.


def pass_rate(random, cases):
    rate = random.choice(RATES)
    return [(random.random(cases) < rate) * 1.0], None, rate


def graded(a, b, random, cases):
    return [random.beta(a, b, cases).round(3)], None, a / (a + b)


def rarely_zero(share, random, cases):
    return [np.where(random.random(cases) < share, 0, 0.9)], None, 0.9 * (1 - share)


def repeated(a, b, random, cases):
    return [random.binomial(4, random.beta(a, b, cases)) / 4], None, a / (a + b)


@cache
def chances(estimator):
    return np.array([list(estimator(passed, 5))[2] for passed in range(6)])


def three_trials(estimator, a, b, random, cases):
    first = a if estimator is all_of else b
    every = np.prod([(first + n) / (a + b + n) for n in range(3)])
    return (
        [chances(estimator)[random.binomial(5, random.beta(a, b, cases))]],
        None,
        every if estimator is all_of else 1 - every,
    )


def clustered_rate(kind, strength, rate, random, cases):
    clusters = sizes_of(random, cases, kind)
    return [(shared(random, clusters, strength) < rate) * 1.0], clusters, rate


def paired(better, worse, random, cases):
    return moved(random.random(cases), better, worse), None, better - worse


def paired_graded(better, worse, random, cases):
    return [0.05 + 0.9 * side for side in moved(random.random(cases), better, worse)], None, 0.9 * (better - worse)


def paired_smooth(drop, random, cases):
    before = random.uniform(0.3, 0.8, cases).round(2)
    return [before, (before - drop + random.uniform(-0.2, 0.2, cases)).round(2)], None, -drop


def paired_repeated(better, worse, random, cases):
    rates = [0.02 + 0.96 * side for side in moved(random.random(cases), better, worse)]
    return [random.binomial(3, rate) / 3 for rate in rates], None, 0.96 * (better - worse)


def paired_clustered(kind, strength, better, worse, random, cases):
    clusters = sizes_of(random, cases, kind)
    return moved(shared(random, clusters, strength), better, worse), clusters, better - worse


def a_few_worse(setting, counts, random, cases):
    """So few expected that many sets show none, which is the hardest case for an interval."""
    return setting(0, random.choice(counts) / cases, random, cases)


FEW = (2, 3, 4, 6)
SHAPES = ((2, 2), (8, 1), (0.3, 0.3), (0.5, 0.05))
CLUSTERINGS = [(kind, strength) for kind in ("even", "uneven") for strength in (0.5, 1)]
SETTINGS = {
    "Pass rate, over rates": [pass_rate],
    "Graded mean": [
        *(partial(graded, *shape) for shape in SHAPES),
        partial(rarely_zero, 0.02),
        partial(rarely_zero, 0.1),
    ],
    "Mean of repeats": [partial(repeated, *shape) for shape in SHAPES],
    "pass@3 and pass^3": [partial(three_trials, each, *shape) for each in (any_of, all_of) for shape in SHAPES[:3]],
    "Clustered rate": [partial(clustered_rate, *how, rate) for how in CLUSTERINGS for rate in (0.5, 0.95)],
    "Paired pass or fail": [partial(paired, *moves) for moves in MOVES],
    "Paired graded": [*(partial(paired_graded, *moves) for moves in MOVES), partial(paired_smooth, 0.05)],
    "Paired repeats": [partial(paired_repeated, *moves) for moves in MOVES],
    "Paired pass or fail, over 2 to 6 worse": [partial(a_few_worse, paired, FEW)],
    "Paired graded or repeats, 2 to 6 worse": [
        partial(a_few_worse, each, [count]) for each in (paired_graded, paired_repeated) for count in FEW
    ],
    "Paired clustered": [partial(paired_clustered, *how, *moves) for how in CLUSTERINGS for moves in MOVES[:4]],
}


def interval_of(sides, clusters):
    values = sides[0] if len(sides) == 1 else sides[1] - sides[0]
    if clusters is not None and (sizes := np.bincount(clusters)).max() > 1:
        means = np.bincount(clusters, values)[sizes > 0] / sizes[sizes > 0]
        tally = Counter(zip(means.tolist(), sizes[sizes > 0].tolist(), strict=True))
        return clustered_t(tally, 0, 1) if len(sides) == 1 else clustered_t(tally, -1, 1)
    if len(sides) == 1:
        return mean_interval(Counter(values.tolist()), 0, 1)[0]
    return difference_interval(Counter(zip(*(side.tolist() for side in sides), strict=True)), 0, 1)[0]


def simulate(job):
    """The share of intervals that cover, and of gates that ship where the margin is the true drop."""
    seed, (_, setting, cases) = job
    random, covered, shipped = np.random.default_rng([2026, seed]), 0, 0
    for _ in range(DRAWS):
        sides, clusters, truth = setting(random, cases)
        low, high = interval_of(sides, clusters)
        covered += low <= truth <= high
        if len(sides) == 2 and truth < 0:
            shipped += paired_verdict((sides[1] - sides[0]).mean(), (low, high), -truth, 1) == "ship"
    return covered / DRAWS, shipped / DRAWS


def main():
    jobs = [(name, setting, cases) for name, settings in SETTINGS.items() for setting in settings for cases in SIZES]
    coverage, shipping = defaultdict(list), defaultdict(list)
    with ProcessPoolExecutor() as processes:
        for (name, _, cases), (covered, shipped) in zip(jobs, processes.map(simulate, enumerate(jobs)), strict=True):
            coverage[name, cases].append(covered)
            shipping[name].append(shipped)
    print(
        f"| Lowest coverage, by cases | {' | '.join(f'{cases:,}' for cases in SIZES)} | Ships at the margin, at most |"
    )
    print("|---" * (len(SIZES) + 2) + "|")
    for name in SETTINGS:
        lowest = " | ".join(f"{min(coverage[name, cases]):.3f}" for cases in SIZES)
        print(f"| {name} | {lowest} | {f'{max(shipping[name]):.3f}' * name.startswith('Paired')} |")
    sys.exit(min(map(min, coverage.values())) < 0.93 or max(map(max, shipping.values())) > 0.05)


if __name__ == "__main__":
    main()
