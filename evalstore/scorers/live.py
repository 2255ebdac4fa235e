"""Applies the user's own scorers: functions and commands."""

import contextlib
import marshal
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.project.workspace import Workspace
from evalstore.runs.record import Run
from evalstore.scorers.alignment import ANSWERED, align
from evalstore.scorers.base import NO_MATCH, Check
from evalstore.scorers.command import Command
from evalstore.scorers.functions import function_checker
from evalstore.scorers.measures import EXEMPT, Measure, per_trial
from evalstore.scorers.pure import scope_letters, scope_unless_whole
from evalstore.scorers.python import Python
from evalstore.systems.modules import ProjectModules
from evalstore.text import excerpt
from evalstore.values import Row

# Takes answers with their cases, and gives values on the scorer's raw scale.
Checker: TypeAlias = Callable[[Sequence[tuple[Any, Row]]], list[Check]]


@contextlib.contextmanager
def checkers(
    space: Workspace, scorers: Mapping[str, Python | Command], run: Run | None
) -> Iterator[dict[str, Checker]]:
    """For each scorer, a function of outputs with their cases. Without a run, they are only loaded."""
    modules = ProjectModules(space.root)
    with contextlib.ExitStack() as stack:
        redactor = stack.enter_context(space.environment())
        if any(isinstance(scorer, Python) and isinstance(scorer.python, str) for scorer in scorers.values()):
            stack.enter_context(modules.importing())

        def checker(name: str, scorer: Python | Command) -> Checker:
            if isinstance(scorer, Python):
                check = function_checker(name, scorer, modules)
            else:
                from evalstore.scorers.commands import CommandChecker  # Most projects need none of its imports.

                check = stack.enter_context(contextlib.closing(CommandChecker(space, name, scorer, run, redactor)))

            def checked(items: Sequence[tuple[Any, Row]]) -> list[Check]:
                answers = scorer.answers([output for output, _ in items])
                # A scorer may sort or pop what it is given, and the next must not see that.
                due = [
                    _copy((answer, case))
                    for answer, (_, case) in zip(answers, items, strict=True)
                    if answer is not NO_MATCH
                ]
                found = iter(check(due))
                checks = (scorer.no_match() if answer is NO_MATCH else next(found) for answer in answers)
                return [scorer.settled_check(Check(value, redactor.redact(evidence))) for value, evidence in checks]

            return checked

        yield {name: checker(name, scorer) for name, scorer in scorers.items()}


def _copy(value: Any) -> Any:
    return marshal.loads(marshal.dumps(value))


def apply_external(
    space: Workspace, run: Run, dataset: Dataset, scorers: Mapping[str, Python | Command], selected: list[bool]
) -> dict[str, Measure]:
    measures = {
        name: Measure(name, scorer.definition(), scorer.scale, [], evidence={}) for name, scorer in scorers.items()
    }
    scopes: dict[str, list[str]] = {name: [] for name in scorers}
    is_selected, first = per_trial(selected, run.repeats), 0
    with checkers(space, scorers, run) as checks:
        for chunk in align(run, dataset, ["output"]):
            columns = dataset.table.chunk(chunk.number, dataset.columns)
            cases = per_trial(dataset.cases_in(columns), run.repeats)
            for name, measure in measures.items():
                scopes[name].append(scope_letters(scorers[name].scope(columns), len(chunk.ids)))
                states = enumerate(zip(chunk.states, per_trial(scopes[name][-1], run.repeats), strict=True))
                due = [
                    at
                    for at, (state, scope) in states
                    if state == ANSWERED and scope != EXEMPT and is_selected[first + at]
                ]
                measure.values.extend([None] * len(cases))
                for at, check in zip(
                    due, checks[name]([(chunk.columns["output"][at], cases[at]) for at in due]), strict=True
                ):
                    measure.values[first + at] = check.value
                    if cases[at].get("critical") and check.value != measure.scale.best:
                        measure.evidence[str(first + at)] = excerpt(check.evidence, 200)
            first += len(cases)
    return {name: replace(measure, scope=scope_unless_whole(scopes[name])) for name, measure in measures.items()}
