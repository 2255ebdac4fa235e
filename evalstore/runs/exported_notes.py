"""A run's notes as files of its export, so that verdicts and labels travel with it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from evalstore.runs.notes import DECISION, SHAPES, Judgements, kind_in, notes_in
from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore_objects import Hash, canonical
from evalstore_objects.objects import hash_of_file

NOTES = "notes.jsonl"


class _ExportedNote(msgspec.Struct, forbid_unknown_fields=True):
    reason: str
    hash: Hash
    note: dict[str, Any]


def note_files(store: Store, run: Run) -> Iterator[tuple[str, Iterable[bytes]]]:
    reasons = {name: reason for name, reason in notes_in(store, run.id) if reason != DECISION}
    notes = {
        name: store.objects.load(name, kind_in(reason), SHAPES[kind_in(reason)]) for name, reason in reasons.items()
    }
    if notes:
        yield (
            NOTES,
            (
                canonical.encode(_ExportedNote(reasons[name], name, msgspec.to_builtins(note))) + b"\n"
                for name, note in notes.items()
            ),
        )
    for name in {name for note in notes.values() if isinstance(note, Judgements) for name in note.files()}:
        yield f"judges/{name}", [store.objects.get(name, "file")]


def notes_hash(folder: Path) -> Hash | None:
    return hash_of_file("file", folder / NOTES) if (folder / NOTES).is_file() else None


def read_notes(folder: Path, scratch: Store, run: Run) -> None:
    """Raises ValueError for one that does not match its hash."""
    lines = (folder / NOTES).read_bytes().splitlines() if (folder / NOTES).is_file() else []
    with scratch.objects.writing() as writer:
        for number, text in enumerate(lines, 1):
            try:
                line = canonical.decode_as(text, _ExportedNote)
                note: Any = msgspec.convert(line.note, SHAPES[kind := kind_in(line.reason)])
                is_whole = writer.save(kind, note) == line.hash and note.run == run.hash
                if is_whole and isinstance(note, Judgements):
                    for name in note.files():
                        is_whole &= (
                            name.isalnum() and writer.put("file", (folder / "judges" / name).read_bytes()) == name
                        )
            except (ValueError, KeyError, OSError, RecursionError, msgspec.ValidationError):
                is_whole = False
            if not is_whole:
                raise ValueError(f"line {number}, or a file that it names, does not match its hash")
            scratch.notes.append(run.id, line.hash, line.reason)
