"""Counts the looks at the holdout: each candidate tried there makes it less of a fair test."""

from msgspec import Struct

from evalstore.cases.dataset import Dataset
from evalstore.runs.notes import PAST_LOOKS, Look, PastLook, add_note, notes_of_kind, notes_on
from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore_objects import Hash, canonical, hash_of


class HoldoutUse(Struct, frozen=True):
    # Distinct systems whose results on it were seen, the baseline among them.
    candidates: int
    edited: bool


def record_look(store: Store, run: Run, dataset: Dataset) -> None:
    """For a command that was asked to show how the run did on the holdout."""
    add_note(store, run, "look", _look(store, run, dataset))


def record_first_look(store: Store, run: Run, dataset: Dataset) -> None:
    """For a list or a page that shows it again and again, and would otherwise fill the log."""
    look = _look(store, run, dataset)
    name = hash_of("look", canonical.encode(look))
    if not any(entry.target == name for entry in store.notes.log(run.id)):
        add_note(store, run, "look", look)


def keep_looks(store: Store, run: Run) -> None:
    """Before a run is forgotten: what was seen of the holdout cannot be unseen."""
    for _, look in notes_on(store, run, "look", Look):
        with store.objects.writing() as writer:
            name = writer.save("past-look", PastLook(look.candidate, look.holdout))
            writer.flush()
            store.notes.append(PAST_LOOKS, name, "past-look")


def _look(store: Store, run: Run, dataset: Dataset) -> Look:
    settings = run.settings
    system: list[object] = [settings.definition, settings.prompt, settings.code, settings.source]
    if settings.reads:
        system.append(settings.reads)
    return Look(run.hash, hash_of("candidate", canonical.encode(system)), _version(store, dataset))


def holdout_use(store: Store, dataset: Dataset) -> HoldoutUse:
    looks: list[Look | PastLook] = [store.objects.load(name, "look", Look) for name in notes_of_kind(store, "look")]
    looks += (store.objects.load(name, "past-look", PastLook) for name in notes_of_kind(store, "past-look"))
    versions = {_version(store, dataset), *(look.holdout for look in looks)}
    return HoldoutUse(len({look.candidate for look in looks}), len(versions) > 1)


def _version(store: Store, dataset: Dataset) -> Hash:
    key = store.holdouts.key(dataset.hash)
    if known := store.holdouts.get(key):
        return known
    store.holdouts.set(key, dataset.holdout_version)
    return dataset.holdout_version
