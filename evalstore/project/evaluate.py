"""One call from cases, a function and scorers to a stored, scored run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from evalstore.project.config import Config
from evalstore.project.opened import OpenProject
from evalstore.project.overrides import Cases, FieldNames, Function, PathLike, Scorers, name_of
from evalstore.project.project import Project
from evalstore.project.run_arguments import RunLike, pair_names
from evalstore.project.run_options import RunOptions
from evalstore.store.store import Store
from evalstore.systems.system import System
from evalstore.text import as_names

if TYPE_CHECKING:
    from evalstore.analysis.diff import Diff
    from evalstore.analysis.outcome import Outcome


def evaluate(
    cases: Cases,
    system: System | Function,
    scorers: Scorers,
    *,
    name: str | None = None,
    fields: FieldNames | None = None,
    store: PathLike | None = None,
    **options: Unpack[RunOptions],
) -> Outcome:
    """Needs no evalstore.toml. The system, and its ref, are named after the function unless `name` is given."""
    return _project(cases, system, scorers, name, fields, store).run(**options)


async def aevaluate(
    cases: Cases,
    system: System | Function,
    scorers: Scorers,
    *,
    name: str | None = None,
    fields: FieldNames | None = None,
    store: PathLike | None = None,
    **options: Unpack[RunOptions],
) -> Outcome:
    """`evaluate`, with an async system called on the caller's own loop."""
    return await _project(cases, system, scorers, name, fields, store).arun(**options)


def diff(
    baseline: RunLike,
    candidate: RunLike | None = None,
    *,
    split: str | None = None,
    by: Sequence[str] = (),
    store: PathLike | None = None,
) -> Diff:
    """Compares runs that `evaluate` made, on their own cases and by the candidate's scorers, whatever a project has."""
    from evalstore.analysis.outcome import Outcome, kept_scores  # These are slow to import.
    from evalstore.project.comparing import compare_runs

    kept = kept_scores(baseline) if isinstance(baseline, Outcome) else None
    project = Project(store=store or (kept.store if kept else None))
    opened = OpenProject(project.root, Store(project.store), Config())
    names = pair_names(baseline, candidate)
    return compare_runs(opened, *names, split=split, by=as_names(by), method="default", patch=False, outputs=False)


def _project(
    cases: Cases,
    system: System | Function,
    scorers: Scorers,
    name: str | None,
    fields: FieldNames | None,
    store: PathLike | None,
) -> Project:
    systems = {name or name_of(system, "system"): system}
    return Project(cases=cases, fields=fields or {}, systems=systems, scorers=scorers, store=store)
