"""From a stopped command's ledger to what `--resume` has left to do for a system."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from evalstore.project.opened import OpenProject
from evalstore.project.run_options import RunOptions
from evalstore.runner.control import Control
from evalstore.runs.batching import with_batches
from evalstore.runs.ledgers import Ledger, LedgerEntry, has_journal, ledgers_for, stopped_ledger
from evalstore.runs.record import Run
from evalstore.runs.resuming import Resume, resume_command
from evalstore.runs.unfinished import Selection
from evalstore.text import as_names
from evalstore_objects import InputError

# The options that a resumed command keeps, unless they are given anew.
_KEPT = ("split", "repeats", "limit", "ids", "ref", "note", "reuse", "retry_errors", "at")


@contextmanager
def command_ledgers(
    project: OpenProject, systems: Sequence[str], options: RunOptions, control: Control
) -> Iterator[tuple[list[Ledger], Control]]:
    """A ledger for each system, and a control whose budget they share."""
    kept, is_resume = _kept(project, options), options.get("resume", False)
    stopped = {name: stopped_ledger(project.store, name, kept) if is_resume else None for name in systems}
    if control.notify and not is_resume and options.get("batch") is None:
        for name in systems:
            if (
                (entry := stopped_ledger(project.store, name, kept))
                and entry.is_batched()
                and not entry.stage().is_done
            ):
                command = resume_command([name], Selection())
                control.notify(f"this is a new run, and {name} has a stopped one in batches; resume it with: {command}")
    with ledgers_for(project.store, stopped, kept, control, is_resume=is_resume) as (ledgers, budgeted):
        control = with_batches(project.store, ledgers, budgeted, options.get("batch"))
        if options.get("cluster") and control is not budgeted:
            raise InputError("a batch runs at its provider, not on a cluster", "leave out --cluster, or use --no-batch")
        yield ledgers, control


def left_to_do(
    project: OpenProject, system: str, options: RunOptions, ledger: Ledger | None = None
) -> tuple[RunOptions, Resume | None]:
    """The options to plan with, and where to go on from. A dry run has no `ledger` open."""
    if not options.get("resume"):
        return options, None
    store = project.store
    entry = (
        LedgerEntry(ledger.path, ledger.header) if ledger else stopped_ledger(store, system, _kept(project, options))
    )
    if entry is None:
        return options, Resume(is_unknown=True)
    stage = entry.stage()
    runs = [Run(store.objects, target) for run_id in entry.runs() if (target := store.runs.get(run_id))]
    if has_journal(store, stage):
        return options, Resume(stage.journal, runs)
    if entry.header.is_resume and not stage.run:
        return options, Resume(is_unknown=True)
    given = {key: value for key, value in options.items() if value is not None}
    kept = dict(entry.header.options)
    if given.keys() & {"reuse", "retry_errors"}:
        kept |= {"reuse": None, "retry_errors": None}
    owed = {field: kept.get(field) for field in ("split", "repeats", "limit", "ref")} | {"cases": kept.get("ids")}
    return cast(RunOptions, kept | given), Resume(runs=runs, owed=None if runs else owed)


def _kept(project: OpenProject, options: RunOptions) -> dict[str, Any]:
    kept: dict[str, Any] = {key: value for key, value in options.items() if key in _KEPT and value is not None}
    if "ids" in kept:
        kept["ids"] = as_names(kept["ids"])
    if "note" in kept:
        with project.environment() as redactor:
            kept["note"] = redactor.redact(kept["note"])
    return kept
