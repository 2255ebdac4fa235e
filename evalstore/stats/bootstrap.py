"""The percentile bootstrap. It is too narrow on small sets, so it is never the default."""

import math
from collections.abc import Mapping

import numpy as np

RESAMPLES = 2000
SEED = 2026


def percentile_bootstrap(tally: Mapping[float, float]) -> tuple[float, float]:
    values = np.array(sorted(tally), dtype=np.float64)
    value_of_case = np.repeat(np.arange(len(values)), [int(tally[value]) for value in sorted(tally)])
    cases = len(value_of_case)
    # A bit generator's raw stream is fixed for good; those of Generator's methods are not.
    generator = np.random.PCG64(SEED)
    means = []
    for _ in range(RESAMPLES):
        picks = (generator.random_raw(cases) >> np.uint64(32)) * np.uint64(cases) >> np.uint64(32)
        counts = np.bincount(value_of_case[picks.astype(np.intp)], minlength=len(values))
        means.append(math.fsum((counts * values).tolist()) / cases)
    means.sort()
    return means[RESAMPLES // 40 - 1], means[-(RESAMPLES // 40)]
