"""One call from cases, a function and scorers to a stored, scored run."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias, Unpack

from evalstore.project.overrides import Cases, Function, PathLike
from evalstore.project.project import Project
from evalstore.project.run_options import RunOptions
from evalstore.scorers.protocol import Scorer
from evalstore.systems.system import System

if TYPE_CHECKING:
    from evalstore.analysis.outcome import Outcome

Scorers: TypeAlias = Scorer | Function | Mapping[str, Scorer | Function]


def evaluate(
    cases: Cases,
    system: System | Function,
    scorers: Scorers,
    *,
    name: str | None = None,
    store: PathLike | None = None,
    **options: Unpack[RunOptions],
) -> Outcome:
    """Needs no evalstore.toml. The system, and its ref, are named after the function unless `name` is given."""
    return _project(cases, system, scorers, name, store).run(**options)


async def aevaluate(
    cases: Cases,
    system: System | Function,
    scorers: Scorers,
    *,
    name: str | None = None,
    store: PathLike | None = None,
    **options: Unpack[RunOptions],
) -> Outcome:
    """`evaluate`, with an async system called on the caller's own loop."""
    return await _project(cases, system, scorers, name, store).arun(**options)


def _project(
    cases: Cases, system: System | Function, scorers: Scorers, name: str | None, store: PathLike | None
) -> Project:
    if not isinstance(scorers, Mapping):
        scorers = {
            type(scorers).__name__.lower() if isinstance(scorers, Scorer) else _name_of(scorers, "score"): scorers
        }
    return Project(
        cases=cases, fields={}, systems={name or _name_of(system, "system"): system}, scorers=scorers, store=store
    )


def _name_of(function: object, otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if re.fullmatch(r"\w{1,64}", name, re.ASCII) else otherwise
