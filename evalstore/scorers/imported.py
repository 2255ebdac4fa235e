"""The scores that came with a run, as measures."""

import math
from collections.abc import Iterable

from msgspec.structs import replace

from evalstore.runs.record import Run
from evalstore.scorers.batches import TrialBatch
from evalstore.scorers.checks import Scale, whole_if_possible
from evalstore.scorers.measures import APPLIES, EXEMPT, IMPORTED_SUFFIX, Measure, Values, scope_unless_whole
from evalstore_objects import InputError

MAX_IMPORTED_MEASURES = 1000


def beside(imported: Measure, own: Measure | None, run: Run) -> Measure:
    """An imported measure whose name a scorer has too. A plain table states no direction, so it takes the scorer's."""
    scale = imported.scale
    if own and not run.settings.log:
        scale = replace(scale, lower_is_better=own.scale.lower_is_better)
    return replace(imported, name=imported.name + IMPORTED_SUFFIX, scale=scale)


class ImportedScores:
    """Gathers them batch by batch. A name may first turn up in any batch."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._values: dict[str, Values] = {}
        self._given: dict[str, list[bool]] = {}
        self._answered: list[bool] = []

    def add(self, batch: TrialBatch) -> None:
        column, answered = batch.trials.get("scores", []), batch.wanted
        given = [(scores if flag else None) or {} for scores, flag in zip(column, answered, strict=False)]
        # A failed trial's names count too: where every call failed, its errors still need a measure to be shown in.
        for name in set[str]().union(*filter(None, column)) - self._values.keys():
            self._values[name], self._given[name] = [None] * len(self._answered), [False] * len(self._answered)
        if len(self._values) > MAX_IMPORTED_MEASURES:
            raise InputError(
                f"{self._run.id} has more than {MAX_IMPORTED_MEASURES:,} names of scores",
                "keep those that you compare, and put the rest in the output",
            )
        for name, values in self._values.items():
            values += (value if math.isfinite(value := scores.get(name, math.nan)) else None for scores in given)
            self._given[name] += (name in scores for scores in given)
        self._answered += answered

    def measures(self) -> Iterable[Measure]:
        log = self._run.settings.log
        for name in sorted(self._values, key=lambda name: (name not in ("primary", "pass"), name)):
            # They state no range, so it is 0 to 1, widened to hold every value.
            ends = {0, 1, *(value for value in self._values[name] if value is not None)}
            scale = Scale(float(min(ends)), float(max(ends)), bool(log and name in log.lower_is_better))
            is_skipping = bool(log and name in log.skipped)
            values = self._without_skipped(name) if is_skipping else self._values[name]
            scope = self._scope(name) if is_skipping or (log and log.scores_vary) else None
            yield Measure(name, None, scale, values, scope)

    def _without_skipped(self, name: str) -> Values:
        """A skipped trial takes the mean of its case's scored ones, and so leaves the case's value as it is."""
        values, repeats = list(self._values[name]), self._run.repeats
        for first in range(0, len(values), repeats):
            scored = [value for value in values[first : first + repeats] if value is not None]
            for trial, _ in enumerate(values[first : first + repeats], first):
                if scored and self._answered[trial] and not self._given[name][trial]:
                    values[trial] = whole_if_possible(math.fsum(scored) / len(scored))
        return values

    def _scope(self, name: str) -> str | None:
        """A case that was answered every time, and never got this score, has no such check."""
        due = (given or not answered for given, answered in zip(self._given[name], self._answered, strict=True))
        return scope_unless_whole(
            [APPLIES if any(own) else EXEMPT for own in zip(*[due] * self._run.repeats, strict=True)]
        )
