"""`diff`."""

from collections.abc import Sequence

from msgspec.structs import replace

from evalstore.analysis.diff import Diff, diff, with_outputs
from evalstore.process.git import current_branch
from evalstore.project.opened import OpenProject
from evalstore.project.scoring import scored_runs
from evalstore.render.changes import change_text
from evalstore.runs.record import Run
from evalstore.stats.intervals import Method
from evalstore.text import some


def compare_runs(
    project: OpenProject,
    baseline: str | None,
    candidate: str | None,
    *,
    split: str | None,
    by: Sequence[str],
    method: Method,
    patch: bool,
    outputs: bool | int,
) -> Diff:
    names = project.runs.default_pair(baseline, candidate)
    pair = scored_runs(project, names, split, method)
    notices = pair_notices(project, names, pair.runs)
    if any(name not in (baseline, candidate) and project.runs.is_path(name) for name in names):
        notices.append(f"the baseline is {names[0]}, and the candidate is {names[1]}")
    found = replace(diff(pair, by, patch=patch), names=names, notes=notices)
    return with_outputs(pair, found, None if outputs is True else outputs) if outputs else found


def pair_notices(project: OpenProject, names: Sequence[str], runs: Sequence[Run]) -> list[str]:
    """Reasons to doubt that the baseline and the candidate are the runs that the user has in mind."""
    notices = project.suite.notices(runs)
    branch = current_branch(project.root) if any(run.record.git for run in runs) else None
    for name, run in zip(names, runs, strict=True):
        git = run.record.git
        if git and git.branch and branch and git.branch != branch:
            notices.append(f"{name} was run on the git branch {git.branch}; you are on {branch}")
        # A baseline is meant to be older, unless it is a system of its own.
        is_latest = name == run.settings.system or (run is runs[-1] and project.store.refs.get(name))
        if is_latest and (changes := project.changes_that_outdate(run)):
            changed = "; ".join(map(change_text, changes))
            notices.append(f"{name} is older than the working copy, which has changed: {changed}")
        if run.record.edited_while_running:
            notices.append(f"{some(run.record.edited_while_running)} changed while {name} was running")
    return notices
