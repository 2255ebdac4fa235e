"""`score`, `diff` and the other commands that score saved runs. None of them calls a system."""

from collections.abc import Sequence
from typing import get_args

from evalstore.analysis.scored import Scored
from evalstore.analysis.standings import Standings, standings
from evalstore.project.opened import OpenProject
from evalstore.stats.intervals import Method
from evalstore_objects import InputError


def scored_runs(project: OpenProject, names: Sequence[str], split: str | None, method: Method = "default") -> Scored:
    return project.suite.look_at(project.runs.resolve_all(names), split, checked_method(method))


def scored_run(project: OpenProject, name: str | None, split: str | None, method: Method = "default") -> Scored:
    """Without a name, of the candidate."""
    return scored_runs(project, [name or project.runs.default_candidate()], split, method)


def checked_method(method: Method) -> Method:
    if method not in get_args(Method):
        raise InputError(f"there is no method {method!r}", "use default or bootstrap")
    return method


def each_named_or_candidate(project: OpenProject, names: Sequence[str]) -> list[str]:
    return project.runs.each_named(names or [project.runs.default_candidate()])


def rank_runs(
    project: OpenProject, runs: Sequence[str], split: str | None, by: Sequence[str], method: Method, *, failing: bool
) -> Standings:
    names = each_named_or_candidate(project, runs)
    if any(run.has_own_cases for run in project.runs.resolve_all(names)):
        # Each is scored on its own cases, which may be another task's altogether.
        return standings(
            lambda places: scored_runs(project, [names[at] for at in places], split, method), names, by, failing=failing
        )
    every = scored_runs(project, names, split, method)
    return standings(lambda places: every.only(*places), names, by, failing=failing)
