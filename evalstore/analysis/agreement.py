"""How far do two graders agree?"""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from evalstore.scorers.checks import Scale
from evalstore.scorers.tags import PersonNote
from evalstore.stats.agreement import Weights, kappa, usual_weights
from evalstore.stats.intervals import Interval, clustered_t, tally_clusters, wilson
from evalstore.text import natural_key, quoted
from evalstore_objects import InputError

Value: TypeAlias = float | str
# A case, and its trial's place.
Unit: TypeAlias = tuple[str, int]

_MAX_VALUES = 101


class Dispute(Struct, frozen=True):
    case: str
    trial: int
    a: Value
    b: Value
    # What people wrote of the answer.
    notes: list[PersonNote] = []


class Agreement(Struct, frozen=True, kw_only=True):
    """`table` has a row for each of `values` that A gave, and a column for each that B gave."""

    a: str
    b: str
    n: int
    only_a: int
    only_b: int
    agreement: float
    agreement_interval: Interval
    # None where both only ever give one and the same value.
    kappa: float | None
    interval: Interval | None
    weights: Weights
    values: list[Value]
    table: list[list[int]]
    disputes: list[Dispute]
    # By case, the notes on the answers that both graded alike.
    agreed_notes: dict[str, list[PersonNote]] = {}


class GraderValues(NamedTuple):
    """What one grader gave. A file's values have no known scale."""

    name: str
    values: Mapping[Unit, Value]
    scale: Scale | None = None
    notes: Mapping[Unit, list[PersonNote]] = {}
    # The key of each trial's answer, where a case has several trials.
    answers: Mapping[Unit, str] = {}
    # By case, where the cases have clusters.
    clusters: Mapping[str, Hashable] = {}


def compare_graders(a: GraderValues, b: GraderValues, weights: Weights | None) -> Agreement:
    shared = sorted(a.values.keys() & b.values.keys(), key=lambda unit: (natural_key(unit[0]), unit[1]))
    if not shared:
        raise InputError(
            f"{a.name} and {b.name} have graded no case in common",
            "check that both use the same ids, or try another --split",
        )
    pairs = Counter((a.values[unit], b.values[unit]) for unit in shared)
    values = sorted({value for pair in pairs for value in pair}, key=lambda value: (isinstance(value, str), value))
    _check_alike(a, b, shared, values)
    is_named = isinstance(values[-1], str)
    if is_named and weights not in (None, "none"):
        raise InputError(f"{quoted(values[-1])} is not a number, so weights cannot be used", "leave out --weights")
    places = {value: float(place if is_named else value) for place, value in enumerate(values)}
    agreement_interval, worth = _interval_and_worth(a, b, shared)
    table = {(places[first], places[second]): count * worth for (first, second), count in pairs.items()}
    weights = weights or ("none" if is_named else usual_weights(table))
    found = kappa(table, weights)
    disputes = []
    agreed_notes: dict[str, list[PersonNote]] = {}
    for unit in shared:
        case, notes = unit[0], list(dict.fromkeys([*a.notes.get(unit, ()), *b.notes.get(unit, ())]))
        if a.values[unit] != b.values[unit]:
            disputes.append(Dispute(case, unit[1] + 1, a.values[unit], b.values[unit], notes))
        elif notes:
            agreed_notes[case] = list(dict.fromkeys([*agreed_notes.get(case, ()), *notes]))
    return Agreement(
        a=a.name,
        b=b.name,
        n=len(shared),
        only_a=len(a.values) - len(shared),
        only_b=len(b.values) - len(shared),
        agreement=(len(shared) - len(disputes)) / len(shared),
        agreement_interval=agreement_interval,
        kappa=found.value if found else None,
        interval=found.interval if found else None,
        weights=weights,
        values=values,
        table=[[pairs[first, second] for second in values] for first in values],
        disputes=disputes,
        agreed_notes=agreed_notes,
    )


def _interval_and_worth(a: GraderValues, b: GraderValues, shared: list[Unit]) -> tuple[Interval, float]:
    """The interval of the agreement, and what a trial counts for in that of kappa."""
    agreed = [a.values[unit] == b.values[unit] for unit in shared]
    worth = _distinct_worth(a, b, shared)
    low, high = wilson(sum(agreed) * worth, len(shared) * worth)
    cluster_of = a.clusters or b.clusters
    if cluster_of and (clusters := tally_clusters((cluster_of[case] for case, _ in shared), agreed)):
        interval = clustered_t(clusters, 0, 1)
        # An interval's width goes by the root of the sample's size.
        return interval, worth * min(1, (high - low) / (interval[1] - interval[0])) ** 2
    return (low, high), worth


def _distinct_worth(a: GraderValues, b: GraderValues, shared: list[Unit]) -> float:
    """What a trial counts for in an interval. An answer that came several times is graded alike, so it is no more
    evidence than once. This is Kish's effective sample size, as a share.
    """
    copies = Counter((unit[0], a.answers.get(unit, unit[1]), b.answers.get(unit, unit[1])) for unit in shared)
    return len(shared) / sum(count * count for count in copies.values())


def _check_alike(a: GraderValues, b: GraderValues, shared: list[Unit], values: list[Value]) -> None:
    hint = "compare grades on one scale; a threshold makes a scorer pass or fail"
    if len(values) > _MAX_VALUES:
        raise InputError(f"there are {len(values):,} different values, which are too many to be grades", hint)
    if isinstance(values[-1], str) and not isinstance(values[0], str):
        case = next(unit[0] for unit in shared if values[-1] in (a.values[unit], b.values[unit]))
        raise InputError(
            f"the case {quoted(case)} has the score {quoted(values[-1])} among numbers", "correct it, or leave it empty"
        )
    if a.scale and b.scale and a.scale != b.scale:
        raise InputError(f"{a.name} and {b.name} are on different scales", hint)
    for side, scale in ((a, b.scale), (b, a.scale)):
        if not scale:
            continue
        for unit in shared:
            value = side.values[unit]
            if isinstance(value, str) or not scale.low <= value <= scale.high:
                raise InputError(
                    f"{side.name} gives {quoted(unit[0])} {quoted(value)}, outside {scale.low:g} to {scale.high:g}",
                    hint,
                )
