"""The cases of one run or two in their natural order, by the filter that `results` and `review` take."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalstore.analysis.case_index import CaseIndex
from evalstore.analysis.diff import Reply, replies_differ
from evalstore.analysis.figures import MeasureDiff, MeasureScore
from evalstore.analysis.filters import CaseFilter, Condition
from evalstore.analysis.moves import moved_trials
from evalstore.analysis.samples import Sample
from evalstore.analysis.score import error_rows
from evalstore.analysis.scored import Scored
from evalstore.render.answers import extractor_of
from evalstore.render.measures import awaited_text, failures_text
from evalstore.render.values.words import preview
from evalstore.scorers.protocol import Scorer
from evalstore.scorers.tags import Annotation
from evalstore.stats.arrays import Flags
from evalstore.stats.figures import value_texts
from evalstore.text import quoted, suggestion
from evalstore_cli.viewer.case_texts import CaseTexts
from evalstore_cli.viewer.previews import Preview, answer_previews
from evalstore_objects import InputError

CASES_ON_A_PAGE = 50

Rows: TypeAlias = NDArray[np.intp]

# The kinds of case that a figure or a button leads to, each with the states of the filter that it takes in.
_STATES = {
    "all": (),
    "worse": ("worse",),
    "better": ("better",),
    "moved": ("worse", "better"),
    "fails": ("failing",),
    "passes": ("passing",),
    "unstable": ("unstable",),
    "unknown": ("unknown",),
    "error": (),
    "baseline-fails": ("baseline.failing",),
    "baseline-passes": ("baseline.passing",),
}


class Filter(NamedTuple):
    """`show` is a kind of case, in the `measure` or else in any. `where` is a filter's text, and `text` a search."""

    show: str = "all"
    measure: str | None = None
    slice: tuple[str, str] | None = None
    text: str = ""
    where: str = ""

    @property
    def is_narrowing(self) -> bool:
        return self._replace(measure=None) != Filter()


class Line(NamedTuple):
    """`answers` has an entry for each run, and so has each measure that applies in `values`."""

    case: str
    input: str
    expected: str
    answers: list[Preview]
    values: dict[str, list[str]]
    moves: dict[str, str]
    has_error: bool
    # Whether the two runs gave the very same outputs.
    is_same: bool
    # Those of the candidate's trials.
    annotations: list[Annotation]


class CaseList:
    def __init__(self, scored: Scored, texts: CaseTexts) -> None:
        self._scored, self._texts, self._repeats = scored, texts, scored.runs[-1].repeats
        self.index = CaseIndex(scored, texts.finders(scored))
        self.measures = scored.applying_names(scored.rows)
        self._matching = lru_cache(8)(lambda text: texts.matching(scored, text))
        self._within = lru_cache(32)(self._read_within)

    @property
    def kinds(self) -> list[str]:
        """Those that are worth a button."""
        kinds = ["worse", "better", "fails"] if len(self._scored.runs) > 1 else ["fails", "passes"]
        if self._repeats > 1:
            kinds.append("unstable")
        return ["all", *(kinds if self.measures else ()), "error"]

    def check(self, chosen: Filter) -> None:
        if chosen.show not in _STATES:
            raise InputError(f"there is no filter {quoted(chosen.show)}", suggestion(chosen.show, _STATES, "filters"))
        if chosen.measure not in (None, *self.measures):
            hint = suggestion(chosen.measure or "", self.measures, "measures")
            raise InputError(f"there is no measure {quoted(chosen.measure)} here", hint)

    def trials(self, chosen: Filter) -> Flags:
        """A flag for each of the candidate's trials, as in a measure's values."""
        self.check(chosen)
        flags = self.index.trials(chosen.where)
        if states := _STATES[chosen.show]:
            flags &= np.logical_or.reduce([self.index.trials(_state(each, chosen.measure)) for each in states])
        cases = self._within(chosen.measure, chosen.slice)
        if chosen.show == "error":
            cases = cases & self._errors
        if chosen.text.strip():
            cases = cases & self._matching(chosen.text)
        return flags & (cases if self._repeats == 1 else np.repeat(cases, self._repeats))

    def flags(self, chosen: Filter) -> Flags:
        """A flag for each case of the dataset."""
        return self.index.in_any_trial(self.trials(chosen))

    def count(self, chosen: Filter) -> int:
        return int(np.count_nonzero(self.flags(chosen)))

    def select(self, chosen: Filter) -> Rows:
        order = self._texts.order(self._scored.dataset)
        return order[self.flags(chosen)[order]]

    def _read_within(self, measure: str | None, slice: tuple[str, str] | None) -> Flags:
        scored = self._scored
        flags = np.ones(len(scored.dataset), np.bool_)
        if measure and (rows := scored.samples(measure)[0].rows) is not scored.rows:
            flags &= self._flags_of(rows)
        if slice:
            [groups] = scored.slices(slice[:1]).values()
            flags &= self._flags_of(groups.get(slice[1], []))
        return flags

    def _flags_of(self, rows: Sequence[int]) -> Flags:
        flags = np.zeros(len(self._scored.dataset), np.bool_)
        flags[np.array(rows, np.intp)] = True
        return flags

    @cached_property
    def _errors(self) -> Flags:
        return self._flags_of([row for side in range(len(self._scored.runs)) for row in error_rows(self._scored, side)])

    def around(self, case: str, chosen: Filter) -> tuple[str | None, str | None, int | None, int]:
        """The cases before and after it, its number among those chosen if it is one, and their count."""
        dataset = self._scored.dataset
        order, row = self._texts.order(dataset), dataset.row_of(case)
        places = np.flatnonzero(self.flags(chosen)[order])
        if row is None or not self._scored.shared[row]:
            return None, None, None, len(places)
        place = int(np.argmax(order == row))
        start, end = np.searchsorted(places, [place, place + 1]).tolist()
        before, after = (dataset.ids[order[places[at]]] if 0 <= at < len(places) else None for at in (start - 1, end))
        return before, after, end if end > start else None, len(places)

    def lines(self, rows: Sequence[int], measure: str | None) -> list[Line]:
        values: dict[int, dict[str, list[str]]] = {row: {} for row in rows}
        moves: dict[int, dict[str, str]] = {row: {} for row in rows}
        names = [measure] if measure else self.measures
        for name in names:
            for row, texts in _values_by_row(self._scored.samples(name, sorted(rows))):
                values[row][name] = texts
            for way in ("better", "worse") if len(self._scored.runs) > 1 else ():
                flags = self.index.cases(_state(way, name))
                for row in filter(flags.__getitem__, rows):
                    moves[row][name] = way
        extractors = {name: extractor_of(self._scored.measures[-1][name]) for name in names}
        return [self._line(row, values[row], moves[row], extractors) for row in rows]

    def _line(
        self, row: int, values: dict[str, list[str]], moves: dict[str, str], extractors: dict[str, Scorer]
    ) -> Line:
        """The answers are as the first measure that moved reads them, or else the first that applies."""
        scored, dataset = self._scored, self._scored.dataset
        number, at = dataset.table.place_of(row)
        case, sides = self._texts.chunk(dataset, None, number), []
        for run in scored.runs:
            own, trials = self._texts.chunk(dataset, run, number), slice(at * run.repeats, (at + 1) * run.repeats)
            sides.append(list(map(Reply, own["output"][trials], own["error"][trials])))
        moved = None
        if moves:
            name, way = next(iter(moves.items()))
            old, new = scored.samples(name, [row])
            moved = moved_trials(old, new, 0, is_worse=way == "worse")
        annotations = map(scored.annotations[-1].get, range(row * self._repeats, (row + 1) * self._repeats))
        return Line(
            case=case["id"][at],
            input="" if case["input"][at] is None else preview(case["input"][at]),
            expected="" if case["expected"][at] is None else preview(case["expected"][at]),
            answers=answer_previews(sides, next(map(extractors.__getitem__, moves or values), Scorer()), moved),
            values=values,
            moves=moves,
            has_error=bool(self._errors[row]),
            is_same=len(sides) == 2 and not replies_differ(*sides),
            annotations=list(filter(None, annotations)),
        )


def _values_by_row(samples: Sequence[Sample]) -> Iterator[tuple[int, list[str]]]:
    """For each case, a text for each run."""
    unknown = [taken.unknown_rows for taken in samples]
    for row, *values in zip(samples[0].rows, *(taken.per_case() for taken in samples), strict=True):
        yield row, ["unknown" if row in own else text for own, text in zip(unknown, value_texts(*values), strict=True)]


def error_counts(score: MeasureScore) -> list[tuple[str, str]]:
    """The trials without a value in words, after the kind of case that lists them."""
    return [(kind, text) for kind, text in (("error", failures_text(score)), ("unknown", awaited_text(score))) if text]


def awaits_people(figures: MeasureScore | MeasureDiff) -> bool:
    scores = (figures.baseline_score, figures.candidate_score) if isinstance(figures, MeasureDiff) else (figures,)
    return any(score.found_by == "person" and score.awaited for score in scores)


def _state(state: str, measure: str | None) -> CaseFilter:
    return CaseFilter((Condition(state, "=", (measure,)) if measure else Condition(state),))
