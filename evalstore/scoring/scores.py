"""A run's scores against a dataset, as arrays in the dataset's order."""

import marshal
import math
import unicodedata
from collections.abc import Mapping
from itertools import compress
from typing import Any

import msgspec

from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.scorers import AnyScorer
from evalstore.scorers.base import SCORERS_VERSION, RuleScorer
from evalstore.scoring.alignment import ANSWERED, align
from evalstore.workspace import Workspace
from evalstore_objects import DamagedObject, Hash, InputError, MissingObject

MAX_IMPORTED_MEASURES = 1000


class Measure(msgspec.Struct, frozen=True):
    """A value for each trial of each case. It is null without an answer, and where the scorer failed on one."""

    name: str
    # The scorer's definition, or null for scores that came with an import.
    scorer: dict[str, Any] | None
    low: float
    high: float
    values: list[int | float | None]


class Scores(msgspec.Struct, frozen=True):
    run: Hash
    dataset: Hash
    version: int
    repeats: int
    states: str
    measures: list[Measure]


def scorers_for(run: Run, scorers: Mapping[str, AnyScorer]) -> Mapping[str, AnyScorer]:
    """An import of scores alone has no outputs that a scorer could fail."""
    return {} if "scores" in run.outputs and "output" not in run.outputs else scorers


def imported_name(name: str, scorers: Mapping[str, Any]) -> str:
    return f"{name} (imported)" if name in scorers else name


def score_run(space: Workspace, run: Run, dataset: Dataset, selected: list[bool], *, afresh: bool = False) -> Scores:
    """Built-in scorers' scores are stored and reused. Python scorers run now, on the `selected` cases only."""
    scorers = scorers_for(run, space.config.scorers)
    rules = {name: scorer for name, scorer in scorers.items() if isinstance(scorer, RuleScorer)}
    scores = apply_rules(run, dataset, rules) if afresh else _stored(space, run, dataset, rules)
    own = {measure.name: measure for measure in scores.measures if measure.scorer is not None}
    if functions := {name: scorer for name, scorer in scorers.items() if name not in rules}:
        own |= _apply_functions(space, run, dataset, functions, selected)
    imported = [
        msgspec.structs.replace(measure, name=imported_name(measure.name, scorers))
        for measure in scores.measures
        if measure.scorer is None
    ]
    return msgspec.structs.replace(scores, measures=[*(own[name] for name in scorers), *imported])


def _stored(space: Workspace, run: Run, dataset: Dataset, rules: Mapping[str, RuleScorer]) -> Scores:
    store = space.store
    definitions = {name: scorer.definition() for name, scorer in rules.items()}
    # Patterns and letter case follow the interpreter's Unicode tables.
    key = store.scores.key(run.hash, dataset.hash, definitions, SCORERS_VERSION, unicodedata.unidata_version)
    if name := store.scores.get(key):
        try:
            scores = store.objects.load(name, "scores", Scores)
        except MissingObject:
            pass
        else:
            found = {measure.name: measure.scorer for measure in scores.measures if measure.scorer is not None}
            if (scores.run, scores.dataset, found) != (run.hash, dataset.hash, definitions):
                raise DamagedObject(name, f"these scores are stored for {run.id}, but are not its scores")
            return scores
    scores = apply_rules(run, dataset, rules)
    with store.objects.writing() as writer:
        name = writer.save("scores", scores)
        writer.flush()
        store.scores.set(key, name)
    return scores


def apply_rules(run: Run, dataset: Dataset, rules: Mapping[str, RuleScorer]) -> Scores:
    """Also gathers the scores that an import brought."""
    states: list[str] = []
    values: dict[str, list[int | float | None]] = {name: [] for name in rules}
    imported: dict[str, list[int | float | None]] = {}
    rows = 0
    for chunk in align(run, dataset, ["output"] * bool(rules) + ["scores"] * ("scores" in run.outputs)):
        states.append(chunk.states)
        answered = list(map(ANSWERED.__eq__, chunk.states))
        if rules:
            labels = per_trial(dataset.table.read("expected", chunk.number), run.repeats)
            outputs, labels = list(compress(chunk.columns["output"], answered)), list(compress(labels, answered))
        for name, scorer in rules.items():
            values[name] += _spread(scorer.values(outputs, labels), answered)
        given = [
            (scores if flag else None) or {}
            for scores, flag in zip(chunk.columns.get("scores", ()), answered, strict=False)
        ]
        for name in set[str]().union(*given) - imported.keys():
            imported[name] = [None] * rows
        if len(imported) > MAX_IMPORTED_MEASURES:
            raise InputError(f"{run.id} has more than {MAX_IMPORTED_MEASURES:,} names of scores")
        for name, column in imported.items():
            column += (value if math.isfinite(value := scores.get(name, math.nan)) else None for scores in given)
        rows += len(answered)
    measures = [Measure(name, scorer.definition(), 0.0, 1.0, values[name]) for name, scorer in rules.items()]
    for name in sorted(imported):
        # An import states no range, so it is 0 to 1, widened to hold every value.
        ends = {0, 1, *(value for value in imported[name] if value is not None)}
        measures.append(Measure(name, None, float(min(ends)), float(max(ends)), imported[name]))
    return Scores(run.hash, dataset.hash, SCORERS_VERSION, run.repeats, "".join(states), measures)


def per_trial(per_case: list[Any], repeats: int) -> list[Any]:
    return per_case if repeats == 1 else [value for value in per_case for _ in range(repeats)]


def _spread(values: list[Any], flags: list[bool]) -> list[Any]:
    if len(values) == len(flags):
        return values
    remaining = iter(values)
    return [next(remaining) if flag else None for flag in flags]


def _apply_functions(
    space: Workspace, run: Run, dataset: Dataset, scorers: Mapping[str, AnyScorer], selected: list[bool]
) -> dict[str, Measure]:
    from evalstore.scoring.functions import checkers  # Most projects need none of its imports.

    values: dict[str, list[int | float | None]] = {name: [] for name in scorers}
    is_selected = iter(per_trial(selected, run.repeats))
    with checkers(space.root, scorers) as checks:
        for chunk in align(run, dataset, ["output"]):
            cases = per_trial(list(dataset.cases_in(dataset.table.chunk(chunk.number, dataset.columns))), run.repeats)
            for state, output, case in zip(chunk.states, chunk.columns["output"], cases, strict=True):
                is_due = next(is_selected) and state == ANSWERED
                for name, check in checks.items():
                    values[name].append(check(_own_copy(output), _own_copy(case)).value if is_due else None)
    return {
        name: Measure(name, scorer.definition(), float(scorer.bounds[0]), float(scorer.bounds[1]), values[name])
        for name, scorer in scorers.items()
    }


def _own_copy(value: Any) -> Any:
    """A scorer may sort or pop what it is given, and the next must not see that."""
    return value if type(value) is str else marshal.loads(marshal.dumps(value))
