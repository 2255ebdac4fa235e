"""How far do two graders agree?"""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from evalstore.analysis.samples import trial_rows
from evalstore.analysis.scored import Scored
from evalstore.formats.columns import by_column
from evalstore.formats.opening import file_source
from evalstore.formats.source import split_part
from evalstore.project.review import choose_scorer
from evalstore.project.run_names import default_candidate, resolve_run
from evalstore.project.workspace import Workspace
from evalstore.scorers.alignment import ANSWERED
from evalstore.scorers.answers import answers_for
from evalstore.scorers.base import Scale
from evalstore.scorers.grades import read_grade, value_of
from evalstore.scorers.labels import labels_for
from evalstore.scorers.measures import Measure
from evalstore.stats.agreement import Weights, kappa, usual_weights
from evalstore.stats.intervals import Interval, wilson
from evalstore.text import as_text, natural_key, quoted, suggestion
from evalstore_objects import InputError

Value: TypeAlias = float | str
# A case, and its trial's place.
Unit: TypeAlias = tuple[str, int]

LABELS = "labels"
_MAX_VALUES = 101


class Dispute(Struct, frozen=True):
    case: str
    trial: int
    a: Value
    b: Value


class Agreement(Struct, frozen=True, kw_only=True):
    """`table` has a row for each of `values` that A gave, and a column for each that B gave."""

    a: str
    b: str
    n: int
    only_a: int
    only_b: int
    agreement: float
    agreement_interval: Interval
    # None where both only ever give one and the same value.
    kappa: float | None
    interval: Interval | None
    weights: Weights
    values: list[Value]
    table: list[list[int]]
    disputes: list[Dispute]


class _Side(NamedTuple):
    name: str
    values: Mapping[Unit, Value]
    scale: Scale | None = None


class GraderComparison:
    """Reads each side: a file, a measure, `labels` or `labels:AUTHOR`. All but a file may start with `RUN:`."""

    def __init__(self, space: Workspace, run: str | None, scorer: str | None, split: str | None) -> None:
        self._space, self._run, self._scorer, self._split = space, run, scorer, split
        self._scored: dict[str, Scored] = {}

    def agreement(self, a: str, b: str | None, weights: Weights | None) -> Agreement:
        if b in (None, a) and not self._is_file(a):
            return _compare(*self._repeats(a), weights)
        if b is None:
            raise InputError(
                f"{a} is a file, so it needs a second side", "name another file, a measure or labels after it"
            )
        names = (self._parts(text)[1] for text in (a, b) if not self._is_file(text))
        self._scorer = self._scorer or next((name for name in names if name.partition(":")[0] != LABELS), None)
        return _compare(self._side(a), self._side(b), weights)

    def _is_file(self, text: str) -> bool:
        return text not in self._space.config.scorers and (
            split_part(Path(text))[0].is_file() or Path(text).suffix in (".csv", ".tsv", ".jsonl", ".xlsx")
        )

    def _parts(self, text: str) -> tuple[str | None, str]:
        run, colon, name = text.partition(":")
        return (run, name) if colon and run != LABELS and text not in self._space.config.scorers else (self._run, text)

    def _of(self, run: str | None) -> Scored:
        run = run or default_candidate(self._space)
        if run not in self._scored:
            self._scored[run] = Scored.of(self._space, [resolve_run(self._space, run)], self._split)
        return self._scored[run]

    def _measure(self, text: str) -> tuple[Scored, Measure]:
        run, name = self._parts(text)
        scored = self._of(run)
        if name not in scored.names:
            raise InputError(
                f"{quoted(name)} is no file, and no measure", suggestion(name, [*scored.names, LABELS], "sides")
            )
        return scored, scored.measures[0][name]

    def _side(self, text: str) -> _Side:
        if self._is_file(text):
            return _Side(text, _read_file(text))
        run, name = self._parts(text)
        kind, _, author = name.partition(":")
        if kind != LABELS or name in self._space.config.scorers:
            scored, measure = self._measure(text)
            values, states = measure.own_values(), scored.scores[0].states
            trials = trial_rows(measure.among(scored.rows), scored.runs[0].repeats)
            found = {
                _unit(scored, at): value
                for at in trials
                if states[at] == ANSWERED and (value := values[at]) is not None
            }
            return _Side(text, found, measure.scale)
        scored = self._of(run)
        name, scorer = choose_scorer(self._space, scored.runs[0], self._scorer)
        labels = labels_for(self._space.store, scored.runs[0], name, scorer, author or None)
        answers = answers_for(scorer, scored.runs[0], scored.dataset, scored.shared)
        found = {
            _unit(scored, each.trial): value_of(scorer, own.label.grade)
            for each in answers
            if (own := labels.get(each.label_key))
        }
        if not found:
            raise InputError(
                f"{author or 'nobody'} has given {'no ' * bool(author)}labels for {name} on these answers",
                f"evalstore review --scorer {name}",
            )
        return _Side(text, found, scorer.scale)

    def _repeats(self, text: str) -> tuple[_Side, _Side]:
        """The first verdict against the second. One that is unreadable is in neither."""
        scored, measure = self._measure(text)
        if not measure.repeated:
            hint = f"for a judge against itself, give [scorers.{measure.name}] repeats = 2, then: evalstore judge"
            raise InputError(f"{measure.name} has no repeated verdicts, and there is no second side", hint)
        first, second = (
            {_unit(scored, trial): value for trial, values in measure.repeated if (value := values[at]) is not None}
            for at in (0, 1)
        )
        return _Side(text, first), _Side(f"{text}, asked again", second)


def _unit(scored: Scored, trial: int) -> Unit:
    row, place = divmod(trial, scored.runs[0].repeats)
    return scored.dataset.ids[row], place


def _read_file(name: str) -> dict[Unit, Value]:
    found: dict[Unit, Value] = {}
    seen = set()
    for batch in by_column(file_source(Path(name), name, ("id", "score"))):
        for column in ("id", "score"):
            if column not in batch:
                raise InputError(
                    f"{name} has no column {column}; it has {', '.join(batch.found())}", "name its columns id and score"
                )
        for index, (case, value) in enumerate(zip(batch.ids("id"), batch.parsed("score", _parse_score), strict=True)):
            if case is None or case in seen:
                raise batch.error(index, f"the id {quoted(case)} is already used" if case else "the row has no id")
            seen.add(case)
            if value is not None:
                found[case, 0] = value
    return found


def _parse_score(value: object) -> Value:
    text = as_text(value).strip().casefold()
    with suppress(ValueError):
        number = float(text.replace(",", ".").replace("−", "-"))
        return int(number) if number.is_integer() else number if abs(number) < float("inf") else text
    grade = read_grade(text, None)
    return text if grade is None else grade


def _compare(a: _Side, b: _Side, weights: Weights | None) -> Agreement:
    shared = sorted(a.values.keys() & b.values.keys(), key=lambda unit: (natural_key(unit[0]), unit[1]))
    if not shared:
        raise InputError(
            f"{a.name} and {b.name} have graded no case in common", "check that their ids are alike, and the --split"
        )
    pairs = Counter((a.values[unit], b.values[unit]) for unit in shared)
    values = sorted({value for pair in pairs for value in pair}, key=lambda value: (isinstance(value, str), value))
    _check_alike(a, b, shared, values)
    is_named = isinstance(values[-1], str)
    if is_named and weights not in (None, "none"):
        raise InputError(f"{quoted(values[-1])} is no number, so there is nothing to weigh by", "leave out --weights")
    places = {value: float(place if is_named else value) for place, value in enumerate(values)}
    table = {(places[first], places[second]): count for (first, second), count in pairs.items()}
    weights = weights or ("none" if is_named else usual_weights(table))
    found = kappa(table, weights)
    disputes = [
        Dispute(unit[0], unit[1] + 1, a.values[unit], b.values[unit])
        for unit in shared
        if a.values[unit] != b.values[unit]
    ]
    return Agreement(
        a=a.name,
        b=b.name,
        n=len(shared),
        only_a=len(a.values) - len(shared),
        only_b=len(b.values) - len(shared),
        agreement=(len(shared) - len(disputes)) / len(shared),
        agreement_interval=wilson(len(shared) - len(disputes), len(shared)),
        kappa=found.value if found else None,
        interval=found.interval if found else None,
        weights=weights,
        values=values,
        table=[[pairs[first, second] for second in values] for first in values],
        disputes=disputes,
    )


def _check_alike(a: _Side, b: _Side, shared: list[Unit], values: list[Value]) -> None:
    hint = "compare grades on one scale; a threshold makes a scorer pass or fail"
    if len(values) > _MAX_VALUES:
        raise InputError(f"there are {len(values):,} different values, which are too many to be grades", hint)
    if isinstance(values[-1], str) and not isinstance(values[0], str):
        case = next(unit[0] for unit in shared if values[-1] in (a.values[unit], b.values[unit]))
        raise InputError(
            f"the case {quoted(case)} has the score {quoted(values[-1])} among numbers", "correct it, or leave it empty"
        )
    if a.scale and b.scale and a.scale != b.scale:
        raise InputError(f"{a.name} and {b.name} are on different scales", hint)
    for side, scale in ((a, b.scale), (b, a.scale)):
        for unit in shared if scale else ():
            value = side.values[unit]
            if scale and (isinstance(value, str) or not scale.low <= value <= scale.high):
                raise InputError(
                    f"{side.name} gives {quoted(unit[0])} {quoted(value)}, outside {scale.low:g} to {scale.high:g}",
                    hint,
                )
