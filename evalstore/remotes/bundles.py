"""One file: a first line, the length of a catalog, the catalog, and one pack."""

import shutil
import tempfile
from pathlib import Path

from blake3 import blake3

from evalstore.remotes.catalog import MAX_CATALOG_BYTES, Catalog, read_catalog
from evalstore.remotes.pull import Arrivals, adopt
from evalstore.remotes.push import frames, outgoing
from evalstore.remotes.selection import Transfer
from evalstore.remotes.storage import read_range
from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore.verify.findings import Findings
from evalstore.verify.signatures import Trust, check_signatures
from evalstore.verify.store import StoreCheck
from evalstore_objects import DamagedObject, InputError
from evalstore_objects.disk import replacing

_FIRST_LINE = b"evalstore bundle\n"
_START = len(_FIRST_LINE) + 8


def is_bundle(path: Path) -> bool:
    return read_range(path, 0, len(_FIRST_LINE)) == _FIRST_LINE


def write_bundle(store: Store, chosen: Catalog, path: Path) -> Transfer:
    if path.exists() and not is_bundle(path):
        raise InputError(f"{path} exists, and is not a bundle", "choose another name")
    reach = outgoing(store, chosen)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as pack, replacing(path) as file:
        entries, hasher = [], blake3()
        for entry, frame in frames(store.objects, sorted(reach.kinds), {}):
            entries.append(entry)
            hasher.update(frame)
            pack.write(frame)
        chosen.packs[hasher.hexdigest()] = entries
        catalog = chosen.encoded()
        file.write(_FIRST_LINE + len(catalog).to_bytes(8) + catalog)
        pack.seek(0)
        shutil.copyfileobj(pack, file)
    return Transfer(len(entries), path.stat().st_size, [*chosen.refs, *chosen.pins], len(chosen.runs))


class Bundle:
    def __init__(self, path: Path) -> None:
        self.name, self._path = str(path.absolute()), path
        length = int.from_bytes(read_range(path, len(_FIRST_LINE), _START))
        if not is_bundle(path) or length > MAX_CATALOG_BYTES:
            raise InputError(f"{path} is not a bundle, or its start is damaged", "get it again from its sender")
        self._start = _START + length
        self.catalog = read_catalog(read_range(path, _START, self._start), str(path))
        sizes = [sum(entry[1] for entry in entries) for entries in self.catalog.packs.values()]
        if sizes != [path.stat().st_size - self._start]:
            raise DamagedObject(str(path), "it is cut short, or has been added to")

    def read(self, pack: str, start: int, end: int) -> bytes:
        return read_range(self._path, self._start + start, self._start + end)

    def is_intact(self) -> bool:
        """A frame has bits that can change without changing its content."""
        hasher = blake3()
        with open(self._path, "rb") as file:
            file.seek(self._start)
            while block := file.read(1 << 20):
                hasher.update(block)
        return hasher.hexdigest() in self.catalog.packs


def check_bundle(path: Path, findings: Findings, trust: Trust) -> Store | None:
    """In a store of its own, which it gives, so that nothing on this machine fills a gap in it."""
    try:
        bundle = Bundle(path)
        if not bundle.is_intact():
            raise DamagedObject(str(path), "its objects were changed")
        arrivals = Arrivals(bundle, None)
        store, chosen = arrivals.store, arrivals.take(())
        problems = adopt(store, chosen, bundle, force=False)[1]
        if not chosen.runs:
            problems.append("it names nothing")
        StoreCheck(store, findings).everything()
        runs = [Run(store.objects, name) for name in chosen.runs.values()]
    except (InputError, DamagedObject) as error:
        findings.fault(str(path), error.message, "get the bundle again from its sender")
        return None
    for problem in problems:
        findings.fault(str(path), problem, "get the bundle again from its sender")
    # A signature on a pin or a run covers all that it reaches, and nothing else in the bundle.
    subjects = {name: (target, "report") for name, target in chosen.pins.items()}
    subjects |= {run.id: (run.hash, "run") for run in runs}
    check_signatures(store, subjects, findings, trust)
    return store
