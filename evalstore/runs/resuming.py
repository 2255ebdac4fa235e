"""Finds the unfinished run that `--resume` may go on with."""

from pathlib import Path

from evalstore.runs.journal import Header, read_lines, unfinished
from evalstore.runs.record import Run
from evalstore.store import Store
from evalstore.systems.loading import LoadedSystem, differences
from evalstore.text import some
from evalstore_objects import InputError


def find_resumable(store: Store, loaded: LoadedSystem, at: str | None) -> tuple[Path, Header] | None:
    """The newest journal of this very system. Raises when the one that the user must mean no longer fits."""
    name, refusal = loaded.name, None
    for path, header in unfinished(store.journals):
        if (header.system, header.selection.at) == (name, at) and not is_superseded(store, header):
            late = {line["module"]: line["hash"] for batch in read_lines(path) for line in batch if "module" in line}
            changed = differences(loaded, header.definition, header.prompt.files | header.code.files | late)
            if not changed:
                return path, header
            if not any("fault" not in line for batch in read_lines(path) for line in batch):
                continue  # It holds no answer, and the change is likely what mends it.
            refusal = refusal or InputError(
                f"the unfinished run of {name} cannot go on, because the system has changed since: {some(changed)}",
                f"undo that and resume, or start afresh with: evalstore run {name}",
            )
    if refusal:
        raise refusal
    return None


def newest_unfinished(store: Store, system: str | None) -> Header | None:
    found = (header for _, header in unfinished(store.journals) if system in (None, header.system))
    return next((header for header in found if not is_superseded(store, header)), None)


def is_superseded(store: Store, header: Header) -> bool:
    """Whether a run of the same split that began no earlier has been finished under the same ref."""
    latest = store.refs.get(header.selection.ref or header.system)
    if latest is None:
        return False
    run = Run(store.objects, latest)
    return (run.settings.started or "") >= header.started and run.record.split == header.split
