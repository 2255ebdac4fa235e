"""Unfinished runs: the headers of their journals, and which of them `--resume` may go on with."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from evalstore.runner.journal import each_result, read_modules, read_reads
from evalstore.runs.record import Git, Run
from evalstore.store.store import Store
from evalstore.systems.loading import LoadedSystem, differences
from evalstore.systems.snapshot import Tree
from evalstore.text import some
from evalstore_objects import Hash, InputError, canonical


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


class UnfinishedRun(NamedTuple):
    path: Path
    header: RunHeader


def read_header(path: Path) -> RunHeader | None:
    try:
        with open(path, "rb") as file:
            return canonical.decode_as(file.readline(), RunHeader)
    except (FileNotFoundError, ValueError, msgspec.ValidationError):
        return None


def unfinished(folder: Path) -> list[UnfinishedRun]:
    """Newest first."""
    found = [UnfinishedRun(path, header) for path in folder.glob("*.jsonl") if (header := read_header(path))]
    return sorted(found, key=lambda journal: journal.header.started, reverse=True)


def find_resumable(store: Store, loaded: LoadedSystem, at: str | None) -> UnfinishedRun | None:
    """The newest journal of this very system. Raises when the one that the user must mean no longer fits."""
    name, refusal = loaded.name, None
    for path, header in unfinished(store.journals):
        if (header.system, header.selection.at) == (name, at) and not is_superseded(store, header):
            late = read_modules(path)
            changed = differences(
                loaded, header.definition, header.prompt.files | header.code.files | late, read_reads(path)
            )
            if not changed:
                return UnfinishedRun(path, header)
            if all(line.fault for line in each_result(path)):
                continue  # It holds no answer, and the change is likely what mends it.
            refusal = refusal or InputError(
                f"the unfinished run of {name} cannot go on, because the system has changed since: {some(changed)}",
                f"undo that and resume, or start afresh with: evalstore run {name}",
            )
    if refusal:
        raise refusal
    return None


def newest_unfinished(store: Store, system: str | None) -> RunHeader | None:
    found = (header for _, header in unfinished(store.journals) if system in (None, header.system))
    return next((header for header in found if not is_superseded(store, header)), None)


def is_superseded(store: Store, header: RunHeader) -> bool:
    """Whether a run of the same split that began no earlier has been finished under the same ref."""
    latest = store.refs.get(header.selection.ref or header.system)
    if latest is None:
        return False
    run = Run(store.objects, latest)
    return (run.settings.started or "") >= header.started and run.record.split == header.split
