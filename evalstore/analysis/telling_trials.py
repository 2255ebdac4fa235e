"""Which two trials to put side by side, so that they show why a case moved or is unstable."""

from collections.abc import Mapping, Sequence
from math import fsum, isclose
from typing import TypeAlias

from evalstore.analysis.case_view import Trial
from evalstore.scorers.checks import PASS_OR_FAIL, Scale
from evalstore_objects import canonical

# For each trial a value of which more is better, or None where it is unknown.
Gains: TypeAlias = Sequence[float | None]


def showing_move(old: Gains, new: Gains, *, is_worse: bool) -> tuple[int, int]:
    """The places of the baseline's trial and of the candidate's that are furthest apart in the way that it moved."""
    if is_worse:
        return _furthest_apart(old, new)
    best, worst = _furthest_apart(new, old)
    return worst, best


def _furthest_apart(higher: Gains, lower: Gains) -> tuple[int, int]:
    """The place of the best of `higher` and of the worst of `lower`: the same place, if that will do."""
    worst = min((value, at) for at, value in enumerate(lower) if value is not None)[1]
    best = min((-value, at != worst, at) for at, value in enumerate(higher) if value is not None)[2]
    return best, worst


def telling_trials(
    before: Sequence[Trial], after: Sequence[Trial], scales: Mapping[str, Scale], measure: str | None = None
) -> tuple[int, int]:
    """Places among the baseline's trials and the candidate's. For one run, both are given its trials.

    A move of `measure` comes first, then one for the worse, then one for the better, then a trial that is unstable,
    and then any that answers differently.
    """
    found = []
    for name in dict.fromkeys(name for trial in (*before, *after) for name in trial.checks):
        old, new = (_gains(trials, name, scales.get(name, PASS_OR_FAIL)) for trials in (before, after))
        if (first := _mean(old)) is None or (second := _mean(new)) is None:
            continue
        is_level = isclose(first, second, rel_tol=1e-12)
        is_better = not is_level and second > first
        places = showing_move(old, new, is_worse=not is_better)
        if not is_level or old[places[0]] != new[places[1]]:
            found.append(((is_level, name != measure, is_better), places))
    if found:
        return min(found, key=lambda each: each[0])[1]
    return next(
        (
            (place, at)
            for at, trial in enumerate(after)
            if trial.error is None and _is_another(before[place := _opposite(at, before, after)], trial)
        ),
        (0, 0),
    )


def _opposite(at: int, before: Sequence[Trial], after: Sequence[Trial]) -> int:
    return at if before is not after and at < len(before) else 0


def _is_another(one: Trial, other: Trial) -> bool:
    return one.error is None and not canonical.same(one.output, other.output)


def _gains(trials: Sequence[Trial], name: str, scale: Scale) -> Gains:
    """A system's own failure counts as the worst value."""
    found = [trial.checks[name].value if name in trial.checks else None for trial in trials]
    failed = [trial.error is not None and trial.fault != "network" for trial in trials]
    values = (scale.worst if has_failed else value for value, has_failed in zip(found, failed, strict=True))
    return [None if value is None else value * scale.sign for value in values]


def _mean(gains: Gains) -> float | None:
    known = [value for value in gains if value is not None]
    return fsum(known) / len(known) if known else None
