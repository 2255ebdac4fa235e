"""Has a run judged."""

import shlex
from collections.abc import Sequence

from msgspec import Struct

from evalstore.judging.hearing import Hearing, open_hearings
from evalstore.judging.panel import Panel, panel_for, repeat_key
from evalstore.judging.rubric import Request
from evalstore.results.outcome import Judging
from evalstore.runs.asking import Control, Runner
from evalstore.runs.record import Run
from evalstore.runs.resuming import newest_unfinished
from evalstore.scorers import Judge
from evalstore.scorers.base import Check
from evalstore.scoring.answers import answers_for
from evalstore.scoring.graded import request_for
from evalstore.scoring.scores import check_scorers, scorers_for
from evalstore.text import suggestion
from evalstore.workspace import Workspace
from evalstore_objects import InputError


class JudgePlan(Struct, frozen=True):
    """`calls` is the least that it takes."""

    calls: int
    reused: int
    prompt: str | None


def check_judges(space: Workspace, control: Control) -> None:
    """Finds a missing key, price or rubric before the system is paid for."""
    for name, scorer in space.config.scorers.items():
        if isinstance(scorer, Judge):
            with panel_for(space, name, scorer).loaded() as loaded:
                Runner(loaded, control)


def stopped_in_judging(space: Workspace, system: str | None, ref: str | None) -> str | None:
    """The ref whose run has all of its answers, and was stopped while it was judged."""
    if newest_unfinished(space.store, system):
        return None
    for name in [ref] if ref else space.store.refs.keys():
        run = Run(space.store.objects, target) if (target := space.store.refs.get(name)) else None
        if run and system in (None, run.settings.system) and open_hearings(space.store, run):
            return name
    return None


class Docket:
    """What each judge of a run is to be asked. Without a split, that is every answer of the run."""

    def __init__(self, space: Workspace, run: Run, names: Sequence[str] = (), split: str | None = None) -> None:
        self._space, self._run = space, run
        self._dataset = dataset = run.cases_in(space)
        scorers = scorers_for(run, dataset, space.config.scorers)
        judges = {name: scorer for name, scorer in scorers.items() if isinstance(scorer, Judge)}
        for name in names:
            if name not in judges:
                raise InputError(f"there is no judge scorer {name!r}", suggestion(name, judges, "judge scorers"))
        self.judges = {name: judges[name] for name in names or judges}
        check_scorers(dict(self.judges), dataset)
        self._selected = dataset.flags(dataset.splits_for(split or "all"))

    def _requests(self, name: str) -> tuple[Panel, dict[str, Request], list[str]]:
        """The last are the causes for which the rubric could not be filled in."""
        scorer = self.judges[name]
        panel = panel_for(self._space, name, scorer)
        requests: dict[str, Request] = {}
        unfit = []
        for answer in answers_for(scorer, self._run, self._dataset, self._selected):
            request = request_for(panel, scorer, answer)
            if not isinstance(request, Check):
                requests |= {repeat_key(request.key, repeat): request for repeat in range(scorer.repeats)}
            elif request.value is None:
                unfit.append(request.evidence)
        return panel, requests, unfit

    def plans(self, *, retry_errors: bool) -> dict[str, JudgePlan]:
        plans = {}
        for name in self.judges:
            panel, requests, _ = self._requests(name)
            known = Hearing(panel, self._run, requests, retry_errors=retry_errors).verdicts
            due = [request.prompt for key, request in requests.items() if key not in known]
            plans[name] = JudgePlan(len(due), len(known), next(iter(due), None))
        return plans

    def hear(
        self, control: Control, called: str, *, after_run: bool = False, retry_errors: bool = False
    ) -> dict[str, Judging]:
        """`after_run`, what the run cost counts toward the limit."""
        done, spent = {}, 0.0
        if after_run and control.max_cost is not None:
            costs = zip(self._run.outputs.column("cost"), self._run.outputs.column("reused"), strict=True)
            spent = sum(cost for cost, is_reused in costs if cost and not is_reused)
        for name in self.judges:
            panel, requests, unfit = self._requests(name)
            hearing = Hearing(panel, self._run, requests, retry_errors=retry_errors)
            hearing.hold(control, spent, shlex.join(["evalstore", "judge", called]))
            spent += hearing.cost
            errors = unfit + [verdict.reasoning for verdict in hearing.verdicts.values() if verdict.grade is None]
            done[name] = Judging(
                hearing.calls, hearing.reused, len(errors), hearing.cost or None, next(iter(errors), None)
            )
        return done
