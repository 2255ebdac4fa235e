"""In Python, a result may stand where a RUN goes. It stands for its whole run, and a `Diff` for its two."""

import os
from collections.abc import Iterable
from typing import Protocol, TypeAlias, overload, runtime_checkable

from evalstore_objects import InputError


@runtime_checkable
class OfOneRun(Protocol):
    """Such as an `Outcome`, a `Score` or `Results`."""

    @property
    def run(self) -> str: ...


@runtime_checkable
class OfTwoRuns(Protocol):
    """Such as a `Diff`."""

    @property
    def baseline(self) -> str: ...
    @property
    def candidate(self) -> str: ...


RunLike: TypeAlias = str | os.PathLike[str] | OfOneRun | OfTwoRuns
RunsLike: TypeAlias = RunLike | Iterable[RunLike]


@overload
def run_name(given: None) -> None: ...
@overload
def run_name(given: RunLike) -> str: ...
def run_name(given: RunLike | None) -> str | None:
    """Of a `Diff`, the candidate's."""
    return None if given is None else _names_of(given)[-1]


def run_names(given: RunsLike) -> list[str]:
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [name for each in several for name in _names_of(each)]


def pair_names(baseline: RunLike | None, candidate: RunLike | None) -> tuple[str | None, str | None]:
    if (baseline is None) != (candidate is None):
        names = _names_of(candidate if baseline is None else baseline)
        if len(names) == 2:
            return names[0], names[1]
    return run_name(baseline), run_name(candidate)


def _names_of(given: object) -> list[str]:
    if isinstance(given, str | os.PathLike):
        return [os.fspath(given)]
    if isinstance(given, OfOneRun) and isinstance(given.run, str):
        return [given.run]
    if isinstance(given, OfTwoRuns) and isinstance(given.baseline, str):
        return [given.baseline, given.candidate]
    raise InputError(
        f"a value of type {type(given).__name__} cannot stand for a run",
        "give a ref, a run's ID, a path, or what evaluate or score returned",
    )
