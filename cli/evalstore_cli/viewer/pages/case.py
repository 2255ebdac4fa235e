"""One case, as each run answered it, and the form that tags an answer."""

from contextlib import suppress
from typing import NamedTuple

from evalstore.analysis.case_view import CaseView, Trial
from evalstore.analysis.holdout import record_first_look
from evalstore.analysis.telling_trials import telling_trials
from evalstore.project.case_grades import CaseGraders, PersonLabel
from evalstore.project.showing import case_view
from evalstore.project.tagging import TagChange, author_or_user, tag_answer
from evalstore.render.values.trials import TrialParts, compared_trials, trial_parts
from evalstore.scorers.tags import tags_in
from evalstore.text import quoted
from evalstore_cli.viewer.addresses import Address
from evalstore_cli.viewer.case_list import CASES_ON_A_PAGE
from evalstore_cli.viewer.page_templates import TemplateValues
from evalstore_cli.viewer.pages.choosing import chosen_runs, with_names
from evalstore_cli.viewer.snapshot import Snapshot
from evalstore_objects import InputError

# Of a case's other trials, this many can be opened in place, and each of the rest by its link.
_MOST_CLOSED = 20
_CLOSED_CHARACTERS = 20_000


class ShownTrial(NamedTuple):
    """`opens` are the labels of the two trials to compare, if this one is chosen."""

    trial: Trial
    parts: TrialParts | None
    is_open: bool
    labels: dict[str, list[PersonLabel]]
    opens: list[str]


def case(now: Snapshot, address: Address) -> TemplateValues:
    chosen = chosen_runs(now, address, "/case", now.usual)
    if now.hides_case(address.id or "", chosen, address.split):
        raise InputError(f"the case {quoted(address.id or '')} is in the holdout", "choose the holdout to see it")
    view = case_view(now.project, address.id or "", with_names(now, chosen), record_first_look)
    around = None
    # A case can be read even where its runs cannot be compared.
    with suppress(InputError):
        if len(chosen) <= 2:
            around = now.comparison(chosen, address.split, address.by).cases.around(view.case, address.filter)
    graders = [CaseGraders(now.project, run) for run in chosen]
    opened = _opened(view, graders, address)
    compared = [view.runs[run].trials[at] for run, at in opened] if len(opened) == 2 >= len(chosen) else []
    comparison = compared_trials(compared[0], compared[1]) if compared else None
    ready = dict(zip(opened, comparison.sides, strict=True)) if comparison else {}
    graded = {name for answers in view.runs for trial in answers.trials for name in trial.checks}
    return {
        "view": view,
        "around": around,
        "size": CASES_ON_A_PAGE,
        "comparison": comparison,
        "compared": compared,
        "columns": [_column(view, run, own, opened, ready) for run, own in enumerate(graders)],
        "judges": {name: facts for own in graders for name, facts in own.judges().items() if name in graded},
        "person": None if now.is_of_logs else author_or_user(now.project, address.name),
    }


def _opened(view: CaseView, graders: list[CaseGraders], address: Address) -> list[tuple[int, int]]:
    """The places of a run and of its trial. Of one run, two trials are open if they differ."""
    answered = [run for run, answers in enumerate(view.runs) if answers.trials]
    if len(answered) != len(view.runs) or len(answered) > 2:
        return [(run, _telling(view, graders, (run, run), address.measure)[1]) for run in answered]
    runs = answered[0], answered[-1]
    places = list(_telling(view, graders, runs, address.measure))
    for side, label in enumerate(address.trial[:2]):
        labels = [trial.trial for trial in view.runs[runs[side]].trials]
        if label in labels:
            places[side] = labels.index(label)
    return list(dict.fromkeys(zip(runs, places, strict=True)))


def _telling(view: CaseView, graders: list[CaseGraders], runs: tuple[int, int], measure: str | None) -> tuple[int, int]:
    before, after = (view.runs[run].trials for run in runs)
    return telling_trials(before, after, graders[runs[1]].scales(), measure)


def _column(
    view: CaseView,
    run: int,
    graders: CaseGraders,
    opened: list[tuple[int, int]],
    ready: dict[tuple[int, int], TrialParts],
) -> list[ShownTrial]:
    trials, shown = view.runs[run].trials, []
    current = [view.runs[own].trials[at].trial for own, at in opened]
    for at, (trial, labels) in enumerate(zip(trials, graders.labels(view, trials), strict=True)):
        is_open, opens = (run, at) in opened, []
        if len(view.runs) == 1:
            opens = [current[0], trial.trial]
        elif len(view.runs) == len(current) == 2:
            opens = [trial.trial, current[1]] if run == 0 else [current[0], trial.trial]
        parts = None
        if is_open:
            parts = ready.get((run, at)) or trial_parts(trial)
        elif at < _MOST_CLOSED or not opens:
            parts = trial_parts(trial, _CLOSED_CHARACTERS)
        shown.append(ShownTrial(trial, parts, is_open, labels, opens))
    return shown


def save_tags(now: Snapshot, address: Address, form: dict[str, str]) -> str:
    """Only what the person changed is saved, so that what others have given meanwhile stays."""
    if form.get("run") not in address.run:
        raise InputError(f"the run {quoted(form.get('run', ''))} is not on this page", "reload the page")
    note, shown_note = (form.get(name, "").replace("\r\n", "\n").strip() for name in ("note", "shown_note"))
    shown, tags = tags_in(form.get("shown_tags", "")), tags_in(form.get("tags", ""))
    run, case_id, trial = now.run(form["run"]), address.id or "", form.get("trial")
    standing = tag_answer(now.project, run, case_id, TagChange(), trial, address.name).tags
    shown = [tag for tag in shown if tag in standing or tag in tags]
    change = TagChange.between(shown, tags, None if note == shown_note else note)
    tag_answer(now.project, run, case_id, change, trial, address.name)
    return address.to("/case")
