"""What intervals rest on."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

from evalstore.analysis.samples import Sample
from evalstore.scorers.checks import Scale
from evalstore.stats.intervals import (
    ClusterTally,
    Interval,
    Method,
    PairTally,
    Tally,
    clustered_t,
    difference_interval,
    mean_interval,
    runs_interval,
    tally_clusters,
)
from evalstore_objects import InputError


class Basis:
    """The unit is the case, or its cluster. `clusters` has a value for each case of the dataset."""

    unit = "case"
    # Whether a score that came with a run is another tool's.
    scores_are_imported = True

    def __init__(self, method: Method = "default", clusters: Sequence[Hashable] | None = None) -> None:
        self.method, self.clusters = method, clusters

    def interval_of(
        self, per_case: Sequence[float], tally: Tally, rows: Sequence[int], scale: Scale
    ) -> tuple[Interval, str]:
        """Of the mean of a value for each of these cases, with the name of the method."""
        if clusters := self._by_cluster(per_case, rows):
            return clustered_t(clusters, scale.low, scale.high), "clustered t"
        return mean_interval(tally, scale.low, scale.high, self.method)

    def score_interval(self, taken: Sample, per_case: Sequence[float], tally: Tally) -> tuple[Interval, str]:
        return self.interval_of(per_case, tally, taken.rows, taken.scale)

    def difference_interval(
        self, baseline: Sample, candidate: Sample, pairs: PairTally, alpha: float
    ) -> tuple[Interval, str]:
        """`pairs` counts the cases that have each pair of values."""
        low, high = baseline.scale.low, baseline.scale.high
        if self.clusters:
            changes = [new - old for old, new in zip(baseline.per_case(), candidate.per_case(), strict=True)]
            if clusters := self._by_cluster(changes, baseline.rows):
                return clustered_t(clusters, low - high, high - low, alpha), "clustered t"
        return difference_interval(pairs, low, high, self.method, alpha)

    def unbounded_interval(self, per_case: Sequence[float], rows: Sequence[int]) -> Interval:
        """Of the mean of a value with no range, such as a change in cost."""
        clusters = self._by_cluster(per_case, rows)
        if not clusters:
            return runs_interval(per_case)
        # A cluster counts by its size, so each is moved from the mean by its share of the cases.
        centre, usual_size = math.fsum(per_case) / len(per_case), len(per_case) / sum(clusters.values())
        each = Counter(clusters).elements()
        return runs_interval([centre + (value - centre) * size / usual_size for value, size in each])

    def passed(self, tally: Counter[float], scale: Scale) -> int | None:
        """How many cases have the best value, where each has 0 or 1."""
        return tally[scale.best] if (scale.low, scale.high) == (0, 1) and tally[0] + tally[1] == tally.total() else None

    def units_in(self, cases: int) -> int:
        return cases

    def span(self, scale_range: Interval, baseline_mean: float) -> float:
        """What a drop is a share of."""
        return scale_range[1] - scale_range[0]

    def require_cases_to_add(self) -> None:
        """Raises InputError where more cases cannot narrow an interval."""

    def _by_cluster(self, values: Sequence[float], rows: Sequence[int]) -> ClusterTally | None:
        return None if self.clusters is None else tally_clusters(map(self.clusters.__getitem__, rows), values)


class BenchmarkBasis(Basis):
    """A benchmark has one case, so the unit is a run of its script. It has no range but its own size."""

    unit = "run"
    scores_are_imported = False

    def __init__(self, method: Method, fewest_runs: int) -> None:
        super().__init__(method)
        self._fewest_runs = fewest_runs

    def score_interval(self, taken: Sample, per_case: Sequence[float], tally: Tally) -> tuple[Interval, str]:
        return runs_interval(taken.filled()), "t over runs"

    def difference_interval(
        self, baseline: Sample, candidate: Sample, pairs: PairTally, alpha: float
    ) -> tuple[Interval, str]:
        return runs_interval(candidate.filled(), baseline.filled()), "Welch's t over runs"

    def passed(self, tally: Counter[float], scale: Scale) -> None:
        return None

    def units_in(self, cases: int) -> int:
        return self._fewest_runs

    def span(self, scale_range: Interval, baseline_mean: float) -> float:
        return abs(baseline_mean)

    def require_cases_to_add(self) -> None:
        raise InputError("a benchmark has no cases to add", "narrow its interval with --repeats")
