"""`status`: what has changed since each ref's run, and the command that would renew it."""

import shlex
from collections.abc import Sequence

from evalstore.analysis.changes import Change
from evalstore.analysis.scored import Scored, coverage
from evalstore.analysis.status import RefStatus, Status, unfinished_runs
from evalstore.cases.fields import ALL, HOLDOUT
from evalstore.gate.wording import coverage_text
from evalstore.project.opened import OpenProject
from evalstore.project.run_names import BASELINE
from evalstore.runs.record import Run
from evalstore.scorers.alignment import states_of
from evalstore_objects import InputError


def project_status(project: OpenProject) -> Status:
    # It makes no store where there is none yet.
    project = project if project.store.objects.exists() else project.in_scratch()
    store = project.store
    dataset = project.cases.dataset() if project.cases.are_defined else None
    runs = {entry.name: Run(store.objects, entry.target) for entry in store.refs.entries()}
    unfinished = unfinished_runs(store, project.config.systems)
    systems = {run.settings.system for run in runs.values()} | {run.system for run in unfinished}
    return Status(
        cases=len(dataset) if dataset else None,
        dataset_version=dataset.version if dataset else None,
        refs=[_ref_status(project, name, run) for name, run in runs.items()],
        never_run=[name for name in project.config.candidates if name not in systems],
        unfinished=unfinished,
        pins=[entry.name for entry in store.pins.entries()],
    )


def _ref_status(project: OpenProject, name: str, run: Run) -> RefStatus:
    dataset = project.cases.for_run(run)
    changes = project.changes_that_outdate(run)
    relabelled = dataset.version != run.dataset.version
    if relabelled and not run.record.partial and not run.settings.log:
        # The run stands for its splits, so a case that has joined one of them is owed an answer.
        splits = {split or "" for chunk in run.dataset.select(run.asked(), ["split"]) for split in chunk["split"]}
        if HOLDOUT not in splits and splits == run.dataset.splits_for(None):
            splits |= dataset.record.splits.keys() - {HOLDOUT}
        _, left_out = coverage(states_of(run, dataset), run.repeats, dataset.flags(splits))
        if left_out:
            changes.append(Change("cases", coverage_text(left_out)))
    # A baseline that points at an older run of another system is meant to be older. Only new cases outdate it.
    is_kept = name == BASELINE and run.settings.system != BASELINE
    needs_run = any(change.what == "cases" or not is_kept for change in changes)
    return RefStatus(
        ref=name,
        run=run.id,
        split=run.record.split,
        changed=changes,
        unseen=project.unseen_in(run),
        needs_run=needs_run,
        relabelled=relabelled,
        command=command_to_renew(project, run, name, run.record.split) if needs_run else None,
    )


def require_coverage(project: OpenProject, names: Sequence[str], scored: Scored, subject: str) -> None:
    gaps = [each for each in zip(names, scored.runs, scored.left_out, strict=True) if each[2]]
    if gaps and scored.split != HOLDOUT and all(run.record.split == HOLDOUT for run in scored.runs):
        scored.require_cases()
    if gaps:
        raise InputError(
            f"{subject} must cover every current case in {scored.split}: "
            + "; ".join(f"{name} leaves out {coverage_text(gap)}" for name, _, gap in gaps),
            _how_to_cover(project, [(name, run) for name, run, _ in gaps], scored.split),
        )


def _how_to_cover(project: OpenProject, runs: list[tuple[str, Run]], split: str) -> str:
    """Importing the same file again would leave out the same cases."""
    logs = [name for name, run in runs if run.settings.log]
    others = [(name, run) for name, run in runs if not run.settings.log]
    steps = []
    if logs:
        steps.append(
            f"run all of the cases in the tool that wrote {' and '.join(logs)}, and use the new log; "
            "evalstore diff compares only the cases that both runs have"
        )
    if others:
        commands = " && ".join(command_to_renew(project, run, name, split) for name, run in others)
        is_imported = any(not run.settings.definition for _, run in others)
        steps.append(f"with an output for every case in FILE: {commands}" if is_imported else commands)
    return "\n".join(steps)


def command_to_renew(project: OpenProject, run: Run, name: str, split: str) -> str:
    """`name` is how the user named the run."""
    system = run.settings.system
    ref = name if project.store.refs.get(name) else system
    if not run.settings.definition:
        return f"evalstore import FILE --as {ref if ref != system else 'REF'}"
    splits = project.cases.for_run(run).record.splits
    is_default = (
        split == f"all but {HOLDOUT}"
        or (HOLDOUT not in splits and split == ALL)
        or splits.keys() - {HOLDOUT} == {split}
    )
    words = ["evalstore", "run", system]
    if ref != system:
        words += ["--as", ref]
    if not is_default:
        words += ["--split", split]
    git, changes = run.record.git, project.changes_since(run)
    # A baseline is meant to be the system as it was. Run as it is now, it would be compared with itself.
    is_kept = ref != system and bool(changes)
    if is_kept:
        words += ["--at", git.commit[:12] if git and git.commit and not git.dirty else "THE_COMMIT_THAT_HAS_IT"]
    if run.repeats > 1:
        words += ["--repeats", str(run.repeats)]
    is_same = (is_kept or not changes) and run.settings.origin == "recorded" and not run.has_only_scores
    if is_same and not run.unseen(project.root) and run.record.split in (split, ALL):
        words += ["--reuse", name]
    return shlex.join(words)
