"""Which of two runs' answers does a judge prefer? It is asked in both orders."""

import shlex
from collections.abc import Sequence

from msgspec import Struct

from evalstore.analysis.diff import replies
from evalstore.analysis.outcome import Judging
from evalstore.analysis.scored import Coverage, Scored
from evalstore.project.workspace import Workspace
from evalstore.runner.runner import Control
from evalstore.scorers.grades import Judge
from evalstore.scorers.judge.asking import Hearing, Requests
from evalstore.scorers.judge.identity import Panel
from evalstore.scorers.judge.rubric import PAIR
from evalstore.stats.intervals import Interval, tango
from evalstore.text import as_text, natural_key, some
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
    dataset, requests, results = pair.dataset, Requests(), []
    # For each case that is asked about: its two requests' keys, and how much longer the candidate's answer is.
    asked: list[tuple[str, str, str, int]] = []
    cases = (case for chunk in dataset.select(pair.shared, dataset.columns) for case in dataset.cases_in(chunk))
    for case, both in zip(cases, replies(pair), strict=True):
        old, new = both.baseline[0], both.candidate[0]
        if old.error is not None or new.error is not None or canonical.same(old.output, new.output):
            results.append(Preference(both.case, _result((new.error is None) - (old.error is None))))
            continue
        orders = [panel.rubric.request(case, order) for order in ((old.output, new.output), (new.output, old.output))]
        for request in orders:
            requests.add(request)
        asked.append((both.case, orders[0].key, orders[1].key, len(as_text(new.output)) - len(as_text(old.output))))
    hearing = Hearing(panel, pair.runs[-1], requests, retry_errors=retry_errors)
    hearing.hold(control, 0, f"the same command, {shlex.join(['evalstore', 'pairwise', *names])}")
    longer = []
    for case_id, first, second, growth in asked:
        given, swapped = hearing.verdicts[first], hearing.verdicts[second]
        reasons = [given.reasoning, swapped.reasoning]
        if given.grade is None or swapped.grade is None:
            results.append(Preference(case_id, "error", False, reasons))
            continue
        gain = swapped.grade * (given.grade == -swapped.grade)
        results.append(Preference(case_id, _result(gain), given.grade != -swapped.grade, reasons))
        if sign := gain * growth:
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
        flipped=Share(sum(each.flipped for each in results), len(asked) - errors),
        longer_won=Share(sum(longer), len(longer)),
        judging=Judging.of(hearing.calls, hearing.reused, hearing.errors, hearing.cost),
        results=sorted(results, key=lambda each: natural_key(each.case)),
    )


def _result(gain: int) -> str:
    return ("tie", "win", "loss")[gain]
