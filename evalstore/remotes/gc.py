"""`gc` and `forget`."""

import gc
import shutil
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from evalstore.cases.dataset import Dataset
from evalstore.remotes.roots import journal_roots, named_roots
from evalstore.remotes.shrinking import shrink, tighten
from evalstore.runs.notes import DECISION, notes_of_kind
from evalstore.runs.record import Run, newest_runs
from evalstore.store.cache import Cache
from evalstore.store.store import Store
from evalstore.text import some
from evalstore.verify.reach import Reach
from evalstore.verify.signatures import signatures_key
from evalstore_objects import Hash, InputError
from evalstore_objects.disk import TEMPORARY_PREFIX, sync_folder
from evalstore_objects.leases import oldest_lease
from evalstore_objects.locks import locked


class Collected(Struct, frozen=True):
    removed: int
    bytes: int
    kept: int
    dry_run: bool
    # Another command was writing, so what it may yet name was kept.
    busy: bool = False


def collect(store: Store, current_cases: Callable[[], Dataset | None], *, dry_run: bool) -> Collected:
    """Removes what nothing reaches. `current_cases` gives the project's cases, if they are stored, to be kept too."""
    objects = store.objects
    if not objects.exists():
        return Collected(0, 0, 0, dry_run)
    # This process's earlier commands may hold leases until they are swept up.
    gc.collect()
    with locked(store.root / "lock"):
        since, reach = oldest_lease(store.root), Reach(objects)
        reach.read(named_roots(store))
        for error in reach.damage.values():
            raise InputError(f"nothing was removed, because the store is damaged: {error.message}", error.hint)
        stats = {name: objects.path(name).stat() for name in objects.hashes()}
        reach.read(journal_roots(store) & stats.keys())
        if since is not None:
            recent = (name for name, stat in stats.items() if stat.st_mtime >= since)
            reach.read([*recent, *store.datasets.targets(), *store.scores.targets()])
        elif cases := current_cases():
            reach.read([cases.hash])
        kept = reach.kinds.keys() | reach.damage.keys()
        scores = Reach(objects)
        scores.read_shallow(store.scores.targets())
        kept |= {name for name in scores.kinds if kept.issuperset(scores.links_of(name))}
        garbage = stats.keys() - kept
        if not dry_run:
            for cache in (store.datasets, store.scores):
                _drop(cache, lambda name: name not in kept)
            shutil.rmtree(store.memo.folder, ignore_errors=True)
            # Differences go first, so that a stop leaves none without its base.
            for name in filter(objects.base_of, garbage):
                objects.path(name).unlink()
            objects.sync()
            shrink(store, garbage, kept - reach.damage.keys())
            for path in (*map(objects.path, garbage), *store.root.glob(f"objects/*/{TEMPORARY_PREFIX}*")):
                path.unlink(missing_ok=True)
    if not dry_run:
        tighten(store, kept - reach.damage.keys())
    return Collected(
        len(garbage),
        sum(stats[name].st_size for name in garbage),
        len(stats) - len(garbage),
        dry_run,
        since is not None,
    )


def _drop(cache: Cache, is_due: Callable[[Hash], bool]) -> None:
    for path in cache.folder.glob("[0-9a-f]*"):
        if (name := cache.get(path.name)) and is_due(name):
            path.unlink()
    with suppress(FileNotFoundError):
        sync_folder(cache.folder)


def forget(store: Store, run: Run, hand_on_notes: Callable[[], None], *, force: bool) -> None:
    """Its ID goes last, so that a stop part of the way leaves a whole store, and the command can be repeated.

    Once nothing is against it, `hand_on_notes` gives other runs the labels and verdicts of its that they rely on.
    """
    _check_forgettable(store, run, force=force)
    hand_on_notes()
    with locked(store.root / "lock"):
        _check_forgettable(store, run, force=force)
        reach, reports = Reach(store.objects), store.reports.entries()
        reach.read(entry.target for entry in reports)
        for entry in reports:
            if run.hash in reach.closure(entry.target):
                store.reports.drop(entry.name)
        for entry in store.refs.entries():
            store.refs.drop(entry.name, run.hash)
        # A decision on another run would keep this one's objects.
        for name in notes_of_kind(store, DECISION):
            reach.read([name])
            if run.hash in reach.closure(name):
                store.notes.drop(Run(store.objects, reach.links_of(name)[0]).id, name)
        scores = Reach(store.objects)
        scores.read_shallow(store.scores.targets())
        _drop(store.scores, lambda name: name in scores.kinds and run.hash in scores.links_of(name))
        for key in (run.id, signatures_key(run.hash)):
            store.notes.drop(key)
        store.runs.drop(run.id)


def _check_forgettable(store: Store, run: Run, *, force: bool) -> None:
    reach = Reach(store.objects)
    pins = store.pins.entries()
    reach.read(entry.target for entry in pins)
    if needing := [entry.name for entry in pins if run.hash in reach.closure(entry.target)]:
        raise InputError(
            f"{run.id} cannot be forgotten: the pin {some(needing)} needs it", "a pin is permanent, and so are its runs"
        )
    if children := [other.id for other, _ in newest_runs(store) if other.record.parent == run.hash]:
        verb, those = ("was", "that") if len(children) == 1 else ("were", "those")
        raise InputError(f"{run.id} cannot be forgotten: {some(children)} {verb} made from it", f"forget {those} first")
    refs = store.refs.entries()
    if (naming := [entry.name for entry in refs if entry.target == run.hash]) and not force:
        raise InputError(
            f"the ref {some(naming)} names {run.id}",
            "move the ref first, or use --force to reset it to its previous value",
        )
