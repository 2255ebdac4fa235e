"""A table of measures, repeated for each slice of a score or of a diff."""

from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

from evalstore.analysis.figures import MeasureDiff, MeasureScore
from evalstore.render.document import Grid

MANY_SLICES = "A slice is called better or worse only after correcting for multiple comparisons."
# As pins with the first layout have it.
EARLIER_MANY_SLICES = "A slice is called better or worse only if that holds when all the slices are allowed for."

M = TypeVar("M", bound=MeasureScore | MeasureDiff, covariant=True)


class SliceFigures(Protocol[M]):
    @property
    def measures(self) -> Mapping[str, M]: ...


def slices_grid(field: str, slices: Mapping[str, SliceFigures[M]], grid_of: Callable[[Mapping[str, M]], Grid]) -> Grid:
    """`grid_of`'s rows for each slice by one field, after its label and the number of cases behind each figure."""
    rows = []
    for label, part in slices.items():
        for name, figures in part.measures.items():
            rows += [(label, str(_cases(figures)), *row) for row in grid_of({name: figures}).rows]
    columns = grid_of({})
    return Grid(rows, (field, "cases", *columns.header), right=[1, *(place + 2 for place in columns.right)])


def _cases(figures: MeasureScore | MeasureDiff) -> int:
    return figures.candidate_score.cases if isinstance(figures, MeasureDiff) else figures.cases


def grid_with_slices(
    measures: Mapping[str, M],
    slices: Mapping[str, Mapping[str, SliceFigures[M]]],
    grid_of: Callable[[Mapping[str, M]], Grid],
) -> Grid:
    """One table of the whole and of the slices by every field, where a row's first cell names its slice."""
    whole = grid_of(measures)
    rows = list(whole.rows)
    for field, parts in slices.items():
        for label, part in parts.items():
            rows += [(f"{name}, {field} = {label}", *rest) for name, *rest in grid_of(part.measures).rows]
    return Grid(rows, whole.header, whole.right)
