"""A run as plain files, and back."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from evalstore.cases.loading import write_dataset
from evalstore.rows.columns import by_column
from evalstore.rows.opening import file_source
from evalstore.rows.source import Row, rows_of
from evalstore.rows.writing import json_lines
from evalstore.runs.exported_notes import NOTES, note_files, read_notes
from evalstore.runs.record import OUTPUT_COLUMNS, Edits, Environment, Run, RunRecord
from evalstore.store import Store
from evalstore.systems.snapshot import Tree
from evalstore_objects import Hash, InputError, ObjectWriter, Partitions, TableWriter, canonical
from evalstore_objects.partitions import bits_for
from evalstore_refs import RefName

MANIFEST = "run.json"
EXPORT_FORMAT = 1


class Manifest(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    evalstore_export: int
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


class EditedExport(InputError):
    def __init__(self, file: Path, problem: str) -> None:
        hint = "export the run again; an honest correction is made with `evalstore amend`"
        super().__init__(f"{file} is not as it was exported: {problem}", hint)
        self.file, self.problem = file, problem


def is_export(path: Path) -> bool:
    return (path / MANIFEST).is_file() or (path.name == MANIFEST and path.is_file())


def export_run(store: Store, run: Run, folder: Path) -> None:
    """The folder appears whole or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder", "an export overwrites nothing: choose a new folder")
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder.absolute().parent) as temporary:
        staged = Path(temporary, "export")
        for name, pieces in chain(_files(run), note_files(store, run)):
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            with open(staged / name, "wb") as file:
                file.writelines(pieces)
        folder.mkdir(exist_ok=True)
        for entry in sorted(staged.iterdir(), key=lambda path: path.name == MANIFEST):
            shutil.move(entry, folder / entry.name)


def _files(run: Run | None) -> Iterator[tuple[str, Iterable[bytes]]]:
    prefix = ""
    datasets: set[Hash] = set()
    while run:
        manifest = Manifest(
            evalstore_export=EXPORT_FORMAT,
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
        )
        yield prefix + MANIFEST, [canonical.pretty(manifest)]
        yield prefix + "outputs.jsonl", json_lines(_output_rows(run))
        # A run has all of its parent's files, and often its cases, so those are written once.
        for path, name in () if prefix else run.files.stored().items():
            yield _file_name(path), [run.objects.get(name, "file")]
        if run.record.dataset not in datasets:
            datasets.add(run.record.dataset)
            yield prefix + "cases.jsonl", json_lines(run.dataset.cases())
            for path, name in manifest.attachments.items():
                yield prefix + _file_name(path, "attachments"), [run.objects.get(name, "file")]
        run = run.parent
        prefix = f"parents/{run.id}/" if run else ""


def _file_name(path: str, folder: str = "files") -> str:
    """Always inside the export, whatever the path says."""
    parts = ("_up" if part == ".." else re.sub(r'[<>:"|?*\\\0]', "_", part) or "_" for part in path.split("/"))
    return "/".join((folder, *parts))


def _output_rows(run: Run) -> Iterator[Row]:
    labels = [int(label) if re.fullmatch(r"0|[1-9][0-9]{0,8}", label) else label for label in run.trial_labels]
    for chunk in run.outputs.chunks(["id", "output", *(name for name in OUTPUT_COLUMNS if name in run.outputs)]):
        trials = {"trial": labels * (len(chunk["id"]) // run.repeats)} if run.repeats > 1 else {}
        yield from rows_of({"id": chunk["id"], **trials, **chunk}, keep_null="output")


def read_export(path: Path, scratch: Store) -> Run:
    """Rebuilds the run's objects from the files alone, and refuses unless they give the hashes that the run names."""
    folder = path if path.is_dir() else path.parent
    manifests = {folder: _read_manifest(folder)}
    top = manifest = manifests[folder]
    while parent := manifest.run.settings.parent:
        place = folder / "parents" / parent
        if not RefName.allows(parent) or place in manifests:
            raise EditedExport(folder / MANIFEST, "its parents cannot be followed")
        manifest = manifests[place] = _read_manifest(place)
    with scratch.objects.writing() as writer:
        for tree in filter(None, (top.prompt, top.code, top.source)):
            _rebuild_files(writer, folder, "files", tree.stored())
        sizes: dict[Hash, int] = {}
        for place, manifest in manifests.items():
            if manifest.run.dataset not in sizes:
                _rebuild_files(writer, place, "attachments", manifest.attachments)
                sizes[manifest.run.dataset] = _rebuild_cases(writer, place / "cases.jsonl", manifest)
            _rebuild_run(writer, place, manifest, bits_for(sizes[manifest.run.dataset]))
    run = Run(scratch.objects, top.hash)
    # The hashes cover every value that is read back. This catches the rest, such as an added field.
    for name, pieces in _files(run):
        with open(folder / name, "rb") as exported:
            for line, piece in enumerate(pieces, 1):
                if exported.read(len(piece)) != piece:
                    raise EditedExport(
                        folder / name, f"line {line} differs" if name.endswith(".jsonl") else "its text differs"
                    )
            _expect(not exported.read(1), folder / name)
    try:
        read_notes(folder, scratch, run)
    except ValueError as error:
        raise EditedExport(folder / NOTES, str(error)) from None
    return run


def _present(file: Path) -> Path:
    if not file.is_file():
        raise EditedExport(file, "it is missing")
    return file


def _expect(holds: bool, file: Path) -> None:
    if not holds:
        raise EditedExport(file, "its content does not give the hash that the run records")


def _read_manifest(folder: Path) -> Manifest:
    file = _present(folder / MANIFEST)
    try:
        document = canonical.decode(file.read_bytes())
        if isinstance(document, dict) and document.get("evalstore_export", 0) > EXPORT_FORMAT:
            raise InputError(f"{file} was exported by a newer evalstore", "upgrade evalstore")
        return msgspec.convert(document, Manifest)
    except (ValueError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise EditedExport(file, str(error)) from None


def _read_rows(file: Path, partitions: Partitions) -> dict[str, str]:
    """Values go in exactly as they are. Gives the columns' spellings."""
    spellings: dict[str, str] = {}
    try:
        for batch in by_column(file_source(_present(file), file.name, ())):
            columns: dict[str, list[Any]] = {folded: batch.get(folded) for folded in batch.spellings}
            spellings.update((folded, names[0]) for folded, names in batch.spellings.items())
            ids = batch.ids("id")
            _expect(None not in ids, file)
            partitions.add(columns | {"id": ids})
    except EditedExport:
        raise
    except InputError as error:
        raise EditedExport(file, error.message) from None
    return spellings


def _rebuild_files(writer: ObjectWriter, export: Path, folder: str, files: dict[str, Hash]) -> None:
    for name, expected in files.items():
        file = _present(export / _file_name(name, folder))
        _expect(writer.put("file", file.read_bytes()) == expected, file)


def _rebuild_cases(writer: ObjectWriter, file: Path, manifest: Manifest) -> int:
    with Partitions() as cases:
        spellings = _read_rows(file, cases)
        try:
            name = write_dataset(
                writer, cases, spellings, manifest.attachments, lambda case: EditedExport(file, f"it has {case} twice")
            )
        except TypeError:
            raise EditedExport(file, "a split is not text") from None
        _expect(name == manifest.run.dataset, file)
        return cases.rows


def _rebuild_run(writer: ObjectWriter, folder: Path, manifest: Manifest, bits: int) -> None:
    record = manifest.run
    parts = (
        ("run", record, manifest.hash),
        ("tree", manifest.prompt, record.settings.prompt),
        ("tree", manifest.code, record.settings.code),
        ("tree", manifest.source, record.source_files),
        ("environment", manifest.environment, record.environment),
        ("edits", manifest.edits, record.settings.edits),
    )
    for kind, value, expected in parts:
        _expect((None if value is None else writer.save(kind, value)) == expected, folder / MANIFEST)
    with Partitions() as rows:
        _read_rows(folder / "outputs.jsonl", rows)
        tables = TableWriter(writer, bits)
        for chunk in rows.chunks(bits):
            chunk.cells.pop("trial", None)
            tables.add_encoded(chunk)
        _expect(tables.finish()[0] == record.outputs, folder / "outputs.jsonl")
