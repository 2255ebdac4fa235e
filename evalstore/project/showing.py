"""`show` and `blame`: one case in some runs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from evalstore.analysis.blame import Blame, blame
from evalstore.analysis.case_view import CaseView, run_answers, with_annotations, with_word_diff
from evalstore.analysis.holdout import record_look
from evalstore.analysis.telling_trials import telling_trials
from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import HOLDOUT
from evalstore.project.case_grades import CaseGraders
from evalstore.project.case_names import unknown_case
from evalstore.project.opened import OpenProject
from evalstore.runs.record import Run
from evalstore.scorers.tags import StoredAnnotations
from evalstore.store.store import Store
from evalstore.text import tidy
from evalstore_refs.revisions import Revision


def show_case(project: OpenProject, case_id: str, names: Sequence[str]) -> CaseView:
    """Without `names`, in the two runs that a bare `diff` would compare."""
    named = [(name, project.runs.resolve(name)) for name in names or project.runs.usual()]
    view = case_view(project, case_id, named, record_look)
    if len(view.runs) != 2 or not all(each.trials for each in view.runs):
        return view
    before, after = (each.trials for each in view.runs)
    first, second = telling_trials(before, after, CaseGraders(project, named[1][1]).scales())
    return with_word_diff(view, before[first], after[second])


def blame_case(project: OpenProject, case_id: str, start: str | None) -> Blame:
    history = _history(project, start or project.runs.default_candidate())
    return blame(case_view(project, case_id, history, record_look), dict(history))


def find_case(project: OpenProject, case_id: str, runs: Sequence[Run]) -> tuple[dict[str, Any] | None, bool]:
    """The case as it is now, or else as the last of the runs had it; and whether it is current."""
    if current := project.suite.case(case_id, runs):
        return current, True
    return next(filter(None, (run.dataset.case(case_id) for run in reversed(runs))), None), False


def case_view(
    project: OpenProject,
    case_id: str,
    named: Sequence[tuple[str, Run]],
    count_look: Callable[[Store, Run, Dataset], None],
) -> CaseView:
    """`count_look` is called for each run that answered it, if it is in the holdout."""
    case_id, runs = tidy(case_id), [run for _, run in named]
    has_own_cases = bool(runs) and not project.cases.apply_to(runs)
    case, is_current = find_case(project, case_id, runs)
    if case is None:
        raise unknown_case(case_id, runs[-1].dataset if has_own_cases else project.cases.dataset())
    answers = [run_answers(name, run, case, partial(project.suite.findings, run, case)) for name, run in named]
    stored = StoredAnnotations(project.store)
    answers = [with_annotations(run, own, case, stored) for run, own in zip(runs, answers, strict=True)]
    for run, own in zip(runs, answers, strict=True):
        if own.trials and case.get("split") == HOLDOUT:
            count_look(project.store, run, project.cases.for_run(run))
    return CaseView(
        case=case_id,
        input=case["input"],
        expected=case.get("expected"),
        fields={name: value for name, value in case.items() if name not in ("id", "input", "expected")},
        current=is_current or has_own_cases,
        runs=answers,
        word_diff=None,
    )


def _history(project: OpenProject, start: str) -> list[tuple[str, Run]]:
    """A ref's earlier values; for a run that is named in another way, those of its system's ref."""
    run = project.runs.resolve(start)
    name, back = Revision.parse(start)
    log = project.store.refs.log(name)
    if not log:
        name, log = run.settings.system, project.store.refs.log(run.settings.system)
        back = next((at for at, entry in enumerate(log) if entry.target == run.hash), len(log))
    earlier = [(f"{name}~{at}", Run(project.store.objects, log[at].target)) for at in range(back + 1, len(log))]
    return [(start, run), *earlier]
