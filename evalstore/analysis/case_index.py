"""Applies a filter to a run, or to the candidate of a pair. What it has read stays in arrays, so the next is quick."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalstore.analysis.figures import moved_rows
from evalstore.analysis.filter_columns import FilterColumn, containing
from evalstore.analysis.filters import CaseFilter, Condition, Where
from evalstore.analysis.repeats import unstable_rows
from evalstore.analysis.scored import Scored
from evalstore.formats.paths import column_of, parts_at, structured
from evalstore.formats.source import fold
from evalstore.runs.record import OUTPUT_COLUMNS
from evalstore.scorers.alignment import align
from evalstore.scorers.tags import Annotation
from evalstore.stats.arrays import Flags
from evalstore.text import naturally, quoted, suggestion
from evalstore_objects import InputError

# Each is of any measure, or of those named, as in `failing=answer`. `passing` alone is of all measures.
STATES = ("failing", "passing", "unknown", "unstable", "worse", "better", "baseline.failing", "baseline.passing")
_ANNOTATED: dict[str, Callable[[Annotation], Any]] = {
    "tag": lambda own: own.tags,
    "class": lambda own: own.failure_class,
    "note": lambda own: [note.text for note in own.notes],
}
# A name that could be of two of these is written with the one that is meant, as in `case.error`.
_SOURCES = ("case", "scores", "trial", "failure")
_CONDITIONS_HELD = 64


class _Found(NamedTuple):
    """The trials of which a condition holds, and those of which nobody can tell. `not` selects neither."""

    holds: Flags
    unknown: Flags


class CaseIndex:
    """It sees only the cases that `scored` selects, so neither a result nor a hint tells of the holdout."""

    def __init__(self, scored: Scored, finders: Mapping[tuple[str, str], Callable[[str], Flags]] | None = None) -> None:
        """`finders`, by source and path, give the trials that have a text, for a caller that holds those values."""
        self._scored, self._run, self._finders = scored, scored.runs[-1], finders or {}
        self._shape = len(scored.dataset), self._run.repeats
        self._shown = self._per_trial(np.array(scored.shared, np.bool_))
        self._nothing = np.zeros_like(self._shown)
        self._columns: dict[tuple[str, str], FilterColumn] = {}
        self._values: dict[tuple[int, str], tuple[NDArray[np.float64], Flags]] = {}
        self._states: dict[tuple[str, str], _Found] = {}
        self._held: dict[Condition, Flags] = {}

    def trials(self, where: Where) -> Flags:
        """A flag for each trial of each case of the dataset, as in a measure's values."""
        flags = self._shown.copy()
        for condition in CaseFilter.parse(where).conditions:
            flags &= self._selected_by(condition)
        return flags

    def cases(self, where: Where) -> Flags:
        """A flag for each case of the dataset: whether any one of its trials meets all the conditions."""
        return self.in_any_trial(self.trials(where))

    def ids(self, where: Where) -> list[str]:
        return naturally(compress(self._scored.dataset.ids, self.cases(where).tolist()))

    def failing(self, measure: str) -> list[int]:
        """The places of the trials that fail it."""
        return np.flatnonzero(self._state("failing", measure).holds).tolist()

    def in_any_trial(self, flags: Flags) -> Flags:
        if len(flags) == self._shape[0]:
            return flags
        # numpy is many times faster along long rows than along short ones.
        return np.asarray(np.logical_or.reduce(flags.reshape(self._shape[0], -1).T.copy()))

    def _per_trial(self, per_case: Flags) -> Flags:
        return np.repeat(per_case, self._run.repeats)

    def _selected_by(self, condition: Condition) -> Flags:
        if condition not in self._held:
            found = self._of_state(condition) if fold(condition.name) in STATES else self._of_values(condition)
            if len(self._held) == _CONDITIONS_HELD:
                del self._held[next(iter(self._held))]
            self._held[condition] = ~found.holds & ~found.unknown if condition.is_negated else found.holds
        return self._held[condition]

    # States

    def _of_state(self, condition: Condition) -> _Found:
        state = fold(condition.name)
        if condition.operator not in ("", "="):
            raise InputError(f"{condition}: {state} takes a measure after =", f"write {state}=MEASURE, or not {state}")
        if CaseFilter((condition,)).compares and len(self._scored.runs) < 2:
            raise InputError(f"{state} needs a run to compare with", "name one with --against")
        if state == "unstable" and self._run.repeats == 1:
            raise InputError(f"{self._run.id} has one trial of each case, so none is unstable", "run with --repeats")
        is_of_both = state in ("worse", "better") or state.startswith("baseline.")
        known = self._scored.names if is_of_both else list(self._scored.measures[-1])
        if not known:
            raise InputError(f"there is no measure, so no case can be {state}", "add [scorers.NAME] to evalstore.toml")
        names = [self._measure(name, known) for name in condition.values] or known
        each = [self._state(state, name) for name in names]
        holds, unknown = (np.logical_or.reduce(flags) for flags in zip(*each, strict=True))
        if state.endswith("passing") and not condition.values:
            failing = self._of_state(Condition(state.replace("passing", "failing")))
            return _Found(holds & ~failing.holds & ~failing.unknown, failing.unknown)
        return _Found(holds, unknown & ~holds)

    def _measure(self, name: str, known: list[str]) -> str:
        found = [each for each in known if each == name] or [each for each in known if fold(each) == fold(name)]
        if not found:
            raise InputError(f"there is no measure {quoted(name)}", suggestion(name, known, "measures"))
        return found[0]

    def _state(self, state: str, name: str) -> _Found:
        if (state, name) not in self._states:
            self._states[state, name] = self._read_state(state, name)
        return self._states[state, name]

    def _read_state(self, state: str, name: str) -> _Found:
        scored = self._scored
        if state in ("worse", "better"):
            before, after = scored.samples(name)[-2:]
            unknown = self._of_rows(list(before.unknown_rows | after.unknown_rows))
            for way, rows in zip(("better", "worse"), moved_rows(before, after), strict=True):
                self._states[way, name] = _Found(self._of_rows(rows), unknown)
            return self._states[state, name]
        if state == "unstable":
            taken = scored.sample_of(-1, name)
            return _Found(self._of_rows(unstable_rows(taken)), self._of_rows(list(taken.unknown_rows)))
        side = -2 if state.startswith("baseline.") else -1
        values, unknown = self._measured(side, name)
        passing = values == scored.measures[side][name].scale.best
        failing = ~passing & ~np.isnan(values)
        if side == -2:
            # The baseline's trials do not pair with the candidate's, so this is said of the case.
            fails, passes, unsure = map(self.in_any_trial, (failing, passing, unknown))
            failing, passing, unknown = map(self._per_trial, (fails, passes & ~fails & ~unsure, unsure & ~fails))
        if state == "unknown":
            return _Found(unknown, self._nothing)
        return _Found(failing if state.endswith("failing") else passing, unknown)

    def _measured(self, side: int, name: str) -> tuple[NDArray[np.float64], Flags]:
        """Each trial's value, which is NaN where it is unknown or the measure does not apply, and the unknown ones."""
        if (side, name) not in self._values:
            taken = self._scored.sample_of(side, name)
            places = (np.array(taken.rows, np.intp)[:, None] * taken.repeats + np.arange(taken.repeats)).ravel()
            values = np.full(self._shape[0] * taken.repeats, np.nan)
            unknown = np.zeros(len(values), np.bool_)
            values[places] = taken.filled()
            unknown[places[taken.unknown]] = True
            values[unknown] = np.nan
            self._values[side, name] = values, unknown
        return self._values[side, name]

    def _of_rows(self, rows: list[int]) -> Flags:
        flags = np.zeros(self._shape[0], np.bool_)
        flags[rows] = True
        return self._per_trial(flags)

    # Values

    def _of_values(self, condition: Condition) -> _Found:
        source, path = self._resolve(condition.name)
        if condition.operator == "~" and (find := self._finders.get((source, path))):
            return _Found(containing(condition, lambda part: find(part) & self._shown), self._nothing)
        if source != "scores":
            return _Found(self._column(source, path).matching(condition), self._nothing)
        if not condition.operator or not {"pass", "fail"}.isdisjoint(map(fold, condition.values)):
            raise InputError(f"{path} is a measure", f"write failing={path}, passing={path} or {path}<NUMBER")
        no_value = np.isnan(self._measured(-1, path)[0])
        return _Found(self._column(source, path).matching(condition) & ~no_value, no_value)

    def _resolve(self, name: str) -> tuple[str, str]:
        """Which of the `_SOURCES` a name is of, and its path there."""
        source, _, rest = name.partition(".")
        if fold(source) in _SOURCES and rest and (path := self._path_in(fold(source), rest)):
            return fold(source), path
        possible = [(source, path) for source in _SOURCES if (path := self._path_in(source, name))]
        found = [each for each in possible if len(possible) == 1 or self._column(*each)] or possible[:1]
        if not found:
            raise InputError(
                f"there is no field, measure or state {quoted(name)}", suggestion(name, self._like(name), "names")
            )
        if len(found) > 1:
            spelt = " or ".join(f"{source}.{path}" for source, path in found)
            raise InputError(f"{quoted(name)} can be read in more than one way", f"write {spelt}")
        return found[0]

    def _path_in(self, source: str, name: str) -> str | None:
        path = fold(name)
        if source == "scores":
            measures = self._scored.measures[-1]
            return name if name in measures else next((each for each in measures if fold(each) == path), None)
        if source == "failure":
            return path if path in _ANNOTATED else None
        if path.startswith("scores.") or not (column := column_of(path, self._names_in(source))):
            return None
        return path if column == path or self._column(source, path) else None

    def _names_in(self, source: str) -> list[str]:
        return self._scored.dataset.columns if source == "case" else ["trial", *OUTPUT_COLUMNS]

    @cached_property
    def names(self) -> list[str]:
        """All that a condition can start with, apart from nested paths."""
        recorded = [name for name in OUTPUT_COLUMNS if name in self._run.outputs and name != "scores"]
        states = [name for name in STATES if len(self._scored.runs) > 1 or not name.startswith("baseline.")]
        every = [*states, *_ANNOTATED, *self._scored.measures[-1], *self._scored.dataset.columns, "error", *recorded]
        return list(dict.fromkeys(every))

    def _like(self, name: str) -> list[str]:
        """The names to suggest from: for a path, those beside it."""
        parent = fold(name).rpartition(".")[0]
        if parent == "scores":
            return [f"scores.{measure}" for measure in self._scored.measures[-1]]
        for source in ("case", "trial"):
            path = parent.removeprefix(f"{source}.")
            if column_of(path, self._names_in(source)):
                objects = (structured(value) for _, value in self._read(source, path))
                if keys := {fold(key) for each in objects if isinstance(each, dict) for key in each}:
                    return [f"{parent}.{key}" for key in sorted(keys)]
        return self.names

    def _column(self, source: str, path: str) -> FilterColumn:
        if (source, path) not in self._columns:
            size = self._shape if source == "case" else (len(self._shown), 1)
            self._columns[source, path] = FilterColumn(self._read(source, path), *size)
        return self._columns[source, path]

    def _read(self, source: str, path: str) -> Iterator[tuple[int, Any]]:
        """The values of the cases that are shown, or of their trials, each with its place."""
        scored = self._scored
        if source == "case":
            return compress(enumerate(scored.dataset.values(path)), scored.shared)
        if source == "scores":
            values = self._measured(-1, path)[0]
            places = np.flatnonzero(~np.isnan(values))
            return zip(places.tolist(), values[places].tolist(), strict=True)
        if source == "failure":
            return ((trial, _ANNOTATED[path](own)) for trial, own in scored.annotations[-1].items())
        if path == "trial":
            return compress(enumerate(self._run.trial_labels * self._shape[0]), self._shown.tolist())
        column = column_of(path, OUTPUT_COLUMNS) or path
        chunks = align(self._run, scored.dataset, [column])
        parts = (part for chunk in chunks for part in parts_at(chunk.columns[column], path[len(column) :]))
        return compress(enumerate(parts), self._shown.tolist())
