"""Rebuilds a run from its export, and finds any edit."""

import stat
from pathlib import Path
from typing import Any

import msgspec

from evalstore.cases.loading import write_dataset
from evalstore.formats.columns import by_column
from evalstore.formats.opening import file_source
from evalstore.runs.exported_notes import NOTES, note_files, notes_hash, read_notes
from evalstore.runs.exporting import EXPORT_FORMAT, MANIFEST, Manifest, file_name, files_of
from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore_objects import Hash, InputError, ObjectWriter, Partitions, TableWriter, canonical
from evalstore_objects.partitions import bits_for
from evalstore_refs import RefName

_LEFT_BY_DESKTOPS = (".DS_Store", "Thumbs.db", "desktop.ini")


class EditedExport(InputError):
    def __init__(self, file: Path, problem: str) -> None:
        hint = "export the run again; to correct an output, use `evalstore amend`"
        super().__init__(f"{file} is not as it was exported: {problem}", hint)
        self.file, self.problem = file, problem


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
    expected = set()
    for name, pieces in files_of(run, top.notes, top.evalstore_export):
        expected.add(name)
        with open(_present(folder / name), "rb") as exported:
            for line, piece in enumerate(pieces, 1):
                if exported.read(len(piece)) != piece:
                    raise EditedExport(
                        folder / name, f"line {line} differs" if name.endswith(".jsonl") else "its text differs"
                    )
            _expect(not exported.read(1), folder / name)
    if top.evalstore_export > 1 or top.notes:
        _check_notes(folder, top.notes)
    try:
        read_notes(folder, scratch, run)
    except ValueError as error:
        raise EditedExport(folder / NOTES, str(error)) from None
    _refuse_other_files(folder, expected.union(name for name, _ in note_files(scratch, run)))
    return run


def lists_its_notes(path: Path) -> bool:
    """False for an export of format 1, from which a note could be removed unseen."""
    return _read_manifest(path if path.is_dir() else path.parent).evalstore_export > 1


def _check_notes(folder: Path, expected: Hash | None) -> None:
    if expected:
        _present(folder / NOTES)
    if notes_hash(folder) != expected:
        raise EditedExport(folder / NOTES, "a note was added, removed or changed")


def _refuse_other_files(folder: Path, expected: set[str]) -> None:
    # Some file systems change the case or the Unicode form of a name, so the files themselves are compared.
    known = {(found.st_dev, found.st_ino) for found in ((folder / name).stat() for name in expected)}
    for file in sorted(folder.rglob("*")):
        found = file.lstat()
        if not (stat.S_ISDIR(found.st_mode) or (found.st_dev, found.st_ino) in known or file.name in _LEFT_BY_DESKTOPS):
            raise EditedExport(file, "it was added")


def _present(file: Path) -> Path:
    if not file.is_file():
        raise EditedExport(file, "it is missing")
    return file


def _expect(holds: bool, file: Path) -> None:
    if not holds:
        raise EditedExport(file, "its content does not match the hash that the run records")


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
        file = _present(export / file_name(name, folder))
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
