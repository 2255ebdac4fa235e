"""Which of two runs' answers does a judge prefer? It is asked in both orders."""

import shlex
from collections.abc import Sequence

from msgspec import Struct

from evalstore.judging.hearing import Hearing
from evalstore.judging.panel import Panel
from evalstore.judging.rubric import PAIR, Request
from evalstore.results.outcome import Judging
from evalstore.results.scored import Coverage, Scored
from evalstore.runs.asking import Control
from evalstore.scorers import Judge
from evalstore.scorers.base import Scorer
from evalstore.scoring.answers import answers_for
from evalstore.stats.intervals import Interval, tango
from evalstore.text import as_text, natural_key, some
from evalstore.workspace import Workspace
from evalstore_objects import InputError, canonical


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
    """From the candidate's side. The win rate counts a tie as half, and leaves out the judge's errors."""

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


def choose_judge(space: Workspace, judge: str | None, rubric: str | None) -> Judge:
    judges = {each.judge_name: each.judge for each in space.config.scorers.values() if isinstance(each, Judge)}
    if judge is None and len(judges) != 1:
        problem = f"the project has several judges: {some(list(judges))}" if judges else "the project has no judge"
        raise InputError(problem, "name a system with --judge")
    return Judge(judge=judges.get(judge or next(iter(judges)), judge), rubric=rubric or "pairwise")


def pairwise(
    space: Workspace, pair: Scored, names: Sequence[str], scorer: Judge, control: Control, *, retry_errors: bool
) -> Pairwise:
    """On each case's first trial. A run that gave no answer loses, and equal answers tie, with no call."""
    pair.require_cases()
    panel = Panel(space, scorer, PAIR)
    old, new = (
        {
            each.case["id"]: each
            for each in answers_for(Scorer(), run, pair.dataset, pair.shared)
            if not each.trial % run.repeats
        }
        for run in pair.runs
    )
    orders: dict[str, list[Request]] = {}
    for case in old.keys() & new.keys():
        if not canonical.same(*(outputs := (old[case].output, new[case].output))):
            orders[case] = [panel.rubric.request(new[case].case, order) for order in (outputs, outputs[::-1])]
    requests = {request.key: request for case in sorted(orders) for request in orders[case]}
    hearing = Hearing(panel, pair.runs[-1], requests, retry_errors=retry_errors)
    hearing.hold(control, 0, f"the same command, {shlex.join(['evalstore', 'pairwise', *names])}")
    results, longer = [], []
    for case in sorted(map(pair.dataset.ids.__getitem__, pair.rows), key=natural_key):
        if case not in orders:
            results.append(Preference(case, _result((case in new) - (case in old))))
            continue
        given, swapped = (hearing.verdicts[request.key] for request in orders[case])
        reasons = [given.reasoning, swapped.reasoning]
        if given.grade is None or swapped.grade is None:
            results.append(Preference(case, "error", False, reasons))
            continue
        gain = swapped.grade * (given.grade == -swapped.grade)
        results.append(Preference(case, _result(gain), given.grade != -swapped.grade, reasons))
        if sign := gain * (len(as_text(new[case].output)) - len(as_text(old[case].output))):
            longer.append(sign > 0)
    wins, ties, losses, errors = (
        sum(each.result == kind for each in results) for kind in ("win", "tie", "loss", "error")
    )
    counted = wins + ties + losses
    low, high = tango(wins, losses, counted) if counted else (0, 0)
    return Pairwise(
        baseline=pair.runs[0].id,
        candidate=pair.runs[1].id,
        judge=panel.name,
        cases=len(results),
        split=pair.split,
        left_out=pair.left_out,
        wins=wins,
        ties=ties,
        losses=losses,
        errors=errors,
        win_rate=(wins + ties / 2) / counted if counted else None,
        interval=((1 + low) / 2, (1 + high) / 2) if counted else None,
        flipped=Share(sum(each.flipped for each in results), len(orders) - errors),
        longer_won=Share(sum(longer), len(longer)),
        judging=Judging.of(hearing.calls, hearing.reused, hearing.errors, hearing.cost),
        results=results,
    )


def _result(gain: int) -> str:
    return ("tie", "win", "loss")[gain]
