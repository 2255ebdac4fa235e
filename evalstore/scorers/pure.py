"""Applies the built-in scorers to a run, chunk by chunk."""

import math
from collections.abc import Iterable, Mapping
from itertools import compress
from operator import and_
from typing import Any

from evalstore.cases.conditions import CASE_RULE_FIELDS
from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.scorers.alignment import ANSWERED, align
from evalstore.scorers.base import NO_MATCH, SCORERS_VERSION, RuleScorer, Scale, Scorer
from evalstore.scorers.choice import bare
from evalstore.scorers.classification import Classification
from evalstore.scorers.measures import APPLIES, EXEMPT, GUARDS, Classes, Measure, Scores, Values, per_trial
from evalstore.scorers.rules import Rules
from evalstore.text import naturally
from evalstore_objects import Columns, InputError

MAX_IMPORTED_MEASURES = 1000
MAX_CLASSES = 1000


def apply_rules(run: Run, dataset: Dataset, rules: Mapping[str, RuleScorer]) -> Scores:
    """Also gathers the scores that came with the run."""
    builders = [
        _Builder(name, scorer, run.repeats, may_lack_labels=run.has_own_cases) for name, scorer in rules.items()
    ]
    imported = _Imported(run)
    columns = {column for scorer in rules.values() for column in scorer.run_columns} | (
        {"scores"} & run.outputs.table.columns.keys()
    )
    fields = case_fields(dataset, rules.values())
    states: list[str] = []
    for chunk in align(run, dataset, columns):
        states.append(chunk.states)
        answered = list(map(ANSWERED.__eq__, chunk.states))
        cases = {"id": chunk.ids, **dataset.table.chunk(chunk.number, fields)}
        for builder in builders:
            builder.add(cases, chunk.columns, answered)
        imported.add(chunk.columns.get("scores", ()), answered)
    measures = [*(builder.measure() for builder in builders), *imported.measures()]
    return Scores(run.hash, dataset.hash, SCORERS_VERSION, run.repeats, "".join(states), measures)


def case_fields(dataset: Dataset, scorers: Iterable[Scorer]) -> list[str]:
    """What these scorers read of a case, beside its id."""
    wanted = {field for scorer in scorers for field in (*scorer.case_fields(), *CASE_RULE_FIELDS)}
    return [field for field in wanted - {"id"} if field in dataset.table]


def scope_letters(flags: list[bool] | None, cases: int) -> str:
    return APPLIES * cases if flags is None else "".join(map((EXEMPT, APPLIES).__getitem__, flags))


def scope_unless_whole(letters: list[str]) -> str | None:
    scope = "".join(letters)
    return scope if scope.strip(APPLIES) else None


def _spread(values: list[Any], flags: list[bool]) -> list[Any]:
    if len(values) == len(flags):
        return values
    remaining = iter(values)
    return [next(remaining) if flag else None for flag in flags]


class _Builder:
    def __init__(self, name: str, scorer: RuleScorer, repeats: int, *, may_lack_labels: bool) -> None:
        self._name, self._scorer, self._repeats, self._may_lack_labels = name, scorer, repeats, may_lack_labels
        self._values: Values = []
        self._scope: list[str] = []
        self._broken: list[int] = []
        self._expected: list[str | None] = []
        self._given: list[str | None] = []

    def add(self, cases: Columns, trials: Columns, answered: list[bool]) -> None:
        scorer, first = self._scorer, len(self._values)
        scope, own_labels = scorer.scope(cases), scorer.labels(cases)
        if self._may_lack_labels and (lacking := set(scorer.unlabelled(cases))):
            scope = [flag and row not in lacking for row, flag in enumerate(scope or [True] * len(own_labels))]
        letters = scope_letters(scope, len(own_labels))
        due = answered if scope is None else list(map(and_, answered, per_trial(scope, self._repeats)))
        outputs = list(compress(scorer.outputs(trials), due))
        labels = list(compress(per_trial(own_labels, self._repeats), due))
        values = scorer.values(outputs, labels)
        self._values += _spread(values, due)
        if isinstance(scorer, Rules):
            pairs = zip(letters, own_labels, strict=True)
            letters = "".join(GUARDS if letter == APPLIES and scorer.forbids(own) else letter for letter, own in pairs)
            rows = compress(range(first, first + len(due)), due)
            for row, value, answer, label in zip(rows, values, scorer.answers(outputs), labels, strict=True):
                if not value and answer is not NO_MATCH and any(scorer.broken(answer, label)):
                    self._broken.append(row)
        elif isinstance(scorer, Classification):
            pairs = zip(letters, own_labels, strict=True)
            self._expected += (None if letter == EXEMPT else bare(label) for letter, label in pairs)
            self._given += _spread([None if each is NO_MATCH else bare(each) for each in scorer.answers(outputs)], due)
        self._scope.append(letters)

    def measure(self) -> Measure:
        scorer = self._scorer
        classes = self._classes(scorer) if isinstance(scorer, Classification) else None
        scope = scope_unless_whole(self._scope)
        return Measure(
            self._name, scorer.definition(), scorer.scale, self._values, scope, self._broken, classes=classes
        )

    def _classes(self, scorer: Classification) -> Classes:
        names = list(dict.fromkeys(map(bare, scorer.classes))) or naturally(set(filter(None, self._expected)))
        if len(names) > MAX_CLASSES:
            raise InputError(f"the scorer {self._name} has more than {MAX_CLASSES:,} classes", "use exact instead")
        if scorer.positive is not None and bare(scorer.positive) not in names:
            raise InputError(
                f"the scorer {self._name}: no case expects its positive class {scorer.positive!r}",
                "name one of the expected values as positive",
            )
        places: dict[str | None, int] = {name: place for place, name in enumerate(names)}
        return Classes(names, list(map(places.get, self._expected)), list(map(places.get, self._given)))


class _Imported:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._values: dict[str, Values] = {}
        self._given: dict[str, list[bool]] = {}
        self._answered: list[bool] = []

    def add(self, column: Iterable[Any], answered: list[bool]) -> None:
        given = [(scores if flag else None) or {} for scores, flag in zip(column, answered, strict=False)]
        for name in set[str]().union(*given) - self._values.keys():
            self._values[name], self._given[name] = [None] * len(self._answered), [False] * len(self._answered)
        if len(self._values) > MAX_IMPORTED_MEASURES:
            raise InputError(
                f"{self._run.id} has more than {MAX_IMPORTED_MEASURES:,} names of scores",
                "keep those that you compare, and put the rest in the output",
            )
        for name, values in self._values.items():
            values += (value if math.isfinite(value := scores.get(name, math.nan)) else None for scores in given)
            self._given[name] += (name in scores for scores in given)
        self._answered += answered

    def measures(self) -> Iterable[Measure]:
        log = self._run.settings.log
        for name in sorted(self._values, key=lambda name: (name not in ("primary", "pass"), name)):
            # They state no range, so it is 0 to 1, widened to hold every value.
            ends = {0, 1, *(value for value in self._values[name] if value is not None)}
            scale = Scale(float(min(ends)), float(max(ends)), bool(log and name in log.lower_is_better))
            yield Measure(name, None, scale, self._values[name], self._scope(name) if log and log.scores_vary else None)

    def _scope(self, name: str) -> str | None:
        """A case that was answered every time, and never got this score, has no such check."""
        due = (given or not answered for given, answered in zip(self._given[name], self._answered, strict=True))
        return scope_unless_whole(
            [APPLIES if any(own) else EXEMPT for own in zip(*[due] * self._run.repeats, strict=True)]
        )
