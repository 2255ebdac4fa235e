"""Some refs, pins and runs, with every name and object that must travel with them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from evalstore.remotes.catalog import Catalog
from evalstore.reports.report import ReportRecord
from evalstore.runs.notes import PAST_LOOKS
from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore.verify.reach import Reach
from evalstore.verify.signatures import signatures_key
from evalstore_objects import EvalstoreError, Hash, ObjectStore
from evalstore_refs import Refs


class Transfer(Struct, frozen=True):
    """`names` are the refs that moved and the pins that are new. `mended` objects were damaged or missing here."""

    objects: int
    bytes: int
    names: list[str]
    runs: int
    mended: int = 0


class Conflict(EvalstoreError):
    """All else was transferred."""

    status = 1


def completed(
    chosen: Catalog,
    objects: ObjectStore,
    notes_of: Callable[[str], list[tuple[Hash, str]]],
    fetch: Callable[[Reach], None],
) -> Reach:
    """Adds the run IDs, reports and notes that `chosen` reaches. `fetch` mends what is missing, or raises."""
    reach, seen = Reach(objects), set[Hash]()
    waiting = [*(values[-1] for values in chosen.refs.values()), *chosen.pins.values(), *chosen.runs.values()]
    while waiting:
        reach.read(waiting)
        fetch(reach)
        keys = [] if seen else [PAST_LOOKS]
        for name in sorted({*reach.of_kind("run"), *reach.of_kind("report")} - seen):
            seen.add(name)
            keys.append(signatures_key(name))
            if reach.kinds[name] == "run":
                keys.append(run_id := Run(objects, name).id)
                chosen.runs.setdefault(run_id, name)
            else:
                chosen.reports[objects.load(name, "report", ReportRecord).inputs] = name
        found = {key: notes for key in keys if (notes := notes_of(key))}
        chosen.notes |= found
        waiting = [name for notes in found.values() for name, _ in notes]
    return reach


def current(names: Refs) -> dict[str, Hash]:
    return {entry.name: entry.target for entry in names.entries()}


def oldest_first(pins: Refs) -> dict[str, Hash]:
    return {entry.name: entry.target for entry in sorted(pins.entries(), key=lambda entry: entry.time)}


def named(
    names: Sequence[str],
    refs: Mapping[str, Hash],
    pins: Mapping[str, Hash],
    run_named: Callable[[str], tuple[str, Hash]],
) -> Catalog:
    """With no names, every ref and pin."""
    chosen = Catalog()
    for name in names or (*refs, *pins):
        if pin := spelled(name, pins):
            chosen.pins[pin] = pins[pin]
        elif ref := spelled(name, refs):
            chosen.refs[ref] = [refs[ref]]
        else:
            chosen.runs.update([run_named(name)])
    # They keep their order, since the newest stands in for the project in a clone.
    chosen.pins = {name: target for name, target in pins.items() if name in chosen.pins}
    return chosen


def spelled(name: str, known: Iterable[str]) -> str | None:
    """Letter case does not tell names apart."""
    return name if name in known else next((each for each in known if each.lower() == name.lower()), None)


class Tracker:
    """Where a ref stood, here and on a remote, when the two last agreed. Without that, their logs decide."""

    def __init__(self, store: Store, remote: str) -> None:
        self._store, self._remote = store, remote

    def _keys(self, name: str, theirs: list[Hash]) -> list[tuple[str, Hash]]:
        cache, log = self._store.tracking, self._store.refs.log(name)
        states = {"theirs": cache.key(theirs), "ours": cache.key([entry.target for entry in log])}
        return [(cache.key(self._remote, name.lower(), side), state) for side, state in states.items()]

    def agree(self, name: str, theirs: list[Hash]) -> None:
        for key, state in self._keys(name, theirs):
            self._store.tracking.set(key, state)

    def moved(self, name: str, theirs: list[Hash]) -> tuple[bool, bool]:
        """Whether each side, theirs and ours, has a move that the other has not seen. Their values differ."""
        known = [(self._store.tracking.get(key), state) for key, state in self._keys(name, theirs)]
        if all(last for last, _ in known):
            return known[0][0] != known[0][1], known[1][0] != known[1][1]
        ours = [entry.target for entry in self._store.refs.log(name)]
        is_ahead, is_behind = theirs[-1] in ours, ours[0] in theirs
        # Both at once means that one side went back, and nothing says which.
        return not is_ahead or is_behind, not is_behind or is_ahead
