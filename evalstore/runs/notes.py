"""What comes after a run. A note is an object, and the run's log of them is only ever added to."""

from collections.abc import Iterator
from typing import TypeVar

from msgspec import Struct

from evalstore.runs.record import Run
from evalstore.store import Store
from evalstore_objects import DamagedObject, Hash

T = TypeVar("T", "Look", "Verdicts")


class Look(Struct, frozen=True):
    """Someone saw how a run did on the holdout."""

    run: Hash
    # Equal for runs of the very same system.
    candidate: Hash
    holdout: Hash


class Verdicts(Struct, frozen=True):
    """A value and its evidence, by the hash of all that the scorer saw."""

    run: Hash
    scorer: Hash
    found: dict[str, tuple[int | float, str]]


def add_note(store: Store, run: Run, kind: str, note: Look | Verdicts) -> None:
    with store.objects.writing() as writer:
        name = writer.save(kind, note)
        writer.flush()
        store.notes.append(run.id, name, kind)


def notes_on(store: Store, run: Run, kind: str, shape: type[T]) -> Iterator[T]:
    """Oldest first."""
    for name in dict.fromkeys(entry.target for entry in reversed(store.notes.log(run.id)) if entry.reason == kind):
        note = store.objects.load(name, kind, shape)
        if note.run != run.hash:
            raise DamagedObject(name, f"this note is kept with {run.id}, but is about another run")
        yield note
