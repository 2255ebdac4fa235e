"""What every reader gives: batches of rows that know their place in the file."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from evalstore.text import some
from evalstore.values import Row
from evalstore_objects import Columns, InputError

# Small enough that a batch stays in the processor's cache through all the passes over it.
BATCH_BYTES = 512 << 10
_MOST_PLACES = 20
ENCODING_HINT = 'save it as UTF-8 (in Excel, "CSV UTF-8"); or, for a case file, set encoding = "…" under [cases]'


class Batch(NamedTuple):
    """Some rows, with the number of each in its file."""

    rows: list[Row]
    places: Sequence[int]


class Source(NamedTuple):
    """Rows that can be read again and again. `unit` is what messages call a place, such as "line".

    With `text_cells`, every value is text and a blank one is an empty cell. `detected` gains a text file's encoding
    when it is read, if that was not given and is not Unicode.
    """

    name: str
    unit: str
    batches: Callable[[], Iterator[Batch]]
    text_cells: bool = False
    detected: Collection[str] = ()

    def notes(self) -> list[str]:
        return [f"{self.name} is not Unicode, and was read as {encoding}" for encoding in self.detected]

    def at(self, places: Sequence[int]) -> str:
        """As in "rows 3, 8, 9"."""
        return f"{self.unit}{'s' if len(places) > 1 else ''} {some(list(map(str, places)), _MOST_PLACES)}"

    def also_at(self, places: Sequence[int]) -> str:
        """The end of a message about a problem that these places have too."""
        return f"; also in {self.at(places)}" if places else ""

    def error(self, place: int, problem: str, hint: str | None = None) -> InputError:
        return InputError(
            f"{self.name}, {self.unit} {place}: {problem}", hint or "correct it there, and repeat the command"
        )


def not_utf8(name: str, line: int) -> InputError:
    return InputError(f"{name}, line {line}: the file is not UTF-8 text", ENCODING_HINT)


def fold(name: str) -> str:
    """A column's name as it is compared: without letter case and outer spaces."""
    return name.strip().casefold()


def split_part(path: Path) -> tuple[Path, str | None]:
    """Splits FILE#PART, which names a sheet of a workbook or one of a log's runs. A file's own # stays."""
    text = str(path)
    cuts = (at for at, letter in enumerate(text) if letter == "#" and not path.exists() and Path(text[:at]).exists())
    at = next(cuts, None)
    return (Path(text[:at]), text[at + 1 :]) if at else (path, None)


def rows_of(chunk: Columns, keep_null: str) -> Iterator[Row]:
    """A chunk's rows. A null stands for an absent field, except in the column `keep_null`."""
    for values in zip(*chunk.values(), strict=True):
        yield {name: value for name, value in zip(chunk, values, strict=True) if value is not None or name == keep_null}


def require_file(path: Path, name: str) -> None:
    if not path.is_file():
        problem = "this is a folder, not a file" if path.is_dir() else "no such file"
        raise InputError(f"{name}: {problem}", "check the path; one in evalstore.toml starts at the project's folder")
