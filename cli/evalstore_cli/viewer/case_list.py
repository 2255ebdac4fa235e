"""The cases of one run or two in their natural order, with arrays that make any filter quick."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from evalstore.analysis.diff import Diff, Reply
from evalstore.analysis.score import error_cases
from evalstore.analysis.scored import Scored
from evalstore.render.answers import answer_text, extractor_of, gist
from evalstore.scorers.alignment import align
from evalstore.scorers.protocol import Scorer
from evalstore.text import as_text, natural_key, quoted, suggestion
from evalstore_objects import Columns, InputError, canonical

CASES_ON_A_PAGE = 50

Flags: TypeAlias = NDArray[np.bool_]
Places: TypeAlias = NDArray[np.intp]
# Of the candidate, unless it says otherwise. A case passes with the measure's best value, and an unknown one
# neither passes nor fails.
CaseFilterKind: TypeAlias = Literal[
    "all", "better", "worse", "moved", "error", "passes", "fails", "baseline-passes", "baseline-fails"
]

_TEXT_BYTES_HELD = 160 << 20


class Filter(NamedTuple):
    """Without a measure, a case passes if it does in all, and is anything else if it is so in any."""

    show: str = "all"
    measure: str | None = None
    slice: tuple[str, str] | None = None
    text: str = ""


class Line(NamedTuple):
    """`answers` has an entry for each run, and so has each measure that applies in `values`."""

    case: str
    input: str
    expected: str
    answers: list[str]
    values: dict[str, list[str]]
    moves: dict[str, str]
    has_error: bool


class CaseList:
    def __init__(self, scored: Scored, diff: Diff | None, by: Sequence[str]) -> None:
        self._scored, ids = scored, scored.dataset.ids
        self._rows = np.array(sorted(scored.rows, key=lambda row: natural_key(ids[row])), np.intp)
        self.ids: list[str] = list(map(ids.__getitem__, self._rows.tolist()))
        self._places = {case: place for place, case in enumerate(self.ids)}
        self._place_of_row = np.zeros(len(ids), np.intp)
        self._place_of_row[self._rows] = np.arange(len(self.ids))
        self._slices = {
            (field, label): self._place_of_row[rows]
            for field, groups in scored.slices(by).items()
            for label, rows in groups.items()
        }
        self._errors = self._flags(case for side in range(len(scored.runs)) for case in error_cases(scored, side))
        self._values: dict[str, NDArray[np.float64]] = {}
        self._kinds: dict[str | None, dict[str, Flags]] = {}
        for name, samples in scored.applying().items():
            values = self._values[name] = np.full((len(samples), len(self.ids)), np.nan)
            values[:, self._place_of_row[np.asarray(samples[0].rows)]] = [taken.per_case() for taken in samples]
            applies = ~np.isnan(values[0])
            for side, taken in enumerate(samples):
                values[side, self._place_of_row[list(taken.unknown_rows)]] = np.nan
            passes = values == samples[0].scale.best
            fails = ~passes & ~np.isnan(values)
            better, worse = (diff.measures[name].better, diff.measures[name].worse) if diff else ([], [])
            self._kinds[name] = {
                "all": applies,
                "better": self._flags(better),
                "worse": self._flags(worse),
                "fails": fails[-1],
                "baseline-fails": fails[0],
                "not-passes": applies & ~passes[-1],
                "baseline-not-passes": applies & ~passes[0],
            }
        self._kinds[None] = {"all": np.ones(len(self.ids), np.bool_)} | {
            kind: np.any([self._flags(()), *(own[kind] for own in self._kinds.values())], axis=0)
            for kind in ("better", "worse", "fails", "baseline-fails", "not-passes", "baseline-not-passes")
        }
        # A page's cases lie in as many chunks as it has lines, so the chunks are held, as far as they fit.
        numbers = scored.dataset.table.chunk_numbers
        held = max(1, _TEXT_BYTES_HELD // len(canonical.encode(self._read_texts(0))))
        self._texts = lru_cache(held)(self._read_texts)
        self._matching = lru_cache(8)(self._search)
        if len(numbers) <= held:
            for number in numbers:
                self._texts(number)

    def _flags(self, cases: Iterable[str]) -> Flags:
        flags = np.zeros(len(self.ids), np.bool_)
        flags[list(map(self._places.__getitem__, cases))] = True
        return flags

    def _read_texts(self, number: int) -> list[Columns]:
        """The cases' own columns, then each run's."""
        dataset = self._scored.dataset
        outputs = (next(align(run, dataset, ["output"], [number])).columns for run in self._scored.runs)
        return [
            dataset.table.chunk(number, ("id", "input", "expected")),
            *({name: columns[name] for name in ("output", "error")} for columns in outputs),
        ]

    def _search(self, text: str) -> Flags:
        found = set[str]()
        for number in self._scored.dataset.table.chunk_numbers:
            texts = self._texts(number)
            ids = texts[0]["id"]
            for values in (values for columns in texts for values in columns.values()):
                hits = (
                    at for at, value in enumerate(values) if value is not None and text in as_text(value).casefold()
                )
                found.update(ids[at * len(ids) // len(values)] for at in hits)
        return self._flags(found & self._places.keys())

    def select(self, chosen: Filter) -> Places:
        if chosen.show not in get_args(CaseFilterKind):
            raise InputError(
                f"there is no filter {quoted(chosen.show)}",
                suggestion(chosen.show, get_args(CaseFilterKind), "filters"),
            )
        if chosen.measure not in self._kinds:
            hint = suggestion(chosen.measure or "", self._values, "measures")
            raise InputError(f"there is no measure {quoted(chosen.measure)} here", hint)
        kinds = self._kinds[chosen.measure]
        flags = kinds["all"] & self._of_kind(kinds, chosen.show)
        if chosen.slice:
            within = np.zeros_like(flags)
            within[self._slices.get(chosen.slice, [])] = True
            flags &= within
        return np.flatnonzero(flags & self._matching(chosen.text.casefold()) if chosen.text else flags)

    def _of_kind(self, kinds: dict[str, Flags], show: str) -> Flags:
        if show == "moved":
            return kinds["better"] | kinds["worse"]
        if show == "error":
            return self._errors
        return ~kinds[show.replace("passes", "not-passes")] if show.endswith("passes") else kinds[show]

    def around(self, case: str, chosen: Filter) -> tuple[str | None, str | None, int | None, int]:
        """The cases before and after it, its number among those chosen if it is one, and their count."""
        places = self.select(chosen)
        if (place := self._places.get(case)) is None:
            return None, None, None, len(places)
        start, end = np.searchsorted(places, [place, place + 1]).tolist()
        before, after = (self.ids[places[at]] if 0 <= at < len(places) else None for at in (start - 1, end))
        return before, after, end if end > start else None, len(places)

    def lines(self, places: Places, measure: str | None) -> list[Line]:
        """The answers are as the measure, or else the first one, reads them."""
        names = [measure] if measure else list(self._values)
        extractor = extractor_of(self._scored.measures[-1][names[0]]) if names else Scorer()
        return [self._line(place, names, extractor) for place in places.tolist()]

    def _line(self, place: int, names: Sequence[str], extractor: Scorer) -> Line:
        number, at = self._scored.dataset.table.place_of(int(self._rows[place]))
        case, *sides = self._texts(number)
        expected: Any = case["expected"][at]
        answers = []
        for side, run in zip(sides, self._scored.runs, strict=True):
            trials = slice(at * run.repeats, (at + 1) * run.repeats)
            answers.append(answer_text(list(map(Reply, side["output"][trials], side["error"][trials])), extractor))
        return Line(
            self.ids[place],
            gist(case["input"][at]),
            "" if expected is None else gist(expected),
            answers,
            {
                name: list(map(_value_text, self._values[name][:, place]))
                for name in names
                if self._kinds[name]["all"][place]
            },
            {name: kind for name in names for kind in ("better", "worse") if self._kinds[name][kind][place]},
            bool(self._errors[place]),
        )


def _value_text(value: float) -> str:
    return "unknown" if np.isnan(value) else f"{value:.3g}"
