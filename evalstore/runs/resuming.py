"""Finds the unfinished run that `--resume` may go on with."""

from pathlib import Path
from typing import Any

from evalstore.runs.journal import Header, read_lines, unfinished
from evalstore.runs.record import Run
from evalstore.store import Store
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.snapshot import edited_since
from evalstore.text import some
from evalstore_objects import Hash, InputError, canonical


def find_resumable(
    store: Store, root: Path, name: str, definition: dict[str, Any], system: LoadedSystem
) -> tuple[Path, Header] | None:
    """The newest journal of this very system. Raises when the one that the user must mean no longer fits."""
    refusal = None
    for path, header in unfinished(store.journals):
        if header.system == name and not is_superseded(store, header):
            changed = _changes(root, path, header, definition, system)
            if not changed:
                return path, header
            refusal = refusal or InputError(
                f"the unfinished run of {name} cannot go on, because the system has changed since: {some(changed)}",
                f"undo that and resume, or start afresh with: evalstore run {name}",
            )
    if refusal:
        raise refusal
    return None


def is_superseded(store: Store, header: Header) -> bool:
    """Whether a run of the same split that began no earlier has been finished under the same ref."""
    latest = store.refs.get(header.selection.ref or header.system)
    if latest is None:
        return False
    run = Run(store.objects, latest)
    return (run.settings.started or "") >= header.started and run.record.split == header.split


def late_modules(path: Path) -> dict[str, Hash]:
    """The modules that the system imported only once it was running."""
    return {line["module"]: line["hash"] for batch in read_lines(path) for line in batch if "module" in line}


def _changes(root: Path, path: Path, header: Header, definition: dict[str, Any], system: LoadedSystem) -> list[str]:
    late = late_modules(path)
    before: dict[str, Any] = header.definition | header.prompt.files | header.code.files
    after: dict[str, Any] = definition | system.prompt.files | system.code.files
    differing = [
        key for key in before | after if key not in late and not canonical.same(before.get(key), after.get(key))
    ]
    return differing + edited_since(root, late)
