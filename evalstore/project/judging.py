"""Has a run judged."""

import math
import shlex
from collections.abc import Iterator, Sequence

from msgspec import Struct

from evalstore.analysis.changes import changes_in_working_copy
from evalstore.analysis.outcome import Judging
from evalstore.project.workspace import Workspace
from evalstore.runner.runner import Control, Progress, Runner, stopped
from evalstore.runs.record import Run
from evalstore.runs.unfinished import newest_unfinished
from evalstore.scorers.answers import Answer, answers_for
from evalstore.scorers.base import Check
from evalstore.scorers.engine import check_scorers, scorers_for
from evalstore.scorers.executed import Program, Verifier
from evalstore.scorers.executing import Examiner
from evalstore.scorers.grades import Judge
from evalstore.scorers.judge.asking import Hearing, Requests, hearing_path, open_hearings
from evalstore.scorers.judge.identity import Panel, panel_for
from evalstore.scorers.recorded import request_for
from evalstore.text import suggestion
from evalstore_objects import InputError
from evalstore_objects.disk import save_file


class JudgePlan(Struct, frozen=True):
    """`calls` is the least that it takes."""

    calls: int
    reused: int
    prompt: str | None


def check_judges(space: Workspace, control: Control) -> None:
    """Finds a missing key, price, rubric or sandbox before the system is paid for."""
    for name, scorer in space.config.scorers.items():
        if isinstance(scorer, Judge):
            with panel_for(space, name, scorer).loaded() as loaded:
                Runner(loaded, control)
        elif isinstance(scorer, Verifier | Program):
            Examiner(space, None, name, scorer).box()


def cost_of(run: Run) -> float:
    """Less that of the answers that it reused."""
    if "cost" not in run.outputs:
        return 0
    costs = zip(run.outputs.column("cost"), run.outputs.column("reused"), strict=True)
    return math.fsum(cost for cost, is_reused in costs if cost and not is_reused)


def stopped_in_judging(space: Workspace, system: str | None, ref: str | None) -> str | None:
    """The ref whose run was stopped while it was judged, unless its system has changed."""
    if newest_unfinished(space.store, system):
        return None
    for name in [ref] if ref else space.store.refs.keys():
        run = Run(space.store.objects, target) if (target := space.store.refs.get(name)) else None
        if run and system in (None, run.settings.system) and open_hearings(space.store, run):
            return None if changes_in_working_copy(space, run) else name
    return None


class Docket:
    """What each judge of a run is to be asked. Without a split, that is every answer of the run."""

    def __init__(self, space: Workspace, run: Run, names: Sequence[str] = (), split: str | None = None) -> None:
        self._space, self._run = space, run
        self._dataset = dataset = run.cases_in(space)
        scorers = scorers_for(run, dataset, space.config.scorers)
        judges = {name: scorer for name, scorer in scorers.items() if isinstance(scorer, Judge | Verifier | Program)}
        for name in names:
            if name not in judges:
                raise InputError(f"there is no judge scorer {name!r}", suggestion(name, judges, "judge scorers"))
        self.judges = {name: judges[name] for name in names or judges}
        check_scorers(dict(self.judges), dataset)
        self._selected = dataset.flags(dataset.splits_for(split or "all"))

    def _answers(self, name: str) -> Iterator[Answer]:
        return answers_for(self.judges[name], self._run, self._dataset, self._selected)

    def _requests(self, name: str, scorer: Judge) -> tuple[Panel, Requests, list[str]]:
        """The last are the causes for which the rubric could not be filled in."""
        panel = panel_for(self._space, name, scorer)
        requests = Requests()
        unfit = []
        for answer in self._answers(name):
            request = request_for(panel, scorer, answer)
            if not isinstance(request, Check):
                requests.add(request, scorer.repeats)
            elif request.value is None:
                unfit.append(request.evidence)
        return panel, requests, unfit

    def plans(self, *, retry_errors: bool) -> dict[str, JudgePlan]:
        plans = {}
        for name, scorer in self.judges.items():
            if not isinstance(scorer, Judge):
                answers, reused = Examiner(self._space, self._run, name, scorer).due(self._answers(name))
                plans[name] = JudgePlan(len(answers), reused, None)
                continue
            panel, requests, _ = self._requests(name, scorer)
            known = Hearing(panel, self._run, requests, retry_errors=retry_errors).verdicts
            due = [key for key in requests if key not in known]
            plans[name] = JudgePlan(len(due), len(known), requests[due[0]].prompt if due else None)
        return plans

    def hear(
        self, control: Control, called: str, spent: float = 0, *, retry_errors: bool = False
    ) -> dict[str, Judging]:
        """`spent` counts toward the limit on cost."""
        done, command = {}, shlex.join(["evalstore", "judge", called])
        for name, scorer in self.judges.items():
            if not isinstance(scorer, Judge):
                done[name] = self._examine(name, scorer, control, command)
                continue
            panel, requests, unfit = self._requests(name, scorer)
            hearing = Hearing(panel, self._run, requests, retry_errors=retry_errors)
            hearing.hold(control, spent, command)
            spent += hearing.cost
            done[name] = Judging.of(hearing.calls, hearing.reused, unfit + hearing.errors, hearing.cost)
        return done

    def _examine(self, name: str, scorer: Verifier | Program, control: Control, command: str) -> Judging:
        examiner = Examiner(self._space, self._run, name, scorer)
        due, reused = examiner.due(self._answers(name))

        def on_each(count: int) -> None:
            if control.stop and control.stop.is_set():
                raise KeyboardInterrupt
            if control.progress:
                control.progress(Progress(count, len(due), 0))

        # It holds nothing, and only tells `run --resume` that the agent need not be asked again.
        save_file(marker := hearing_path(self._space.store, self._run, "verifying"), b"{}\n")
        try:
            errors = [
                check.evidence for check in (examiner.examine(due, on_each) if due else ()) if check.value is None
            ]
        except KeyboardInterrupt as error:
            raise stopped(name, error, f"the run {self._run.id} is saved", command) from None
        marker.unlink(missing_ok=True)
        return Judging.of(len(due), reused, errors)
