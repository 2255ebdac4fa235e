"""The order in which `decide` asks the cases. It is fixed before any answer is seen."""

from collections.abc import Hashable, Sequence

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from evalstore.analysis.scored import clusters_of
from evalstore.cases.dataset import Dataset
from evalstore.stats.arrays import Flags

_FEWEST_IN_A_STEP = 10
_FIRST_SAMPLE = 20


class CaseOrder:
    """Clusters with a critical case come first, then the others by a hash of their name.

    A case that has no cluster is one by itself, under its id. So a new case moves no other.
    """

    def __init__(
        self,
        ids: Sequence[str],
        selected: Sequence[bool],
        critical: Sequence[object],
        clusters: Sequence[Hashable] | None,
    ) -> None:
        self.selected = np.array(selected, bool)
        rows = np.flatnonzero(self.selected)
        names = [
            ids[row] if not clusters or isinstance(clusters[row], int) else f"\0{clusters[row]}"
            for row in rows.tolist()
        ]
        digests = b"".join(blake3(name.encode(errors="surrogatepass")).digest(8) for name in names)
        _, units = np.unique(np.frombuffer(digests, ">u8"), return_inverse=True)
        self.critical = self.selected & np.array(list(map(bool, critical))) if critical else np.zeros(len(ids), bool)
        is_first = np.bincount(units, self.critical[rows]) > 0
        places = np.empty(len(is_first), np.intp)
        places[np.argsort(~is_first, kind="stable")] = np.arange(len(is_first))
        # For each row of the dataset, the place of its cluster in the order. It is −1 outside the split.
        self.places: NDArray[np.intp] = np.full(len(ids), -1)
        self.places[rows] = places[units]
        self.units, self.critical_units = len(is_first), int(is_first.sum())

    def first(self, units: int) -> Flags:
        flags: Flags = self.selected & (self.places < units)
        return flags

    def reached(self, asked: Flags) -> int:
        """How many clusters from the start have had every case asked."""
        return int(self.places[self.selected & ~asked].min(initial=self.units))

    def is_sampled(self, asked: Flags) -> Flags:
        """The asked cases that are a random sample: not the critical ones, nor any that were picked in another way."""
        return self.first(self.reached(asked)) & (self.places >= self.critical_units)

    def next_step(self, asked: Flags, growth: float) -> Flags:
        """The cases to have asked at the next look. The sample grows by the factor `growth`."""
        reached, critical = self.reached(asked), self.critical_units
        if reached < critical:
            return asked | self.first(min(critical, max(reached + _FEWEST_IN_A_STEP, 2 * reached)))
        sampled = reached - critical
        due = max(sampled + _FEWEST_IN_A_STEP, round(sampled * growth), _FIRST_SAMPLE, self.units // 100)
        wanted = asked | self.first(critical + due)
        return self.selected if self.is_nearly_all(wanted) else wanted

    def is_nearly_all(self, asked: Flags) -> bool:
        """Whether too few cases are left for it to be worth a run that has stopped early."""
        return int((self.selected & ~asked).sum()) < _FEWEST_IN_A_STEP


def order_of(dataset: Dataset, splits: set[str], cluster: str | None) -> CaseOrder:
    critical = dataset.table.column("critical") if "critical" in dataset.table else []
    return CaseOrder(dataset.ids, dataset.flags(splits), critical, clusters_of(dataset, cluster) if cluster else None)
