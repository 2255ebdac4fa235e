"""Three or more runs, none of which is the baseline: their standings, and the difference between each two."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from msgspec import Struct

from evalstore.analysis.figures import MeasureDiff, measure_diff
from evalstore.analysis.grades import corrected_diff
from evalstore.analysis.scored import Scored
from evalstore.analysis.standings import Standings, standings

# Of more runs than this, each is compared only with the best.
MOST_IN_PAIRS = 8


class PairDiff(Struct, frozen=True):
    """`run` less `against`, on the cases that both have. Its direction allows for every pair of the runs."""

    run: str
    against: str
    diff: MeasureDiff


class Comparison(Struct, frozen=True):
    standings: Standings
    # By measure.
    pairs: dict[str, list[PairDiff]]

    def by_run(self) -> dict[str, dict[str, dict[str, MeasureDiff]]]:
        found: dict[str, dict[str, dict[str, MeasureDiff]]] = {}
        for measure, pairs in self.pairs.items():
            for pair in pairs:
                found.setdefault(measure, {}).setdefault(pair.run, {})[pair.against] = pair.diff
        return found


def comparison(scored: Scored, by: Sequence[str]) -> Comparison:
    """Runs go by their systems' names, or by their IDs where two share one. A ref may move, so none is used."""
    scored.require_cases()
    systems = [run.settings.system for run in scored.runs]
    names = [name if systems.count(name) == 1 else run.id for name, run in zip(systems, scored.runs, strict=True)]
    table = standings(lambda places: scored.only(*places), names, by)
    return Comparison(table, {measure: list(_pairs(scored, table, measure)) for measure in table.measures})


def _pairs(scored: Scored, table: Standings, measure: str) -> Iterator[PairDiff]:
    """In each pair, the run that is further behind the best is held against the other."""
    ranking = table.measures[measure]
    behind = {place: abs(gap.difference) for place, gap in enumerate(ranking.gaps) if gap}
    known = sum(measure in own.measures and own.measures[measure].mean is not None for own in table.runs)
    family = known * (known - 1) // 2
    every = list(combinations([ranking.best, *sorted(behind, key=behind.__getitem__)], 2))
    for ahead, other in every:
        if ahead == ranking.best or len(behind) < MOST_IN_PAIRS:
            pair = scored.only(ahead, other)
            old, new = pair.samples(measure)
            if old.rows:
                diff = measure_diff(old, new, pair.dataset.ids, pair.basis, family)
                yield PairDiff(table.names[other], table.names[ahead], corrected_diff(pair, measure, diff))
