"""Which of two runs' answers does a judge prefer? It is asked in both orders."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from evalstore.analysis.diff import Reply
from evalstore.analysis.scored import Coverage, Scored
from evalstore.runs.notes import Judgement
from evalstore.scorers.alignment import NETWORK_ERROR
from evalstore.scorers.grader import Judging
from evalstore.stats.intervals import Interval, clustered_t, tally_clusters, tango
from evalstore.text import natural_key
from evalstore_objects import canonical

_GAINS = {"win": 1, "tie": 0, "loss": -1}
_RESULTS = {gain: result for result, gain in _GAINS.items()}


class Share(Struct, frozen=True):
    count: int
    of: int


class Preference(Struct, frozen=True):
    """`result` is the candidate's. `reasons` are the judge's: with the baseline's answer first, and then second."""

    case: str
    result: str
    flipped: bool = False
    reasons: list[str] = []


class Pairwise(Struct, frozen=True, kw_only=True):
    """From the candidate's side. The win rate counts a tie as half, and leaves out errors of the judge or network."""

    baseline: str
    candidate: str
    judge: str
    cases: int
    split: str
    left_out: list[Coverage]
    wins: int
    ties: int
    losses: int
    errors: int
    win_rate: float | None
    interval: Interval | None
    # Of the cases with a verdict in both orders.
    flipped: Share
    # Of the cases that the judge decided between answers of unequal length.
    longer_won: Share
    judging: Judging
    results: list[Preference]


class BothOrders(NamedTuple):
    """A judge's verdicts on one case: with the baseline's answer first, and `swapped`."""

    case: str
    given: Judgement
    swapped: Judgement
    # By how many characters the candidate's answer is longer.
    growth: int


def cases_in_outage(pair: Scored) -> set[str]:
    """Those whose first trial ended in a network error in either run."""
    firsts = (zip(pair.dataset.ids, own.states[:: own.repeats], strict=True) for own in pair.scores)
    return {case for side in firsts for case, state in side if state == NETWORK_ERROR}


def without_a_judge(case: str, old: Reply, new: Reply, outages: Collection[str]) -> Preference | None:
    """A run that failed by itself loses, and equal answers tie. None where it takes a judge."""
    if case in outages:
        return Preference(case, "error")
    if old.error is None and new.error is None and not canonical.same(old.output, new.output):
        return None
    return Preference(case, _RESULTS[(new.error is None) - (old.error is None)])


def pairwise(
    pair: Scored, judge: str, settled: Sequence[Preference], judged: Iterable[BothOrders], judging: Judging
) -> Pairwise:
    """A run wins a judged case only if it wins in both orders."""
    results, longer_won, with_verdicts = list(settled), [], 0
    for case, given, swapped, growth in judged:
        reasons = [given.reasoning, swapped.reasoning]
        if given.grade is None or swapped.grade is None:
            results.append(Preference(case, "error", False, reasons))
            continue
        with_verdicts += 1
        is_flipped = given.grade != -swapped.grade
        gain = 0 if is_flipped else swapped.grade
        results.append(Preference(case, _RESULTS[gain], is_flipped, reasons))
        if gain and growth:
            longer_won.append(gain * growth > 0)
    counts = Counter(each.result for each in results)
    wins, ties, losses = counts["win"], counts["tie"], counts["loss"]
    decided = wins + ties + losses
    low, high = _gain_interval(pair, results) if decided else (0, 0)
    return Pairwise(
        baseline=pair.runs[0].id,
        candidate=pair.runs[1].id,
        judge=judge,
        cases=len(results),
        split=pair.split,
        left_out=pair.left_out,
        wins=wins,
        ties=ties,
        losses=losses,
        errors=counts["error"],
        win_rate=(wins + ties / 2) / decided if decided else None,
        interval=((1 + low) / 2, (1 + high) / 2) if decided else None,
        flipped=Share(sum(each.flipped for each in results), with_verdicts),
        longer_won=Share(sum(longer_won), len(longer_won)),
        judging=judging,
        results=sorted(results, key=lambda each: natural_key(each.case)),
    )


def _gain_interval(pair: Scored, results: Sequence[Preference]) -> Interval:
    """Of the share of wins less the share of losses."""
    decided = [each for each in results if each.result in _GAINS]
    gains = [_GAINS[each.result] for each in decided]
    if pair.basis.clusters:
        cluster_of = dict(zip(pair.dataset.ids, pair.basis.clusters, strict=True))
        if clusters := tally_clusters((cluster_of[each.case] for each in decided), gains):
            return clustered_t(clusters, -1, 1)
    return tango(gains.count(1), gains.count(-1), len(gains))
