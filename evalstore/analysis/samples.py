"""A measure's values on some of the cases."""

import math
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from evalstore.scorers.alignment import ANSWERED
from evalstore.scorers.checks import Scale
from evalstore.scorers.measures import Measure, Scores, Values


class Sample(Struct, frozen=True, dict=True):
    """One measure of one run on some cases, trial by trial. `rows` are the cases' places in the dataset."""

    measure: Measure
    scale: Scale
    rows: Sequence[int]
    repeats: int
    values: Values
    states: str

    @cached_property
    def errors(self) -> int:
        return self.values.count(None)

    def filled(self) -> list[float]:
        worst = self.scale.worst
        return [worst if value is None else value for value in self.values] if self.errors else self.values  # type: ignore[return-value]

    def per_case(self) -> list[float]:
        if self.repeats == 1:
            return self.filled()
        trials = zip(*[iter(self.filled())] * self.repeats, strict=True)
        # Equal trials give exactly their value, which a sum and a division need not.
        return [own[0] if own.count(own[0]) == self.repeats else math.fsum(own) / self.repeats for own in trials]


def trial_rows(rows: Sequence[int], repeats: int) -> Sequence[int]:
    return rows if repeats == 1 else [row * repeats + trial for row in rows for trial in range(repeats)]


def sample(scores: Scores, measure: Measure, rows: Sequence[int], scale: Scale | None = None) -> Sample:
    """Of those of the `rows` that the measure applies to."""
    rows, values, states = measure.among(rows), measure.values, scores.states
    if len(rows) * scores.repeats < len(values):
        trials = trial_rows(rows, scores.repeats)
        values = list(map(values.__getitem__, trials))
        states = "".join(map(states.__getitem__, trials)) if scores.has_unanswered else ANSWERED * len(trials)
    return Sample(measure, scale or measure.scale, rows, scores.repeats, values, states)
