"""Where things go in a plot. Places are percentages, so a plot fits any width and its text keeps its size."""

import math
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple, Self, TypeAlias

from evalstore.analysis.diff import Diff
from evalstore.analysis.figures import MeasureDiff, MeasureScore
from evalstore.analysis.score import Score
from evalstore.render.measures import measure_label

Figures: TypeAlias = MeasureDiff | MeasureScore
# A label, the measure's name, the slice's field and label if it is one, and the figures.
ForestRow: TypeAlias = tuple[str, str, tuple[str, str] | None, Figures]

# Room for a mark or a tick's label at either end.
_MARGIN = 6


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float], steps: int = 4) -> Self:
        """With round ticks at both ends. Decimals, unlike logarithms, are the same on every machine."""
        ends = sorted(Decimal(repr(value)) for value in values)
        low, high = ends[0], ends[-1] if ends[-1] > ends[0] else ends[0] + (abs(ends[0]) or 1)
        rough = (high - low) / steps
        step = next(each for digit in (1, 2, 5, 10) if (each := Decimal(digit).scaleb(rough.adjusted())) >= rough)
        ticks = [float(step * count) for count in range(math.floor(low / step), math.ceil(high / step) + 1)]
        return cls(ticks[0], ticks[-1], ticks)

    def percent(self, value: float) -> float:
        return _MARGIN + (100 - 2 * _MARGIN) * (value - self.low) / ((self.high - self.low) or 1)

    def x(self, value: float) -> str:
        return f"{self.percent(value):.2f}%"

    def y(self, value: float) -> str:
        return f"{100 - self.percent(value):.2f}%"


class Forest(NamedTuple):
    """Differences on one axis. Where the measures' ranges differ, each is drawn as a share of its own."""

    axis: Axis
    is_relative: bool

    @classmethod
    def of(cls, measures: Sequence[MeasureDiff]) -> Self:
        is_relative = len(set(map(_span, measures))) > 1
        ends = (end / (_span(each) if is_relative else 1) for each in measures for end in each.interval or ())
        return cls(Axis.over([0, *filter(math.isfinite, ends)]), is_relative)

    def x(self, measure: MeasureDiff, value: float) -> str:
        scaled = value / (_span(measure) if self.is_relative else 1)
        return self.axis.x(min(max(scaled, self.axis.low), self.axis.high))


def _span(measure: MeasureDiff) -> float:
    low, high = measure.candidate_score.range
    return high - low


def is_crowded(place: tuple[float, float], labelled: Iterable[tuple[float, float]]) -> bool:
    """Whether a label at this place, in percent, would run into one of the others."""
    return any(abs(place[0] - x) < 18 and abs(place[1] - y) < 4 for x, y in labelled)


def tick_text(value: float) -> str:
    return f"{value:,.10g}".replace("-", "−")


def forest_rows(result: Diff | Score, sliced: Collection[str], fields: Collection[str]) -> list[ForestRow]:
    """Each measure, and under those that are `sliced`, their slices by these `fields`."""
    rows: list[ForestRow] = []
    for name, each in result.measures.items():
        score = each.candidate_score if isinstance(each, MeasureDiff) else each
        rows.append((measure_label(name, score), name, None, each))
        if name in sliced:
            for field in fields:
                rows += slice_rows(result, name, field)
    return rows


def slice_rows(result: Diff | Score, name: str, field: str) -> list[ForestRow]:
    slices = result.slices[field].items()
    return [(label, name, (field, label), part.measures[name]) for label, part in slices if name in part.measures]
