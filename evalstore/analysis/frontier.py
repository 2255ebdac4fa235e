"""Runs side by side on success and on what it took. There is no combined score."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

from msgspec import Struct

from evalstore.analysis.grades import awaited_commands
from evalstore.analysis.samples import Sample, known_in_all, trial_rows
from evalstore.analysis.scored import Coverage, Scored
from evalstore.analysis.usage import is_one_call, undiscounted
from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.scorers.alignment import ANSWERED, align
from evalstore.stats.intervals import ALPHA, Interval, mean, variance
from evalstore.text import counted, quoted, some, suggestion
from evalstore_objects import InputError, canonical

SUCCESS = "success"
_COLUMNS = {
    "cost": ("cost",),
    "latency": ("latency",),
    "tokens": ("input_tokens", "output_tokens"),
    "calls": ("model_calls",),
}
AXES = (SUCCESS, *_COLUMNS, "variance")


class Point(Struct, frozen=True, kw_only=True):
    """Means for one trial, and None for what is unknown. `variance` is that of success among a case's trials."""

    name: str
    run: str
    # A sweep's levels, or else the settings in which the runs differ.
    levels: dict[str, Any]
    success: float
    interval: Interval
    errors: int
    cost: float | None
    latency: float | None
    tokens: float | None
    calls: float | None
    variance: float | None
    beaten_by: list[str]
    left_out: Coverage


class AxisGap(Struct, frozen=True):
    """`run` less `against`, paired by case."""

    run: str
    against: str
    axis: str
    difference: float
    interval: Interval
    within_noise: bool


class Frontier(Struct, frozen=True, kw_only=True):
    front: list[str]
    runs: list[Point]
    measure: str
    lower_is_better: bool
    axes: list[str]
    cases: int
    split: str
    # Between neighbours on the front, and from each other run to the best that beats it.
    gaps: list[AxisGap]
    limits: dict[str, float]
    recommendation: str | None
    reason: str
    notes: list[str]


def check_axes(axes: Sequence[str]) -> None:
    for axis in axes:
        if axis not in AXES:
            raise InputError(f"there is no axis {quoted(axis)}", suggestion(axis, AXES, "axes"))


def success_measure(scored: Scored, name: str | None) -> str:
    """The named one, or the first that a verifier gives, or the first."""
    if not scored.names:
        raise InputError(
            "the runs have no measure in common", "choose runs of one task, or add [scorers.NAME] to evalstore.toml"
        )
    if name is not None and name not in scored.names:
        raise InputError(f"the runs share no measure {quoted(name)}", suggestion(name, scored.names, "measures"))
    verified = (each for each in scored.names if scored.measures[-1][each].is_task_success)
    return name or next(verified, scored.names[0])


def frontier(
    scored: Scored,
    names: Sequence[str],
    measure: str | None,
    axes: Sequence[str],
    limits: Mapping[str, float],
    levels: Sequence[dict[str, Any]] = (),
) -> Frontier:
    """`limits` are the worst value to accept on each axis."""
    check_axes([*axes, *limits])
    scored.require_cases()
    measure = success_measure(scored, measure)
    whole, places = scored.samples(measure), range(len(names))
    if not whole[0].rows:
        raise InputError(f"{measure} applies to none of these cases", "name another with --measure, or another --split")
    samples, notices = _known(scored, names, whole)
    values = [_per_case(run, scored.dataset, taken) for run, taken in zip(scored.runs, samples, strict=True)]
    means = [{axis: math.fsum(each) / len(each) for axis, each in own.items()} for own in values]
    chosen = list(dict.fromkeys(axes or (SUCCESS, "cost")))
    for axis in list(chosen):
        if unknown := [names[place] for place in places if axis not in means[place]]:
            is_useless = len(unknown) == len(names) and len(chosen) > 1
            notices.append(
                f"no run has a known {axis}, so the front leaves it out"
                if is_useless
                else f"{some(unknown)}: {axis} is unknown, so it stays on the front"
            )
            chosen = [each for each in chosen if each != axis or not is_useless]
    signs = dict.fromkeys(AXES, -1) | {SUCCESS: samples[0].scale.sign}

    def gain(a: int, b: int, axis: str) -> float:
        return 0 if math.isclose(means[a][axis], means[b][axis]) else (means[a][axis] - means[b][axis]) * signs[axis]

    def beats(a: int, b: int) -> bool:
        gains = [gain(a, b, axis) for axis in chosen if axis in means[a] and axis in means[b]]
        return len(gains) == len(chosen) and min(gains) >= 0 and max(gains) > 0

    def gap(a: int, b: int, axis: str) -> AxisGap:
        pairs = list(zip(values[b][axis], values[a][axis], strict=True))
        if axis == SUCCESS:
            interval, _ = scored.basis.difference_interval(samples[b], samples[a], Counter(pairs), ALPHA)
        else:
            interval = scored.basis.unbounded_interval([new - old for old, new in pairs], samples[a].rows)
        is_noise = interval[0] <= 0 <= interval[1] or len(values[a][axis]) < 2
        return AxisGap(names[a], names[b], axis, means[a][axis] - means[b][axis], interval, is_noise)

    def rank(place: int) -> list[float]:
        return [-signs[axis] * means[place].get(axis, math.inf) for axis in (SUCCESS, *chosen)]

    ranked = sorted(places, key=rank)
    beaten = {place: [other for other in ranked if beats(other, place)] for place in places}
    front = [place for place in ranked if not beaten[place]]
    pairs = [(b, a) for a, b in pairwise(front)] + [(place, beaten[place][0]) for place in ranked if beaten[place]]
    fitting = [
        place
        for place in ranked
        if all(
            axis in means[place] and (means[place][axis] - limit) * signs[axis] >= -1e-12
            for axis, limit in limits.items()
        )
    ]
    reason = "no run is known to be within the limits"
    if fitting:
        best = fitting[0]
        # For each run that it beats, the other axes on which it is ahead.
        edges = {
            place: [axis for axis in chosen if axis != SUCCESS and gain(best, place, axis)]
            for place in fitting
            if beats(best, place)
        }
        tied = [place for place in fitting[1:] if not gain(best, place, SUCCESS)]
        reason = f"it ties with {some([names[place] for place in tied])} for" if tied else "it has"
        reason += f" the best score in {measure}"
        if limits:
            reason += ", of those within the limits"
        if tied and all(map(edges.get, tied)):
            axes_won = dict.fromkeys(axis for place in tied for axis in edges[place])
            reason += f", and wins on {' or '.join(axes_won)}"
        rivals = [
            names[place]
            for place in fitting[1:]
            if place not in tied and not edges.get(place) and gap(place, best, SUCCESS).within_noise
        ]
        if rivals:
            reason += f", though its gap to {some(rivals)} is within noise"
    levels = levels or _differing_settings(scored.runs)
    tallies = [Counter(own[SUCCESS]) for own in values]
    return Frontier(
        front=[names[place] for place in sorted(front)],
        runs=[
            Point(
                name=names[place],
                run=scored.runs[place].id,
                levels=levels[place],
                success=mean(tallies[place]),
                interval=scored.basis.score_interval(samples[place], values[place][SUCCESS], tallies[place])[0],
                errors=whole[place].errors,
                **{axis: means[place].get(axis) for axis in AXES[1:]},
                beaten_by=[names[other] for other in beaten[place]],
                left_out=scored.left_out[place],
            )
            for place in places
        ],
        measure=measure,
        lower_is_better=samples[0].scale.lower_is_better,
        axes=chosen,
        cases=len(samples[0].rows),
        split=scored.split,
        gaps=[gap(a, b, axis) for a, b in pairs for axis in chosen if axis in means[a] and axis in means[b]],
        limits=dict(limits),
        recommendation=names[fitting[0]] if fitting else None,
        reason=reason,
        notes=notices,
    )


def _differing_settings(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Under the names that a sweep's factors have."""
    settings = []
    for run in runs:
        log = run.settings.log
        own: dict[str, Any] = {"model": log.model, "params": log.params} if log else dict(run.settings.definition)
        own.pop("endpoint", None)
        params = own.pop("params", None) or {}
        settings.append(own | {f"params.{key}": value for key, value in params.items()})
    keys = dict.fromkeys(key for own in settings for key in own)
    differing = [key for key in keys if len({canonical.encode(own.get(key)) for own in settings}) > 1]
    return [{key: own.get(key) for key in differing} for own in settings]


def _known(scored: Scored, names: Sequence[str], whole: Sequence[Sample]) -> tuple[list[Sample], list[str]]:
    """The samples on the cases that are known in every run, with notes on the rest."""
    samples, commands = known_in_all(whole), awaited_commands(scored, names)
    lacking = some([name for name, taken in zip(names, whole, strict=True) if taken.unknown])
    if not samples[0].rows:
        raise InputError(
            f"no case has a known {whole[0].measure.name} in every run, because of unknowns in {lacking}",
            commands[0] if commands else "see their errors with `evalstore score`, and retry them",
        )
    notes = [f"verdicts or labels are missing: {command}" for command in commands]
    if left_out := len(whole[0].rows) - len(samples[0].rows):
        notes.insert(0, f"left out for all runs, as unknown in {lacking}: {counted(left_out, 'case')}")
    return samples, notes


def _per_case(run: Run, dataset: Dataset, taken: Sample) -> dict[str, list[float]]:
    """An axis is known only where every answer has it. A failed trial counts with what is on record of it."""
    repeats, rows = run.repeats, trial_rows(taken.rows, run.repeats)
    names = [name for name in chain(*_COLUMNS.values(), ["tier"]) if name in run.outputs]
    columns: dict[str, list[Any]] = {name: [] for name in names}
    if names:
        for chunk in align(run, dataset, names):
            for name, column in columns.items():
                column += chunk.columns[name]
    cells = {name: [column[row] for row in rows] for name, column in columns.items()}
    if "cost" in cells and "tier" in cells:
        cells["cost"] = list(map(undiscounted, cells["cost"], cells["tier"]))
    if is_one_call(run):
        cells["model_calls"] = [1] * len(rows)
    found = {SUCCESS: taken.per_case()}
    for axis, parts in _COLUMNS.items():
        if all(part in cells and (ANSWERED, None) not in zip(taken.states, cells[part], strict=True) for part in parts):
            trials = [sum(filter(None, own)) for own in zip(*map(cells.__getitem__, parts), strict=True)]
            found[axis] = [math.fsum(trials[at : at + repeats]) / repeats for at in range(0, len(trials), repeats)]
    if repeats > 1:
        filled = taken.filled()
        found["variance"] = [variance(Counter(filled[at : at + repeats])) for at in range(0, len(filled), repeats)]
    return found
