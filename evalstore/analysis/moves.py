"""The cases that a report explains: for each that moved, the two trials that show it best."""

from collections.abc import Mapping
from itertools import compress
from typing import Literal, NamedTuple

from evalstore.analysis.figures import MeasureDiff, measure_diff
from evalstore.analysis.samples import Sample
from evalstore.analysis.scored import Scored
from evalstore.analysis.telling_trials import Gains, showing_move

_MOST_IN_A_LIST = 500
_MOST_IN_ALL_LISTS = 1500


class Move(NamedTuple):
    """The baseline's and the candidate's value for the case, and the place of a trial in each one's measures."""

    case: str
    values: tuple[float, float]
    trials: tuple[int, int]


class MovedList(NamedTuple):
    measure: str
    direction: Literal["worse", "better"]
    moves: list[Move]


def most_explained(measures: Mapping[str, MeasureDiff]) -> int:
    """How many cases of each list."""
    lists = sum(bool(ids) for each in measures.values() for ids in (each.worse, each.better))
    return max(1, min(_MOST_IN_A_LIST, _MOST_IN_ALL_LISTS // max(lists, 1)))


def moved_lists(pair: Scored, measures: Mapping[str, MeasureDiff], most: int) -> list[MovedList]:
    """Each with its first `most` cases."""
    wanted = {case for each in measures.values() for case in each.worse[:most] + each.better[:most]}
    ids = pair.dataset.ids
    rows = {ids[row]: row for row in compress(range(len(ids)), map(wanted.__contains__, ids))}
    lists = []
    for name, measure in measures.items():
        for found in (MovedList(name, "worse", []), MovedList(name, "better", [])):
            cases = (measure.worse if found.direction == "worse" else measure.better)[:most]
            if not cases:
                continue
            old, new = pair.samples(name, sorted(map(rows.__getitem__, cases)))
            moves = {}
            for at, (row, *values) in enumerate(zip(old.rows, old.per_case(), new.per_case(), strict=True)):
                first, second = moved_trials(old, new, at, is_worse=found.direction == "worse")
                trials = row * old.repeats + first, row * new.repeats + second
                moves[ids[row]] = Move(ids[row], (values[0], values[1]), trials)
            lists.append(found._replace(moves=list(map(moves.__getitem__, cases))))
    return lists


def explained_trials(pair: Scored) -> tuple[set[int], set[int]]:
    """Those of the baseline and of the candidate whose evidence a report gives."""
    measures = {
        name: measure_diff(old, new, pair.dataset.ids, pair.basis, 1) for name, (old, new) in pair.applying().items()
    }
    moves = [move for each in moved_lists(pair, measures, most_explained(measures)) for move in each.moves]
    return {move.trials[0] for move in moves}, {move.trials[1] for move in moves}


def moved_trials(old: Sample, new: Sample, at: int, *, is_worse: bool) -> tuple[int, int]:
    """Of the samples' case `at`, the place among each run's trials of the one that shows its move."""
    if old.repeats == new.repeats == 1:
        return 0, 0
    return showing_move(_gains(old, at), _gains(new, at), is_worse=is_worse)


def _gains(sample: Sample, at: int) -> Gains:
    """A case with an unknown trial has not moved, so a trial without a value is the system's own failure."""
    values = sample.values[at * sample.repeats : (at + 1) * sample.repeats]
    return [(sample.scale.worst if value is None else value) * sample.scale.sign for value in values]
