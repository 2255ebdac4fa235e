"""Precision, recall and F1, over trials. A trial with no answer, or with one that is no class, is a miss."""

import math
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from evalstore.scorers.comparing import class_name
from evalstore.scorers.measures import Classes, Measure

OTHER = "(other)"


class ClassFigures(Struct, frozen=True):
    precision: float
    recall: float
    f1: float
    support: int


class Confusion(Struct, frozen=True):
    """The totals are the positive class's, or else the plain mean over the classes that occur."""

    precision: float
    recall: float
    f1: float
    positive: str | None
    classes: dict[str, ClassFigures]
    # Counts by expected class, then by the class given.
    table: dict[str, dict[str, int]]


def confusion(measure: Measure, classes: Classes, trials: Sequence[int], repeats: int) -> Confusion:
    pairs = Counter((classes.expected[trial // repeats], classes.given[trial]) for trial in trials)
    expected: Counter[int | None] = Counter()
    given: Counter[int | None] = Counter()
    table: dict[str, dict[str, int]] = {name: {} for name in classes.names}
    for (wanted, found), count in pairs.items():
        if wanted is not None:
            expected[wanted] += count
            given[found] += count
            table[classes.names[wanted]][OTHER if found is None else classes.names[found]] = count
    positive = measure.option("positive")
    positive = positive and class_name(positive)
    figures = {
        name: ClassFigures(
            pairs[at, at] / (given[at] or 1),
            pairs[at, at] / (expected[at] or 1),
            2 * pairs[at, at] / (given[at] + expected[at] or 1),
            expected[at],
        )
        for at, name in enumerate(classes.names)
        if given[at] or expected[at] or name == positive
    }
    counted = [figures[positive]] if positive else list(figures.values())
    totals = (
        math.fsum(getattr(each, name) for each in counted) / (len(counted) or 1)
        for name in ("precision", "recall", "f1")
    )
    precision, recall, f1 = totals
    return Confusion(
        precision, recall, f1, positive, figures, {name: dict(sorted(table[name].items())) for name in figures}
    )
