"""What `cat` gives for a name."""

import posixpath
import re

from evalstore.project.opened import OpenProject
from evalstore.project.run_names import MIN_PREFIX
from evalstore.reports.report import ReportRecord, stored_text
from evalstore.runs.record import Run
from evalstore.text import some, suggestion
from evalstore_objects import Hash, InputError, ObjectStore, canonical


def contents(project: OpenProject, name: str) -> bytes:
    """A file's or a report's exact bytes. Any other object comes as indented JSON."""
    store = project.store
    run_name, colon, path = name.partition(":")
    if colon:
        return _file_of(project.runs.resolve(run_name), path)
    found = (
        store.pins.get(name)
        or store.refs.get(name)
        or _by_hash(store.objects, name)
        or project.runs.find(name)
        or store.reports.get(name)
    )
    if found is None:
        raise InputError(f"{name!r} names no pin, run or object", project.runs.unknown(name).hint)
    kind, data = store.objects.read(found)
    if kind == "report":
        return stored_text(store.objects, canonical.decode_as(data, ReportRecord))
    return data if kind in ("file", "markdown", "html") else canonical.pretty(canonical.decode(data))


def _by_hash(objects: ObjectStore, prefix: str) -> Hash | None:
    matches = objects.hashes(prefix) if len(prefix) >= MIN_PREFIX and re.fullmatch("[0-9a-f]+", prefix) else []
    if len(matches) > 1:
        raise InputError(
            f"{prefix} matches several hashes: {some([name[:12] for name in matches])}", "type more of its characters"
        )
    return matches[0] if matches else None


def _file_of(run: Run, path: str) -> bytes:
    files = run.files.files
    if not path:
        return "".join(f"{name}\n" for name in sorted(files)).encode(errors="backslashreplace")
    path = posixpath.normpath(path.replace("\\", "/"))
    if path not in files:
        raise InputError(f"{run.id} has no file {path}", suggestion(path, files, "files"))
    if path in run.files.unstored:
        raise InputError(
            f"{run.id} holds only the hash of {path}: a file with a key in it, or over 16 MiB, is not stored",
            "get it from git, or from whoever made the run",
        )
    return run.objects.get(files[path], "file")
