"""In which run did a case last change?"""

from itertools import pairwise

from msgspec import Struct

from evalstore.analysis.case_view import RunAnswers, show
from evalstore.analysis.changes import Change, changes_between
from evalstore.analysis.diff import Reply, replies_differ
from evalstore.analysis.run_info import RunInfo, run_info
from evalstore.project.run_names import resolve_run
from evalstore.project.workspace import Workspace
from evalstore.runs.record import Run
from evalstore.text import quoted
from evalstore_objects import InputError
from evalstore_refs import Revision


class Blame(Struct, frozen=True, kw_only=True):
    """`run` is where the reply last changed from that of `previous`, or else the first run that was asked."""

    case: str
    run: str
    previous: str | None
    info: RunInfo
    changed: list[Change]
    # The run in which a score last changed, which may be earlier: a new reply can score the same.
    score_changed_in: str | None
    # Newest first, and only the runs that were asked the case.
    history: list[RunAnswers]


def blame(space: Workspace, case_id: str, start: str) -> Blame:
    runs = dict(_history(space, start))
    view = show(space, case_id, list(runs.items()), compare=False)
    history = [answer for answer in view.runs if answer.trials]
    if not history:
        raise InputError(f"no run of {start} was asked the case {quoted(case_id)}", "name another with --run")
    steps = list(pairwise(history))
    after, before = next((step for step in steps if replies_differ(*map(_replies, step))), (history[-1], None))
    scored = pairwise(answer for answer in history if answer.state == "asked")
    return Blame(
        case=view.case,
        run=after.run,
        previous=before.run if before else None,
        info=run_info(runs[after.name]),
        changed=changes_between(runs[before.name], runs[after.name]) if before else [],
        score_changed_in=next((new.run for new, old in scored if _values(new) != _values(old)), None),
        history=history,
    )


def _history(space: Workspace, start: str) -> list[tuple[str, Run]]:
    """A ref's earlier values; for a run that is named in another way, those of its system's ref."""
    run = resolve_run(space, start)
    name, back = Revision.parse(start)
    log = space.store.refs.log(name)
    if not log:
        name, log = run.settings.system, space.store.refs.log(run.settings.system)
        back = next((at for at, entry in enumerate(log) if entry.target == run.hash), len(log))
    earlier = [(f"{name}~{at}", Run(space.store.objects, log[at].target)) for at in range(back + 1, len(log))]
    return [(start, run), *earlier]


def _replies(answer: RunAnswers) -> list[Reply]:
    return [Reply(trial.output, trial.error) for trial in answer.trials]


def _values(answer: RunAnswers) -> set[tuple[tuple[str, float | None], ...]]:
    return {tuple((name, finding.value) for name, finding in trial.checks.items()) for trial in answer.trials}
