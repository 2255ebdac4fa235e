"""What each measure found in one trial, and why."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct

from evalstore.formats.source import fold
from evalstore.project.workspace import Workspace
from evalstore.runs.record import Run
from evalstore.scorers import AnyScorer, Recorded
from evalstore.scorers.answers import Answer
from evalstore.scorers.base import Check, RuleScorer, Scale
from evalstore.scorers.command import Command
from evalstore.scorers.derived import All, Reported
from evalstore.scorers.engine import assemble
from evalstore.scorers.grades import value_of
from evalstore.scorers.labels import overrulings_for
from evalstore.scorers.measures import Measure
from evalstore.scorers.python import Python
from evalstore.text import some
from evalstore.values import Row

if TYPE_CHECKING:
    from evalstore.scorers.live import Checker


class Finding(Struct, frozen=True):
    """A value of None is a scorer error."""

    value: float | None
    evidence: str
    passed: bool | None
    # It has no verdict or label yet.
    awaited: bool = False


@contextmanager
def external_checkers(
    space: Workspace, scorers: Mapping[str, AnyScorer], run: Run | None
) -> Iterator[dict[str, "Checker"]]:
    external = {name: scorer for name, scorer in scorers.items() if isinstance(scorer, Python | Command)}
    if not external:
        yield {}
        return
    from evalstore.scorers.live import checkers  # Most projects need none of its imports.

    with checkers(space, external, run) as found:
        yield found


def findings(
    space: Workspace, run: Run, scorers: Mapping[str, AnyScorer], case: Row, trials: Sequence[Row]
) -> list[dict[str, Finding]]:
    columns = {fold(name): [value] for name, value in case.items()}
    applying = {
        name: scorer
        for name, scorer in scorers.items()
        if scorer.scope(columns) != [False] and not list(scorer.unlabelled(columns))
    }
    with external_checkers(space, applying, run) as external:
        awaited: set[Check] = set()

        def own_check(name: str, scorer: AnyScorer, trial: Row, answer: Answer) -> Check:
            if isinstance(scorer, Recorded):
                from evalstore.scorers.recorded import graded_findings  # Brings Jinja, which is slow to import.

                [found] = graded_findings(space, run, name, scorer, [answer])
                awaited.update([found.check] * found.is_awaited)
                return found.check
            if not isinstance(scorer, RuleScorer):
                return external[name]([(answer.output, case)])[0]
            [output] = scorer.outputs({column: [trial.get(column)] for column in scorer.run_columns})
            return scorer.check(output, scorer.labels(columns)[0])

        def check(name: str, scorer: AnyScorer, trial: Row) -> Check:
            answer = Answer(0, case, trial.get("output"), scorer.answers([trial.get("output")])[0])
            found = own_check(name, scorer, trial, answer)
            if given := overrulings_for(space.store, run, name, scorer).get(answer.label_key):
                evidence = f"overruled by {given.text()}; the scorer said: {found.evidence}"
                return Check(value_of(scorer, given.label.grade), evidence)
            return found

        direct = {name: scorer for name, scorer in applying.items() if not isinstance(scorer, All | Reported)}
        return [
            {}
            if trial.get("error") is not None
            else _with_derived(
                scorers, {name: check(name, scorer, trial) for name, scorer in direct.items()}, trial, awaited
            )
            for trial in trials
        ]


def _with_derived(
    scorers: Mapping[str, AnyScorer], checks: Mapping[str, Check], trial: Row, awaited: set[Check]
) -> dict[str, Finding]:
    own = {
        name: Measure(
            name,
            {"type": ""},
            scorer.scale,
            [checks[name].value if name in checks else None],
            None if name in checks else "-",
        )
        for name, scorer in scorers.items()
        if not isinstance(scorer, All | Reported)
    }
    given = trial.get("scores") or {}
    imported = {
        name: Measure(name, None, Scale(min(0, value), max(1, value)), [value])
        if math.isfinite(value)
        else Measure(name, None, Scale(), [None])
        for name, value in given.items()
    }
    found: dict[str, Finding] = {}
    measures = {each.name: each for each in assemble(scorers, own, imported, 1)}
    for name, measure in measures.items():
        [value], scorer, scale = measure.values, scorers.get(name), measure.scale
        evidence = checks[name].evidence if name in checks else "as the run reported it"
        if isinstance(scorer, All):
            parts = (measures[part] for part in scorer.of if part in measures)
            failed = [part.name for part in parts if part.values[0] not in (None, part.scale.best)]
            evidence = f"fails {some(failed)}" if failed else ""
        if measure.among([0]):
            is_binary = (scale.low, scale.high) == (0, 1) and value in (0, 1) and not measure.is_imported
            found[name] = Finding(
                value, evidence, value == scale.best if is_binary else None, checks.get(name) in awaited
            )
    return found
