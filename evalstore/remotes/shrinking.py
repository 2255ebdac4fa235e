"""Makes a store smaller: chunks much like an earlier run's become differences, and the rest is packed harder."""

import os
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore_objects import Hash
from evalstore_objects.locks import locked

# Packing harder is slow, so the rest is left to the next collection.
_TIGHTENED_AT_ONCE = 24 << 20


def alike_chunks(new: Run, old: Run) -> Iterator[tuple[Hash, Hash]]:
    """Each chunk of one run, with the other's chunk in the same place."""
    for own, other in ((new.outputs.table, old.outputs.table), (new.dataset.table.table, old.dataset.table.table)):
        if own.bits == other.bits:
            for column in sorted(own.columns.keys() & other.columns.keys()):
                yield from zip(own.columns[column].chunks, other.columns[column].chunks, strict=True)


def shrink(store: Store, garbage: Collection[Hash], kept: Collection[Hash]) -> None:
    """All that is `kept` is whole, and afterwards rests on no garbage. The caller holds the writers' lock alone."""
    objects = store.objects
    bases = {name: base for name in kept if (base := objects.base_of(name))}
    for name in [name for name, base in bases.items() if base in garbage]:
        objects.rewrite(name, None)
        del bases[name]
    in_use, last = set(bases.values()), dict[str, Run]()
    for entry in sorted(store.runs.entries(), key=lambda entry: entry.time):
        run = Run(objects, entry.target)
        for name, other in alike_chunks(run, last.get(run.settings.system, run)):
            base = bases.get(other, other)
            if base != name and name not in bases and name not in in_use and objects.rewrite(name, base):
                bases[name] = base
                in_use.add(base)
        last[run.settings.system] = run
    objects.sync()


def tighten(store: Store, kept: Collection[Hash]) -> None:
    """Compresses objects harder. It changes no object's content or base, so writers go on meanwhile."""
    objects = store.objects
    with locked(store.root / "lock", shared=True):
        # Another collection may have come in between.
        paths = {name: path for name in sorted(kept) if (path := objects.path(name)).exists()}
        loose = {name: path.stat().st_size for name, path in paths.items() if objects.is_loose(name)}
        before = accumulate(loose.values(), initial=0)
        due = [name for name, total in zip(loose, before, strict=False) if total < _TIGHTENED_AT_ONCE]
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            list(threads.map(objects.tighten, due))
        objects.sync()
