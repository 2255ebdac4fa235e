"""A run as plain files."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from evalstore.formats.source import rows_of
from evalstore.formats.writing import json_lines
from evalstore.runs.exported_notes import note_files, notes_hash
from evalstore.runs.record import OUTPUT_COLUMNS, Edits, Run, RunRecord
from evalstore.store.store import Store
from evalstore.systems.snapshot import Tree
from evalstore.systems.watching.packages import Environment
from evalstore.values import Row
from evalstore_objects import Hash, InputError, canonical

MANIFEST = "run.json"
# In format 1, the manifest does not say which notes came with the run.
EXPORT_FORMAT = 2


class Manifest(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    evalstore_export: Annotated[int, msgspec.Meta(ge=1)]
    id: str
    origin: str
    hash: Hash
    run: RunRecord
    prompt: Tree | None = None
    code: Tree | None = None
    source: Tree | None = None
    environment: Environment | None = None
    edits: Edits | None = None
    attachments: dict[str, Hash] = {}
    # The hash of the file of notes, if the run has any.
    notes: Hash | None = None


def is_export(path: Path) -> bool:
    return (path / MANIFEST).is_file() or (path.name == MANIFEST and path.is_file())


def export_run(store: Store, run: Run, folder: Path) -> None:
    """The folder appears whole or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder", "an export overwrites nothing: choose a new folder")
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder.absolute().parent) as temporary:
        staged = Path(temporary, "export")
        _write_files(staged, note_files(store, run))
        _write_files(staged, files_of(run, notes_hash(staged)))
        folder.mkdir(exist_ok=True)
        for entry in sorted(staged.iterdir(), key=lambda path: path.name == MANIFEST):
            shutil.move(entry, folder / entry.name)


def _write_files(folder: Path, files: Iterable[tuple[str, Iterable[bytes]]]) -> None:
    for name, pieces in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with open(folder / name, "wb") as file:
            file.writelines(pieces)


def files_of(
    run: Run | None, notes: Hash | None = None, version: int = EXPORT_FORMAT
) -> Iterator[tuple[str, Iterable[bytes]]]:
    prefix = ""
    datasets: set[Hash] = set()
    while run:
        manifest = Manifest(
            evalstore_export=version,
            id=run.id,
            origin=run.settings.origin,
            hash=run.hash,
            run=run.record,
            prompt=run.prompt if run.settings.prompt else None,
            code=run.code if run.settings.code else None,
            source=run.source if run.record.source_files else None,
            environment=run.environment,
            edits=run.edits,
            attachments=run.dataset.record.attachments,
            notes=None if prefix else notes,
        )
        yield prefix + MANIFEST, [canonical.pretty(manifest)]
        yield prefix + "outputs.jsonl", json_lines(_output_rows(run))
        # A run has all of its parent's files, and often its cases, so those are written once.
        for path, name in () if prefix else run.files.stored().items():
            yield file_name(path), [run.objects.get(name, "file")]
        if run.record.dataset not in datasets:
            datasets.add(run.record.dataset)
            yield prefix + "cases.jsonl", json_lines(run.dataset.cases())
            for path, name in manifest.attachments.items():
                yield prefix + file_name(path, "attachments"), [run.objects.get(name, "file")]
        run = run.parent
        prefix = f"parents/{run.id}/" if run else ""


def file_name(path: str, folder: str = "files") -> str:
    """Always inside the export, whatever the path says."""
    parts = ("_up" if part == ".." else re.sub(r'[<>:"|?*\\\0]', "_", part) or "_" for part in path.split("/"))
    return "/".join((folder, *parts))


def _output_rows(run: Run) -> Iterator[Row]:
    labels = [int(label) if re.fullmatch(r"0|[1-9][0-9]{0,8}", label) else label for label in run.trial_labels]
    for chunk in run.outputs.chunks(["id", "output", *(name for name in OUTPUT_COLUMNS if name in run.outputs)]):
        trials = {"trial": labels * (len(chunk["id"]) // run.repeats)} if run.repeats > 1 else {}
        yield from rows_of({"id": chunk["id"], **trials, **chunk}, keep_null="output")
