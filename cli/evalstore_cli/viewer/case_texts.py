"""The texts of cases and answers, held for as long as they fit, and the search through them."""

import re
from array import array
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, compress, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from evalstore.analysis.filter_columns import searchable
from evalstore.analysis.scored import Scored
from evalstore.cases.dataset import Dataset
from evalstore.render.values.words import words_of
from evalstore.runs.record import Run
from evalstore.scorers.alignment import align
from evalstore.stats.arrays import Flags
from evalstore.text import as_text, natural_order
from evalstore_objects import Columns

T = TypeVar("T")

_CHARACTERS_HELD = 320 << 20
# What the list puts between the pieces of a text that it has cut, or between two trials' answers.
_CUT = re.compile(r"…| / |\t")


class _Searchable(NamedTuple):
    """A text for each case or trial of a chunk. Each starts with the input or the output, as `~` reads it."""

    texts: list[str]
    start_lengths: Sequence[int]


class CaseTexts:
    """All that it holds is known by hashes, so it serves every pair and split, whatever changes in the project."""

    def __init__(self) -> None:
        self._held: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._size = 0

    def _remembered(self, key: Hashable, read: Callable[[], T], size_of: Callable[[T], int]) -> T:
        if key not in self._held:
            value = read()
            self._held[key] = value, size_of(value)
            self._size += self._held[key][1]
        self._held.move_to_end(key)
        while self._size > _CHARACTERS_HELD and len(self._held) > 1:
            self._size -= self._held.popitem(last=False)[1][1]
        found: T = self._held[key][0]
        return found

    def order(self, dataset: Dataset) -> NDArray[np.intp]:
        """Its rows, in the natural order of their ids."""
        return self._remembered(
            (dataset.hash, "order"), lambda: np.array(natural_order(dataset.ids), np.intp), lambda rows: rows.nbytes
        )

    def chunk(self, dataset: Dataset, run: Run | None, number: int) -> Columns:
        """The cases' own columns, or else a run's, with an entry for each trial."""

        def read() -> Columns:
            if run is None:
                return dataset.table.chunk(number, ("id", "input", "expected"))
            columns = next(align(run, dataset, ["output"], [number])).columns
            return {name: columns[name] for name in ("output", "error")}

        return self._remembered((dataset.hash, run and run.hash, number), read, _rough_size)

    def read_ahead(self, dataset: Dataset, runs: Iterable[Run]) -> Iterator[Run]:
        """Gives each run that there was room for. A page's cases lie in as many chunks as it has lines."""
        self.order(dataset)
        for run in (None, *runs):
            for number in dataset.table.chunk_numbers:
                if self._size > _CHARACTERS_HELD // 2:
                    return
                self.chunk(dataset, run, number)
            if run:
                yield run

    def prepare_search(self, scored: Scored) -> Iterator[bool]:
        """Does in small steps what the first search would, if there is room for the texts a second time."""
        if self._size > _CHARACTERS_HELD // 2:
            return
        for number in scored.dataset.table.chunk_numbers:
            for run in (None, *scored.runs):
                self._searchable(scored.dataset, run, number)
                yield True

    def matching(self, scored: Scored, query: str) -> Flags:
        """For each case, whether its id, input, label or answers hold the text. It may be copied from the list."""
        dataset, pieces = scored.dataset, _pieces(query)
        flags = np.zeros(len(dataset), np.bool_)
        for number in dataset.table.chunk_numbers:
            rows = dataset.table.rows_in(number)
            places = list(compress(range(len(rows)), scored.shared[rows.start : rows.stop]))
            for piece in pieces:
                lacking = places
                for run in (None, *scored.runs):
                    texts, repeats = self._searchable(dataset, run, number).texts, run.repeats if run else 1
                    for trial in range(repeats):
                        lacking = _without(piece, texts[trial::repeats], lacking)
                places = list(set(places).difference(lacking))
            flags[rows.start : rows.stop][places] = True
        return flags

    def finders(self, scored: Scored) -> dict[tuple[str, str], Callable[[str], Flags]]:
        """For a `CaseIndex`, so that `input~TEXT` and `output~TEXT` look in the texts that the search does."""
        dataset, run = scored.dataset, scored.runs[-1]
        return {
            ("case", "input"): lambda part: np.repeat(self._starts_having(dataset, None, part), run.repeats),
            ("trial", "output"): lambda part: self._starts_having(dataset, run, part),
        }

    def _starts_having(self, dataset: Dataset, run: Run | None, part: str) -> Flags:
        chunks = (self._searchable(dataset, run, number) for number in dataset.table.chunk_numbers)
        found = (map(str.find, own.texts, repeat(part), repeat(0), own.start_lengths) for own in chunks)
        return np.fromiter(chain.from_iterable(found), np.intp) >= 0

    def _searchable(self, dataset: Dataset, run: Run | None, number: int) -> _Searchable:
        def read() -> _Searchable:
            columns = self.chunk(dataset, run, number)
            if run:
                return _searchable_rows(columns["output"], [error and f"error: {error}" for error in columns["error"]])
            return _searchable_rows(columns["input"], columns["id"], columns["expected"])

        return self._remembered(
            (dataset.hash, run and run.hash, number, "searchable"), read, lambda own: sum(map(len, own.texts))
        )


def _searchable_rows(*columns: list[Any]) -> _Searchable:
    texts, start_lengths = [], array("I")
    for row in zip(*columns, strict=True):
        stored = list(map(searchable, row))
        # The list of cases shows a chat or JSON in other words than a file has it.
        shown = [searchable(words) for value in row if value is not None and (words := words_of(value)) is not value]
        texts.append("\0".join(stored + shown))
        start_lengths.append(len(stored[0]))
    return _Searchable(texts, start_lengths)


def _rough_size(columns: Columns) -> int:
    samples = ((values[::20], len(values)) for values in columns.values() if values)
    return sum(sum(map(len, map(as_text, some))) * count // len(some) for some, count in samples)


def _pieces(query: str) -> list[list[str]]:
    """The words of each stretch that must be found. Quotes around it all need not be in the text."""
    pieces = [searchable(piece) for piece in _CUT.split(query)]
    if pieces[0][:1] in ("'", '"') and pieces[-1].endswith(pieces[0][0]) and len(query.strip()) > 2:
        pieces[0] = pieces[0][1:]
        pieces[-1] = pieces[-1][:-1]
    return [words for piece in pieces if (words := piece.split())]


def _without(words: list[str], texts: list[str], places: list[int]) -> list[int]:
    """Those of the places whose text does not have the words in a row."""
    longest = max(words, key=len)
    if len(words) == 1:
        return [place for place in places if longest not in texts[place]]
    return [place for place in places if longest not in texts[place] or not _phrase(*words).search(texts[place])]


@lru_cache(16)
def _phrase(*words: str) -> re.Pattern[str]:
    """A page shows any run of spaces and line breaks as one space."""
    return re.compile(r"\s+".join(map(re.escape, words)))
