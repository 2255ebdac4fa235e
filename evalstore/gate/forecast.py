"""The chance that each rule on a measure holds once every case has had all its trials."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from evalstore.analysis.samples import UNKNOWN_STATES
from evalstore.analysis.scored import Scored
from evalstore.gate.comparison import TOLERATED_DROP
from evalstore.gate.order import CaseOrder
from evalstore.gate.stopped import Noise
from evalstore.gate.verdict import ROUNDING
from evalstore.scorers.alignment import ANSWERED, CHANGED, NOT_ASKED
from evalstore.scorers.measures import EXEMPT, Measure, Scores
from evalstore.stats.arrays import Flags, Floats
from evalstore.stats.stopping import (
    DRAWS,
    Stratum,
    Sums,
    Units,
    draw_sums,
    draw_variance,
    padded_end,
    tango_statistic,
    with_more_trials,
)


class Chances(NamedTuple):
    ship: float
    do_not_ship: float


class _CaseValues:
    """One run's values of a measure, case by case, from 0 for the worst to 1 for the best."""

    def __init__(self, scores: Scores, measure: Measure, low: float, high: float, *, is_candidate: bool) -> None:
        shape = (-1, scores.repeats)
        states = np.frombuffer(scores.states.encode(), np.uint8).reshape(shape)
        values = (np.array(measure.values, float).reshape(shape) - low) / (high - low or 1)
        self.trials = 1 - values if measure.scale.lower_is_better else values
        self.asked = asked_cases(scores)
        self.applies = np.ones(len(states), bool)
        if measure.scope:
            self.applies = np.frombuffer(measure.scope.encode(), np.uint8) != ord(EXEMPT)
        # As in the gate, only the candidate's own failure counts as the worst value.
        self.doubtful = np.isnan(values) & (self.asked & self.applies)[:, None]
        # An answer may wait for its verdict until the case is compared.
        self.is_graded = self.asked & ~(np.isnan(values) & (states == ord(ANSWERED))).any(axis=1)
        if is_candidate:
            self.doubtful &= np.isin(states, list(map(ord, UNKNOWN_STATES)))

    def per_case(self, doubtful_value: float) -> Floats:
        means: Floats = np.nan_to_num(np.where(self.doubtful, doubtful_value, self.trials)).mean(axis=1)
        return means

    def noise(self, rows: Flags) -> tuple[float, int]:
        known = self.trials[rows & self.asked & self.applies & ~self.doubtful.any(axis=1)]
        known = np.nan_to_num(known)
        return float(((known - known.mean(axis=1)[:, None]) ** 2).sum()), known.size - len(known)


def asked_cases(scores: Scores) -> Flags:
    states = np.frombuffer(scores.states[:: scores.repeats].encode(), np.uint8)
    return ~np.isin(states, [ord(NOT_ASKED), ord(CHANGED)])


def noise_of(scores: Scores, selected: Flags, trials: int | None) -> Noise:
    """From a run with several trials of each case."""
    squares = {
        each.name: _CaseValues(scores, each, each.scale.low, each.scale.high, is_candidate=True).noise(selected)
        for each in scores.measures
    }
    return Noise(squares, trials)


class MeasureForecast:
    """For one measure on some of the cases. `noises` has None for a run whose system gives the same answers again."""

    def __init__(
        self, scored: Scored, name: str, rows: Flags, order: CaseOrder, noises: Sequence[Noise | None]
    ) -> None:
        places = [place for place, own in enumerate(scored.measures) if name in own]
        scales = [scored.measures[place][name].scale for place in places]
        self._low, self._high = min(scale.low for scale in scales), max(scale.high for scale in scales)
        self._span, self._lower_is_better = self._high - self._low or 1, scales[-1].lower_is_better
        self._sides = [
            _CaseValues(
                scored.scores[place],
                scored.measures[place][name],
                self._low,
                self._high,
                is_candidate=place == places[-1],
            )
            for place in places
        ]
        self._name, self._noises, self._order = name, [noises[place] for place in places], order
        self._asked = np.logical_and.reduce([side.asked for side in self._sides])
        self._rows = np.logical_and.reduce([rows, *(side.applies for side in self._sides)])
        self._random = RandomState(0)
        sizes = self._by_unit(np.ones(len(rows)))
        self._sizes = sizes[sizes > 0]

    @property
    def has_cases(self) -> bool:
        return bool(self._rows.any())

    def of_comparison(self, margin: float | None) -> Chances:
        return self._either_way(partial(self._compared, margin))

    def of_line(self, line: float) -> Chances:
        """For a line that the candidate's mean must reach."""
        share = (line - self._low) / self._span
        return self._either_way(partial(self._held_to, 1 - share if self._lower_is_better else share))

    def of_max_worse(self, most: int) -> Chances:
        return self._either_way(partial(self._counted, most))

    def _either_way(self, chances: Callable[[Sequence[Floats]], Chances]) -> Chances:
        """It ships only with the unluckiest values for the unknowns, and is refused only with the luckiest."""
        if not self.has_cases:
            return Chances(0, 0)
        *baseline, candidate = self._sides
        lucky = chances([*(side.per_case(0) for side in baseline), candidate.per_case(1)])
        if not any(side.doubtful[self._rows].any() for side in self._sides):
            return lucky
        unlucky = chances([*(side.per_case(1) for side in baseline), candidate.per_case(0)])
        return Chances(unlucky.ship, lucky.do_not_ship)

    def _compared(self, margin: float | None, values: Sequence[Floats]) -> Chances:
        """Follows `paired_verdict`."""
        before, after = values
        sums = self._sums(after - before, before, lambda level: (-1, 0, 1) if level is None else (-level, 1 - level))
        sums, cases = self._after_all_trials(sums, (0, 1)), self._sizes.sum()
        seen = np.concatenate([each[self._rows & self._asked] for each in values])
        line = None if margin is None else -margin / self._span
        if cases == len(self._sizes) and np.isin(seen, (0, 1)).all() and not any(self._noises):
            is_worse = tango_statistic(sums, cases, 0) < -1
            is_within = None if line is None else tango_statistic(sums, cases, max(line, -1)) > 1
        else:
            is_worse = padded_end(sums, self._sizes, 1) < 0
            is_within = None if line is None else padded_end(sums, self._sizes, -1) > line
        if is_within is None:
            is_within = ~is_worse & (sums.totals / cases >= -TOLERATED_DROP - ROUNDING)
        return Chances(is_within.mean(), (is_worse & ~is_within).mean())

    def _held_to(self, line: float, values: Sequence[Floats]) -> Chances:
        sums = self._sums(values[-1], values[0] if len(values) > 1 else None, lambda level: (0, 1))
        holds = self._after_all_trials(sums, (-1,)).totals / self._sizes.sum() >= line - ROUNDING
        return Chances(holds.mean(), 1 - holds.mean())

    def _counted(self, most: int, values: Sequence[Floats]) -> Chances:
        before, after = values
        sums = self._sums((after < before).astype(float), before, lambda level: (0,) if level == 0 else (0, 1))
        holds = sums.totals <= most + 0.5
        return Chances(holds.mean(), 1 - holds.mean())

    def _sums(
        self, values: Floats, baseline: Floats | None, prior: Callable[[float | None], tuple[float, ...]]
    ) -> Sums:
        """`prior` gives the values that a case may take, by the baseline's value for it, or None where that is open."""
        totals, sizes = self._by_unit(values), self._by_unit(np.ones(len(values)))
        is_known = (sizes > 0) & (self._by_unit(self._asked) == sizes)
        is_sampled = is_known & (self._by_unit(self._order.is_sampled(self._asked)) > 0)
        strata = (
            Stratum(Units(totals[alike & is_sampled], sizes[alike & is_sampled]), unasked, prior(level))
            for level, alike, waiting in self._levels(baseline, sizes)
            if len(unasked := sizes[waiting & ~is_known & (sizes > 0)])
        )
        return draw_sums(self._random, Units(totals[is_known], sizes[is_known]), strata)

    def _levels(self, baseline: Floats | None, sizes: Floats) -> Iterator[tuple[float | None, Flags, Flags]]:
        """The baseline's mean in each stratum, the units whose answers tell of it, and the units that belong to it.

        A case that the baseline passes can only get worse, so a stored baseline narrows the forecast.
        """
        everything = np.ones(len(sizes), bool)
        if baseline is None:
            yield None, everything, everything
            return
        has_baseline = (sizes > 0) & (self._by_unit(self._sides[0].is_graded | self._asked) == sizes)
        means = self._by_unit(baseline) / np.maximum(sizes, 1)
        for half in (has_baseline & (means < 0.5), has_baseline & (means >= 0.5)):
            if half.any():
                yield float(means[half].mean()), half, half
        yield None, everything, ~has_baseline

    def _after_all_trials(self, sums: Sums, sides: Sequence[int]) -> Sums:
        removed, staying = np.zeros(DRAWS), np.zeros(DRAWS)
        for side in sides:
            noise, trials = self._noises[side], self._sides[side].trials.shape[1]
            if noise and (squares := noise.squares.get(self._name)) and squares[1]:
                variance = draw_variance(self._random, *squares, span=1)
                # A run that cannot be repeated leaves the truth as open as if all its noise were still to go.
                last = max(noise.trials, trials) if noise.trials else np.inf
                removed += variance * (1 / trials - 1 / last)
                staying += variance / last
        return with_more_trials(self._random, sums, self._sizes, removed, staying) if removed.any() else sums

    def _by_unit(self, values: Floats | Flags) -> Floats:
        order = self._order
        return np.bincount(order.places[self._rows], values[self._rows], order.units).astype(np.float64)
