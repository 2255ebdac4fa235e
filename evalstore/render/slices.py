"""A table of measures, repeated for each slice of a score or of a diff."""

from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

from evalstore.render.document import Grid

MANY_SLICES = "A slice is called better or worse only after correcting for multiple comparisons."
# As pins with the first layout have it.
EARLIER_MANY_SLICES = "A slice is called better or worse only if that holds when all the slices are allowed for."

# A measure's score, or its difference.
M = TypeVar("M", covariant=True)


class SliceFigures(Protocol[M]):
    @property
    def cases(self) -> int: ...
    @property
    def measures(self) -> Mapping[str, M]: ...


def slices_grid(field: str, slices: Mapping[str, SliceFigures[M]], grid_of: Callable[[Mapping[str, M]], Grid]) -> Grid:
    """The rows that `grid_of` makes for each slice by one field, after the slice's label and its number of cases."""
    rows = []
    for label, part in slices.items():
        rows += [(label, str(part.cases), *row) for row in grid_of(part.measures).rows]
    columns = grid_of({})
    return Grid(rows, (field, "cases", *columns.header), right=[1, *(place + 2 for place in columns.right)])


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
