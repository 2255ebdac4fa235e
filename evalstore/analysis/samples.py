"""A measure's values on some of the cases."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from operator import itemgetter
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from evalstore.analysis.pairs import small_integers
from evalstore.scorers.alignment import ANSWERED, NETWORK_ERROR
from evalstore.scorers.checks import Scale
from evalstore.scorers.measures import Measure, Scores, Values

T = TypeVar("T")

# A trial with no value is unknown in these states. In any other, the system itself gave no answer.
UNKNOWN_STATES = (ANSWERED, NETWORK_ERROR)


class Sample(Struct, frozen=True, dict=True):
    """One measure of one run on some cases, trial by trial. `rows` are the cases' places in the dataset."""

    measure: Measure
    scale: Scale
    rows: Sequence[int]
    repeats: int
    values: Values
    states: str

    @cached_property
    def _bytes(self) -> bytes | None:
        return small_integers(self.values)

    @cached_property
    def errors(self) -> int:
        return self.values.count(None) if self._bytes is None else 0

    @cached_property
    def unknown(self) -> list[int]:
        """The places of the trials that say nothing of the system: an outage, a broken grader, a missing verdict."""
        if not self.errors:
            return []
        return [at for at, value in enumerate(self.values) if value is None and self.states[at] in UNKNOWN_STATES]

    @property
    def unknown_rows(self) -> set[int]:
        return {self.rows[at // self.repeats] for at in self.unknown}

    @property
    def awaited_rows(self) -> set[int]:
        """The cases with an answer that a judge or a person has yet to grade."""
        return self.unknown_rows.intersection(trial // self.repeats for trial in self.measure.awaited)

    @property
    def has_figure(self) -> bool:
        """False while it waits for its first verdict."""
        return not self.unknown or self.errors < len(self.values)

    def assuming(self, value: float, places: Sequence[int] | None = None) -> "Sample":
        """With this value for the trials at these places, or else for the unknown ones."""
        values = list(self.values)
        for at in self.unknown if places is None else places:
            values[at] = value
        return replace(self, values=values)

    def without(self, rows: Collection[int]) -> "Sample":
        if not rows:
            return self
        kept = [place for place, row in enumerate(self.rows) if row not in rows]
        trials = trial_rows(kept, self.repeats)
        return replace(
            self,
            rows=picked(self.rows, kept),
            values=picked(self.values, trials),
            states="".join(picked(self.states, trials)),
        )

    def filled(self) -> list[float]:
        worst = self.scale.worst
        return [worst if value is None else value for value in self.values] if self.errors else self.values  # type: ignore[return-value]

    def compact_per_case(self) -> Sequence[float]:
        """`per_case`, as bytes where they can hold it."""
        return self._bytes if self._bytes is not None and self.repeats == 1 else self.per_case()

    def per_case(self) -> list[float]:
        if self.repeats == 1:
            return self.filled()
        trials = zip(*[iter(self.filled())] * self.repeats, strict=True)
        # Equal trials give exactly their value, which a sum and a division need not.
        return [own[0] if own.count(own[0]) == self.repeats else math.fsum(own) / self.repeats for own in trials]


def known_in_all(samples: Sequence[Sample]) -> list[Sample]:
    """Samples of the same cases, without the cases that have an unknown trial in any. Only these may be compared."""
    unknown = set[int]().union(*(taken.unknown_rows for taken in samples))
    return [taken.without(unknown) for taken in samples]


def picked(items: Sequence[T], places: Sequence[int]) -> list[T]:
    return list(itemgetter(*places)(items)) if len(places) > 1 else [items[place] for place in places]


def trial_rows(rows: Sequence[int], repeats: int) -> Sequence[int]:
    return rows if repeats == 1 else [row * repeats + trial for row in rows for trial in range(repeats)]


def sample(scores: Scores, measure: Measure, rows: Sequence[int], scale: Scale | None = None) -> Sample:
    """Of those of the `rows` that the measure applies to."""
    rows, values, states = measure.among(rows), measure.values, scores.states
    if len(rows) * scores.repeats < len(values):
        trials = trial_rows(rows, scores.repeats)
        values = picked(values, trials)
        states = "".join(picked(states, trials)) if scores.has_unanswered else ANSWERED * len(trials)
    return Sample(measure, scale or measure.scale, rows, scores.repeats, values, states)
