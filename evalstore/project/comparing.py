"""`diff`."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from evalstore.analysis.diff import Diff, diff, with_outputs
from evalstore.analysis.scored import Scored
from evalstore.process.git import current_branch
from evalstore.project.opened import OpenProject
from evalstore.project.scoring import scored_runs
from evalstore.render.changes import change_text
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
    notices = pair_notices(project, names, pair)
    if any(name not in (baseline, candidate) and project.runs.is_path(name) for name in names):
        notices.append(f"the baseline is {names[0]}, and the candidate is {names[1]}")
    found = replace(diff(pair, by, patch=patch), names=names, notes=notices)
    return with_outputs(pair, found, None if outputs is True else outputs) if outputs else found


def pair_notices(project: OpenProject, names: Sequence[str], pair: Scored) -> list[str]:
    """Reasons to doubt that the comparison is the one that the user has in mind."""
    runs = pair.runs
    notices = [*project.suite.notices(runs), *_dropped_measures(names, pair)]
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


def _dropped_measures(names: Sequence[str], pair: Scored) -> Iterator[str]:
    before, after = pair.measures
    # A system that evalstore runs is not expected to bring an imported baseline's scores.
    if pair.runs[-1].settings.origin != "recorded" and (lost := [name for name in before if name not in after]):
        yield f"not compared, since only {names[0]} has it: {some(lost)}"
    if opposed := [name for name in before if name in after and name not in pair.names]:
        yield f"not compared, since lower is better in one run and higher in the other: {some(opposed)}"
