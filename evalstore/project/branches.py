"""Keeps a bare `gate` to the runs of the branch that is checked out. Refs are shared by all branches."""

import shlex

from evalstore.process.git import current_branch, git_commit
from evalstore.project.opened import OpenProject
from evalstore.project.run_names import BASELINE
from evalstore.render.changes import change_text
from evalstore.runs.record import Run
from evalstore_objects import InputError


def gated_runs(project: OpenProject, baseline: str | None, candidate: str | None) -> list[str]:
    """Raises where no run is named, and the usual candidate is not shown to be of this branch's system."""
    names = project.runs.gated(baseline, candidate)
    ref = names[-1]
    if baseline or candidate or not (target := project.store.refs.get(ref)):
        return names
    run = Run(project.store.objects, target)
    git = run.record.git
    if git is None or (head := git_commit(project.root, "HEAD")) is None:
        return names
    branch = current_branch(project.root)
    if git.branch == branch and (branch or git.commit == head):
        return names
    if changes := project.changes_since(run):
        doubt = f"where this has changed: {'; '.join(map(change_text, changes))}"
    elif (unseen := project.unseen_in(run)) and (git.commit != head or git.dirty):
        doubt = f"and evalstore cannot see {unseen}"
    else:
        return names
    there = f"on the git branch {git.branch}" if git.branch else f"at the commit {(git.commit or 'none')[:12]}"
    here = f"on {branch}" if branch else f"at {head[:12]}"
    raise InputError(f"{ref} was run {there}; you are {here}, {doubt}", _next_step(project, names, run, branch))


def _next_step(project: OpenProject, names: list[str], run: Run, branch: str | None) -> str:
    ref, system = names[-1], run.settings.system
    for entry in project.store.refs.log(ref):
        earlier = Run(project.store.objects, entry.target)
        if earlier.record.git and earlier.record.git.branch == branch and not project.changes_since(earlier):
            return f"this branch has a run: {shlex.join(['evalstore', 'gate', *names[:-1], earlier.id])}"
    renamed = [] if ref in (system, BASELINE) else ["--as", ref]
    return f"run it here: {shlex.join(['evalstore', 'run', system, *renamed])}"
