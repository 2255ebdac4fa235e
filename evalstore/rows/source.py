"""What every reader gives: batches of rows that know their place in the file."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from evalstore_objects import InputError

Row: TypeAlias = dict[str, Any]

# Small enough that a batch stays in the processor's cache through all the passes over it.
BATCH_BYTES = 512 << 10


class Batch(NamedTuple):
    rows: list[Row]
    places: Sequence[int]


class Source(NamedTuple):
    """`batches` may be called again. With `text_cells`, every value is text and a blank one is an empty cell."""

    name: str
    unit: str
    batches: Callable[[], Iterator[Batch]]
    text_cells: bool = False

    def error(self, place: int, problem: str, hint: str | None = None) -> InputError:
        return InputError(f"{self.name}, {self.unit} {place}: {problem}", hint)


def not_utf8(name: str, line: int) -> InputError:
    return InputError(f"{name}, line {line}: the file is not UTF-8 text", 'save it as UTF-8 (in Excel, "CSV UTF-8")')


def fold(name: str) -> str:
    """Column names match whatever their letter case and outer spaces."""
    return name.strip().casefold()
