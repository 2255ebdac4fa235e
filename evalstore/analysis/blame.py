"""In which run did a case last change?"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from msgspec import Struct

from evalstore.analysis.case_view import CaseView, RunAnswers
from evalstore.analysis.changes import Change, changes_between
from evalstore.analysis.diff import Reply, replies_differ
from evalstore.analysis.run_info import RunInfo, run_info
from evalstore.runs.record import Run
from evalstore.text import quoted
from evalstore_objects import InputError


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


def blame(view: CaseView, runs: Mapping[str, Run]) -> Blame:
    """`view` shows the case in each of `runs`, which are by name and newest first."""
    history = [answer for answer in view.runs if answer.trials]
    if not history:
        raise InputError(
            f"no run of {view.runs[0].name} was asked the case {quoted(view.case)}", "name another with --run"
        )
    # An outage is no change of the reply.
    known = [answer for answer in history if all(trial.fault != "network" for trial in answer.trials)] or history[-1:]
    after, before = next((step for step in pairwise(known) if replies_differ(*map(_replies, step))), (known[-1], None))
    return Blame(
        case=view.case,
        run=after.run,
        previous=before.run if before else None,
        info=run_info(runs[after.name]),
        changed=changes_between(runs[before.name], runs[after.name]) if before else [],
        score_changed_in=_score_changed_in([answer for answer in known if answer.state == "asked"]),
        history=history,
    )


def _replies(answer: RunAnswers) -> list[Reply]:
    return [Reply(trial.output, trial.error) for trial in answer.trials]


def _score_changed_in(history: Sequence[RunAnswers]) -> str | None:
    """The newest run in which a measure differs from its last known value."""
    changes = []
    for name in {name for answer in history for trial in answer.trials for name in trial.checks}:
        values = ((place, _values(answer, name)) for place, answer in enumerate(history))
        known = [(place, own) for place, own in values if None not in own]
        changes += [place for (place, new), (_, old) in pairwise(known) if new != old]
    return history[min(changes)].run if changes else None


def _values(answer: RunAnswers, name: str) -> set[float | str | None]:
    return {trial.checks[name].value if name in trial.checks else "not scored" for trial in answer.trials}
