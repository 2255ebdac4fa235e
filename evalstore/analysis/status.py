"""What has changed since each ref's run, and so what needs a new one."""

import shlex
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from evalstore.analysis.changes import Change, changes_in_working_copy
from evalstore.analysis.scored import Scored, coverage
from evalstore.cases.fields import ALL, HOLDOUT
from evalstore.gate.wording import coverage_text
from evalstore.project.run_names import BASELINE
from evalstore.project.workspace import Workspace
from evalstore.runner.journal import read_lines
from evalstore.runs.record import Run
from evalstore.runs.unfinished import is_superseded, unfinished
from evalstore.scorers.pure import apply_rules
from evalstore.store.store import Store
from evalstore_objects import Hash, InputError


class RefStatus(Struct, frozen=True, kw_only=True):
    ref: str
    run: str
    split: str
    changed: list[Change]
    needs_run: bool
    # Labels or other fields differ. The run is scored on the current ones, so that needs no new run.
    relabelled: bool
    command: str | None


class Unfinished(Struct, frozen=True):
    system: str
    started: str
    answered: int
    total: int
    seconds_since_last_answer: int


class Status(Struct, frozen=True, kw_only=True):
    cases: int | None
    dataset_version: Hash | None
    refs: list[RefStatus]
    never_run: list[str]
    unfinished: list[Unfinished]
    pins: list[str]


def status(space: Workspace) -> Status:
    store = space.store
    dataset = space.dataset() if space.has_cases else None
    runs = {entry.name: Run(store.objects, entry.target) for entry in store.refs.entries()}
    systems = {run.settings.system for run in runs.values()}
    return Status(
        cases=len(dataset) if dataset else None,
        dataset_version=dataset.version if dataset else None,
        refs=[_ref_status(space, name, run) for name, run in runs.items()],
        never_run=[name for name in space.config.candidates if name not in systems],
        unfinished=unfinished_runs(store),
        pins=[entry.name for entry in store.pins.entries()],
    )


def unfinished_runs(store: Store) -> list[Unfinished]:
    found = []
    for path, header in unfinished(store.journals):
        # A run may be sealed meanwhile.
        with suppress(FileNotFoundError):
            if not is_superseded(store, header):
                answered = sum("id" in line for batch in read_lines(path) for line in batch)
                idle = max(0, time.time() - path.stat().st_mtime)
                found.append(Unfinished(header.system, header.started, answered, header.trials, round(idle)))
    return found


def _ref_status(space: Workspace, name: str, run: Run) -> RefStatus:
    dataset = run.cases_in(space)
    changes = changes_in_working_copy(space, run)
    relabelled = dataset.version != run.dataset.version
    if relabelled and not run.record.partial and not run.settings.log:
        # The run stands for its splits, so a case that has joined one of them is owed an answer.
        splits = {split or "" for chunk in run.dataset.select(run.asked(), ["split"]) for split in chunk["split"]}
        if HOLDOUT not in splits and splits == run.dataset.splits_for(None):
            splits |= dataset.record.splits.keys() - {HOLDOUT}
        _, left_out = coverage(apply_rules(run, dataset, {}), dataset.flags(splits))
        if left_out:
            changes.append(Change("cases", coverage_text(left_out)))
    # A baseline that points at an older run of another system is meant to be older. Only new cases outdate it.
    is_kept = name == BASELINE != run.settings.system
    needs_run = any(change.what == "cases" or not is_kept for change in changes)
    return RefStatus(
        ref=name,
        run=run.id,
        split=run.record.split,
        changed=changes,
        needs_run=needs_run,
        relabelled=relabelled,
        command=command_to_renew(space, run, name, run.record.split) if needs_run else None,
    )


def require_coverage(space: Workspace, names: Sequence[str], scored: Scored, subject: str) -> None:
    gaps = [each for each in zip(names, scored.runs, scored.left_out, strict=True) if each[2]]
    if gaps and all(run.record.split == HOLDOUT != scored.split for run in scored.runs):
        scored.require_cases()
    if gaps:
        raise InputError(
            f"{subject} must cover every current case in {scored.split}: "
            + "; ".join(f"{name} leaves out {coverage_text(gap)}" for name, _, gap in gaps),
            " && ".join(command_to_renew(space, run, name, scored.split) for name, run, _ in gaps),
        )


def command_to_renew(space: Workspace, run: Run, name: str, split: str) -> str:
    """`name` is how the user named the run."""
    system = run.settings.system
    ref = name if space.store.refs.get(name) else system
    if not run.settings.definition:
        return f"evalstore import FILE --as {ref if ref != system else 'REF'}"
    splits = run.cases_in(space).record.splits
    is_default = (
        split == f"all but {HOLDOUT}"
        or (HOLDOUT not in splits and split == ALL)
        or splits.keys() - {HOLDOUT} == {split}
    )
    words = ["evalstore", "run", system, *(("--as", ref) * (ref != system)), *(("--split", split) * (not is_default))]
    git, changes = run.record.git, changes_in_working_copy(space, run)
    # A baseline is meant to be the system as it was. Run as it is now, it would be compared with itself.
    if is_kept := bool(ref != system and changes):
        words += ("--at", git.commit[:12] if git and git.commit and not git.dirty else "THE_COMMIT_THAT_HAS_IT")
    words += ("--repeats", str(run.repeats)) * (run.repeats > 1)
    is_same = (is_kept or not changes) and run.settings.origin == "recorded" and not run.is_benchmark
    return shlex.join([*words, *("--reuse", name) * (is_same and run.record.split in (split, ALL))])
