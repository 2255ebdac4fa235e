"""How reliable is a run, over its trials? A trial passes with the measure's best value."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from evalstore.analysis.basis import Basis
from evalstore.analysis.run_info import RunInfo, run_info
from evalstore.analysis.samples import Sample
from evalstore.analysis.scored import Coverage, Scored
from evalstore.scorers.checks import PASS_OR_FAIL
from evalstore.stats.intervals import Interval, mean, mean_interval, variance
from evalstore.stats.passes import all_of, any_of
from evalstore.text import naturally


class MeasureRepeats(Struct, frozen=True, kw_only=True):
    """By k: the chance that any of k trials passes, and that all do. A case with an unknown trial is left out."""

    cases: int
    pass_at: dict[str, float]
    pass_all: dict[str, float]
    pass_at_intervals: dict[str, Interval]
    pass_all_intervals: dict[str, Interval]
    # The measure's mean in each trial, and their standard deviation.
    trial_means: dict[str, float]
    spread: float | None
    # The cases that passed in some trials and not in others.
    unstable: list[str]
    errors: int
    unknown: list[str]


class Repeats(Struct, frozen=True, kw_only=True):
    run: str
    cases: int
    split: str
    trials: int
    left_out: Coverage
    measures: dict[str, MeasureRepeats]
    slices: dict[str, dict[str, dict[str, MeasureRepeats]]]
    info: RunInfo


def passes(taken: Sample) -> list[int]:
    """For each case, how many of its trials passed."""
    best = taken.scale.best
    return [own.count(best) for own in zip(*[iter(taken.values)] * taken.repeats, strict=True)]


def unstable_rows(whole: Sample) -> list[int]:
    """The cases that passed in some trials and not in others, and have no unknown one."""
    taken = whole.without(whole.unknown_rows)
    return [row for row, count in zip(taken.rows, passes(taken), strict=True) if 0 < count < taken.repeats]


def repeats(scored: Scored, by: Sequence[str]) -> Repeats:
    scored.require_cases()
    [run] = scored.runs

    def measures_on(rows: Sequence[int] | None) -> dict[str, MeasureRepeats]:
        return {name: _of(taken, scored, run.trial_labels) for name, [taken] in scored.applying(rows).items()}

    return Repeats(
        run=run.id,
        cases=len(scored.rows),
        split=scored.split,
        trials=run.repeats,
        left_out=scored.left_out[0],
        measures=measures_on(None),
        slices={
            field: {label: measures_on(rows) for label, rows in groups.items()}
            for field, groups in scored.slices(by).items()
        },
        info=run_info(run),
    )


def _of(whole: Sample, scored: Scored, labels: list[str]) -> MeasureRepeats:
    taken = whole.without(whole.unknown_rows)
    counts, values, ids = passes(taken), taken.filled(), scored.dataset.ids
    some_pass, all_pass = (
        dict(_by_k(chances, counts, taken, scored.basis)) if taken.measure.has_fixed_best else {}
        for chances in (any_of, all_of)
    )
    means = {label: math.fsum(values[at :: taken.repeats]) / len(counts) for at, label in enumerate(labels) if counts}
    return MeasureRepeats(
        cases=len(counts),
        pass_at={k: value for k, (value, _) in some_pass.items()},
        pass_all={k: value for k, (value, _) in all_pass.items()},
        pass_at_intervals={k: interval for k, (_, interval) in some_pass.items()},
        pass_all_intervals={k: interval for k, (_, interval) in all_pass.items()},
        trial_means=means,
        spread=math.sqrt(variance(Counter(means.values()))) if means else None,
        unstable=naturally(map(ids.__getitem__, unstable_rows(taken))),
        errors=whole.errors,
        unknown=naturally(map(ids.__getitem__, whole.unknown_rows)),
    )


def _by_k(
    chances: Callable[[int, int], Iterator[float]], counts: list[int], taken: Sample, basis: Basis
) -> Iterator[tuple[str, tuple[float, Interval]]]:
    cases = Counter(counts)
    for k, found in enumerate(zip(*(chances(count, taken.repeats) for count in cases), strict=True), 1):
        chance = dict(zip(cases, found, strict=True))
        if basis.clusters:
            per_case = list(map(chance.__getitem__, counts))
            counted = Counter(per_case)
            yield str(k), (mean(counted), basis.interval_of(per_case, counted, taken.rows, PASS_OR_FAIL)[0])
            continue
        tally: Counter[float] = Counter()
        for count, number in cases.items():
            tally[chance[count]] += number
        yield str(k), (mean(tally), mean_interval(tally, 0, 1, basis.method)[0])
