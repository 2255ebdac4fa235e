"""Unfinished runs: the headers of their journals."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from evalstore.runner.journal import read_header
from evalstore.runs.record import Git, Run
from evalstore.store.store import Store
from evalstore.systems.snapshot import Tree
from evalstore_objects import Hash


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    """What a run is asked to cover, and how it is to be named. None leaves a choice to the default."""

    split: str | None = None
    repeats: int | None = None
    limit: int | None = None
    cases: list[str] | None = None
    ref: str | None = None
    note: str | None = None
    # A run to take answers from. With `retry` it also gives the cases, so that only its errors are asked.
    reuse: str | None = None
    retry: str | None = None
    # The git commit that the system is taken from.
    at: str | None = None

    def over(self, earlier: "Selection") -> "Selection":
        given = {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}
        return msgspec.structs.replace(earlier, **given)


class RunHeader(msgspec.Struct, frozen=True, kw_only=True):
    system: str
    started: str
    definition: dict[str, Any]
    prompt: Tree
    code: Tree
    environment: Hash
    git: Git | None
    selection: Selection
    split: str
    trials: int
    # What else a `--resume` has asked of this journal, and not finished.
    others: list[Selection] = []
    # False in a journal that an older evalstore began.
    records_reads: bool = False

    @property
    def selections(self) -> list[Selection]:
        return [self.selection, *self.others]


class UnfinishedRun(NamedTuple):
    path: Path
    header: RunHeader


def unfinished(folder: Path) -> list[UnfinishedRun]:
    """Newest first."""
    headers = ((path, read_header(path, RunHeader)) for path in folder.glob("*.jsonl"))
    found = [UnfinishedRun(path, header) for path, header in headers if header]
    return sorted(found, key=lambda journal: journal.header.started, reverse=True)


def newest_unfinished(store: Store, system: str | None) -> RunHeader | None:
    found = (header for _, header in unfinished(store.journals) if system in (None, header.system))
    return next((header for header in found if not is_superseded(store, header)), None)


def is_superseded(store: Store, header: RunHeader) -> bool:
    """Whether a later run of the same split, with as many trials, has been finished under the same ref."""
    latest = store.refs.get(header.selection.ref or header.system)
    if latest is None:
        return False
    run = Run(store.objects, latest)
    is_as_large = run.record.cases * run.repeats >= header.trials or (
        not run.record.partial and run.repeats >= (header.selection.repeats or 1)
    )
    return (run.settings.started or "") > header.started and run.record.split == header.split and is_as_large
