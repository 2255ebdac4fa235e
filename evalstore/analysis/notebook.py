"""Lets a notebook show a result, and make a frame of it, though results know nothing of how they are rendered."""

from collections.abc import Callable, Iterable, Mapping
from functools import singledispatch
from typing import TYPE_CHECKING, Any

from evalstore.extras import needing_extra
from evalstore.values import Row

if TYPE_CHECKING:
    import pandas

_MOST_IN_A_REPR = 4


@singledispatch
def notebook_html(result: object) -> str | None:
    """`render.notebook` registers each kind of result here."""
    return None


def short_repr(subject: str, figures: Iterable[str]) -> str:
    shown = list(figures)
    if len(shown) > _MOST_IN_A_REPR:
        shown[_MOST_IN_A_REPR:] = [f"and {len(shown) - _MOST_IN_A_REPR} more"]
    return f"<{subject}: {', '.join(shown) or 'no measures'}>"


def measures_frame(
    measures: Mapping[str, Any], slices: Mapping[str, Mapping[str, Any]], cells: Callable[[Any], Row]
) -> "pandas.DataFrame":
    """A row for each measure. With slices, also one for each of theirs, where `by` and `slice` are filled in."""
    with needing_extra("a pandas frame"):
        import pandas
    whole: Row = {"by": None, "slice": None} if slices else {}
    parts = [({"by": by, "slice": label}, own.measures) for by, each in slices.items() for label, own in each.items()]
    return pandas.DataFrame(
        {"measure": name, **place, **cells(measure)}
        for place, own in [(whole, measures), *parts]
        for name, measure in own.items()
    )
