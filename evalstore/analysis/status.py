"""What has changed since each ref's run, and so what needs a new one."""

import time
from collections.abc import Collection
from contextlib import suppress

from msgspec import Struct

from evalstore.analysis.changes import Change
from evalstore.runner.journal import read_results
from evalstore.runs.resuming import resume_command
from evalstore.runs.unfinished import is_superseded, unfinished
from evalstore.store.store import Store
from evalstore_objects import Hash


class RefStatus(Struct, frozen=True, kw_only=True):
    ref: str
    run: str
    split: str
    changed: list[Change]
    # What could have changed without a trace, such as a file that a command reads.
    unseen: str | None = None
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
    # None where `run` cannot resume it, as for a sweep's variant.
    command: str | None


class Status(Struct, frozen=True, kw_only=True):
    cases: int | None
    dataset_version: Hash | None
    refs: list[RefStatus]
    never_run: list[str]
    unfinished: list[Unfinished]
    pins: list[str]


def unfinished_runs(store: Store, systems: Collection[str]) -> list[Unfinished]:
    found = []
    for path, header in unfinished(store.journals):
        # A run may be sealed meanwhile.
        with suppress(FileNotFoundError):
            if not is_superseded(store, header):
                answered = sum(map(len, read_results(path)))
                idle = max(0, time.time() - path.stat().st_mtime)
                can_resume = header.system in systems or header.selection.at
                command = resume_command([header.system], header.selection) if can_resume else None
                found.append(Unfinished(header.system, header.started, answered, header.trials, round(idle), command))
    return found
