"""A project's store: its objects, and the folders of names that point at them."""

import copy
from pathlib import Path

from evalstore.store.cache import Cache, Memo, NoCache, NoMemo
from evalstore_objects import Hash, InputError, ObjectStore, Table
from evalstore_refs import Refs

STORE_NAME = ".evalstore"


class Store:
    def __init__(self, root: Path, beneath: "Store | None" = None, *, is_scratch: bool = False) -> None:
        """What is not here is read from `beneath`, which is never written to."""

        def names(folder: str) -> Refs:
            return Refs(root / folder, Refs(beneath.root / folder) if beneath else None)

        def cache(folder: str) -> Cache:
            return Cache(root / "cache" / folder, beneath.root / "cache" / folder if beneath else None)

        self.root, self.is_scratch = root, is_scratch
        self.objects: ObjectStore = ObjectStore(root, beneath.objects if beneath else None, durable=not is_scratch)
        self.refs, self.runs, self.pins, self.reports, self.notes = map(
            names, ("refs", "runs", "pins", "reports", "notes")
        )
        self.datasets, self.scores, self.holdouts, self._sound = map(cache, ("datasets", "scores", "holdouts", "sound"))
        self.tracking = cache("tracking")
        self.memo = Memo(root / "cache" / "memo")
        self.journals = root / "journals"

    def without_cache(self) -> "Store":
        """The same store, for a verdict. No hash vouches for a cache entry, so none is read, and none written."""
        store, folder = copy.copy(self), self.root / "cache"
        store.datasets = store.scores = store.holdouts = store._sound = NoCache(folder / "none")
        store.memo = NoMemo(folder / "none")
        return store

    def mark_sound(self, name: Hash, table: Table | None = None) -> None:
        """For an object that was made here, or has been verified, so that the viewer need not check it again.

        A table's mark holds a hash of its chunks' files, which is far quicker to check than their content.
        """
        self._sound.set(Cache.key(name), self._stamp(name, table))

    def is_marked_sound(self, name: Hash, table: Table | None = None) -> bool:
        mark = self._sound.get(Cache.key(name))
        return mark is not None and mark == self._stamp(name, table)

    def _stamp(self, name: Hash, table: Table | None) -> Hash:
        chunks = (chunk for _, column in sorted(table.columns.items()) for chunk in column.chunks) if table else None
        return name if chunks is None else self.objects.hash_of_files(chunks)

    def check_ref_name(self, name: str) -> None:
        """One name has one meaning, so a ref shares none with a pin or a run."""
        self.refs.check(name)
        self._refuse_taken(name, self.pins, "a pin")

    def check_pin_name(self, name: str) -> None:
        self.pins.check(name)
        self._refuse_taken(name, self.refs, "a ref")

    def _refuse_taken(self, name: str, others: Refs, what: str) -> None:
        for names, owner in ((others, what), (self.runs, "a run")):
            if names.get(name):
                raise InputError(f"{name} is already the name of {owner}", "choose another name")


def scratch_store(beneath: Store | None = None) -> Store:
    """For work whose objects must not reach a real store, or not yet. It lasts while any of its objects is in use."""
    import shutil
    import tempfile
    import weakref

    folder = tempfile.mkdtemp(prefix="evalstore-")
    store = Store(Path(folder) / "store", beneath, is_scratch=True)
    weakref.finalize(store.objects, shutil.rmtree, folder, ignore_errors=True)
    return store
