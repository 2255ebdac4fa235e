"""In Python, a result may stand where a RUN goes. It stands for its whole run, and a `Diff` for its two."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias, overload

from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.analysis.diff import Diff
    from evalstore.analysis.outcome import Outcome
    from evalstore.analysis.results import Results
    from evalstore.analysis.score import Score

RunLike: TypeAlias = "str | os.PathLike[str] | Outcome | Score | Results | Diff"
RunsLike: TypeAlias = "RunLike | Iterable[RunLike]"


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
    for fields in (("run",), ("baseline", "candidate")):
        names = [name for field in fields if isinstance(name := getattr(given, field, None), str)]
        if len(names) == len(fields):
            return names
    raise InputError(
        f"a {type(given).__name__} names no run", "give a ref, a run's ID, a path, or what evaluate or score returned"
    )
