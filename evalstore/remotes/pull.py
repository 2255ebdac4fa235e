"""`pull`. Nothing reaches the store until it has been checked, and no name moves until its objects are on disk."""

from collections.abc import Iterable, Iterator, Sequence

from evalstore.remotes.catalog import Catalog, PackPosition, PackSource
from evalstore.remotes.roots import named_roots
from evalstore.remotes.selection import Conflict, Tracker, Transfer, completed, named
from evalstore.runs.notes import kind_in, notes_in
from evalstore.runs.record import Run
from evalstore.runs.sealing import bound_run
from evalstore.store.store import Store, scratch_store
from evalstore.text import some, suggestion
from evalstore.verify.findings import Findings
from evalstore.verify.reach import Reach
from evalstore.verify.store import StoreCheck
from evalstore_objects import DamagedObject, Hash, InputError, ObjectStore
from evalstore_objects.frames import plain_form
from evalstore_objects.packs import arrived

_REQUEST_BYTES = 8 << 20
_BRIDGED_BYTES = 16 << 10
_NOTHING_TAKEN = "nothing was taken from it; have its sender run `evalstore verify`, and push or bundle it again"


class Arrivals:
    """Fetches into a scratch store, which reads through to the real one."""

    def __init__(self, source: PackSource, beneath: Store | None) -> None:
        self._source, self._places = source, source.catalog.places()
        self.store = scratch_store(beneath)
        self.names: list[Hash] = []
        self.bytes = 0

    def mend(self, reach: Reach, *, all_or_nothing: bool = True) -> None:
        tried: set[Hash] = set()
        while due := reach.damage.keys() & self._places.keys() - tried:
            tried |= due
            self.fetch(due)
            reach.read_again(due)
        if all_or_nothing and reach.damage:
            name, error = next(iter(reach.damage.items()))
            raise InputError(f"{self._source.name} is incomplete or damaged: {name}: {error.problem}", _NOTHING_TAKEN)

    def fetch(self, names: Iterable[Hash]) -> None:
        objects, wanted = self.store.objects, set(names)
        bases = {base for name in wanted if (base := self._places[name].base) and not objects.is_whole(base)}
        if any(base not in self._places or self._places[base].base for base in bases):
            raise InputError(
                f"{self._source.name} is incomplete or damaged: an object is stored as a delta of a missing one",
                "have its sender push or bundle it again",
            )
        for step in (bases, wanted - bases):
            with objects.writing() as writer:
                for name, frame in self._frames(step):
                    base = self._places[name].base
                    try:
                        writer.put(*arrived(name, frame, plain_form(*objects.read(base)) if base else None))
                    except DamagedObject as error:
                        raise InputError(f"{self._source.name} is damaged: {error.message}", _NOTHING_TAKEN) from None
        # A base may be reached later, and is then found here without being fetched.
        self.names += wanted | bases

    def _frames(self, names: Iterable[Hash]) -> Iterator[tuple[Hash, bytes]]:
        """Neighbours in a pack come in one request."""
        places = self._places
        groups: list[list[Hash]] = []
        for name in sorted(names, key=lambda name: places[name][:2]):
            if groups and _fits_one_request(places[groups[-1][0]], places[groups[-1][-1]], places[name]):
                groups[-1].append(name)
            else:
                groups.append([name])
        for group in groups:
            start = places[group[0]].start
            data = self._source.read(places[group[0]].pack, start, places[group[-1]].end)
            self.bytes += len(data)
            yield from ((name, data[places[name].start - start : places[name].end - start]) for name in group)

    def take(self, names: Sequence[str]) -> Catalog:
        """Fetches what these names reach, and gives all names that come with it."""
        theirs = self._source.catalog

        def run_named(name: str) -> tuple[str, Hash]:
            if name not in theirs.runs:
                hint = suggestion(name, [*theirs.refs, *theirs.pins], "names")
                raise InputError(f"{self._source.name} has no ref, pin or run {name!r}", hint)
            return name, theirs.runs[name]

        chosen = named(names, {name: values[-1] for name, values in theirs.refs.items()}, theirs.pins, run_named)
        # Runs that lost a race for a ref, or were sent by their ID, have no other name.
        chosen.runs |= {} if names else theirs.runs
        completed(chosen, self.store.objects, lambda key: theirs.notes.get(key, []), self.mend)
        return chosen


def _fits_one_request(first: PackPosition, last: PackPosition, following: PackPosition) -> bool:
    is_near = last.pack == following.pack and following.start - last.end <= _BRIDGED_BYTES
    return is_near and following.end - first.start <= _REQUEST_BYTES


def pull(store: Store, source: PackSource, names: Sequence[str], *, force: bool) -> Transfer:
    # The lock keeps a collector from what is here already, and has no name yet.
    with store.objects.writing() as writer:
        arrivals = Arrivals(source, store)
        chosen = arrivals.take(names)
        _check(store, arrivals.store, chosen, source.name)
        mended = sum(store.objects.path(name).exists() for name in arrivals.names)
        for name in arrivals.names:
            writer.put(*arrivals.store.objects.read(name))
        writer.flush()
        store.objects.sync()
        runs = sum(store.runs.get(key) is None for key in chosen.runs)
        new, conflicts = adopt(store, chosen, source, force=force)
    if conflicts:
        hint = "everything else was pulled; to take their value of a ref, use --force; to see their pin, use `clone`"
        raise Conflict("\n".join(conflicts), hint)
    return Transfer(len(arrivals.names), arrivals.bytes, new, runs, mended)


def _check(store: Store, staged: Store, chosen: Catalog, subject: str) -> None:
    findings, objects = Findings(), staged.objects
    roots = {key: (name, "run") for key, name in chosen.runs.items() if store.runs.get(key) != name}
    roots |= {name: (target, "report") for name, target in chosen.pins.items() if store.pins.get(name) != target}
    roots |= {
        f"the ref {name}": (values[-1], "run")
        for name, values in chosen.refs.items()
        if store.refs.get(name) != values[-1]
    }
    for key, notes in chosen.notes.items():
        roots |= {
            f"a note on {key}, {name[:12]}": (name, kind_in(reason))
            for name, reason in set(notes).difference(notes_in(store, key))
        }
    check = StoreCheck(staged, findings, unbound=True)
    check.check(roots, [])
    for key, name in chosen.runs.items():
        check.check_binding(key, name)
    for fault in findings.result().faults:
        raise InputError(f"{subject} does not verify: {fault.subject}: {fault.problem}", _NOTHING_TAKEN)
    for key, name in chosen.runs.items():
        if key in roots:
            bound_run(store, key, Run(objects, name).outputs)


def adopt(store: Store, chosen: Catalog, source: PackSource, *, force: bool) -> tuple[list[str], list[str]]:
    """Gives the refs and pins that changed, and the conflicts. Refs go last, so that each names a run with an ID."""
    new, conflicts, tracker = [], [], Tracker(store, source.name)
    for bound, names in ((store.runs, chosen.runs), (store.reports, chosen.reports)):
        for name, target in names.items():
            if not bound.get(name):
                bound.bind(name, target, "pull")
    for key, notes in chosen.notes.items():
        known = set(notes_in(store, key))
        for name, reason in dict.fromkeys(note for note in notes if note not in known):
            if _is_about(store.objects, name, reason, store.runs.get(key)):
                store.notes.append(key, name, reason)
    for name, target in chosen.pins.items():
        try:
            store.check_pin_name(name)
            if store.pins.get(name) is None:
                new.append(name)
            if store.pins.bind(name, target, "pull") != target:
                conflicts.append(f"there is another pin {name} here, and that is never overwritten")
        except InputError as error:
            conflicts.append(error.message)
    for name, [target] in chosen.refs.items():
        ours, values = store.refs.get(name), source.catalog.refs[name]
        has_moved, have_moved = tracker.moved(name, values) if ours not in (None, target) else (True, False)
        try:
            if force or (has_moved and not have_moved):
                store.check_ref_name(name)
                store.refs.move(name, target, "pull", expect=ours)
                tracker.agree(name, values)
                if ours != target:
                    new.append(name)
            elif has_moved:
                conflicts.append(
                    f"{name} has moved both here and on the remote; theirs is {Run(store.objects, target).id}"
                )
        except InputError as error:
            conflicts.append(error.message)
    return new, conflicts


def _is_about(objects: ObjectStore, name: Hash, reason: str, run: Hash | None) -> bool:
    """A note on another record of the same import stays out of this record's log."""
    return reason == "signature" or objects.load(name, kind_in(reason), dict).get("run") == run


def repair(store: Store, source: PackSource) -> Transfer:
    """Restores what is damaged or missing here, and moves no name."""
    with store.objects.writing() as writer:
        arrivals = Arrivals(source, store)
        reach = Reach(arrivals.store.objects)
        reach.read(named_roots(store))
        arrivals.mend(reach, all_or_nothing=False)
        for name in arrivals.names:
            writer.put(*arrivals.store.objects.read(name))
    if lost := [name[:12] for name in sorted(reach.damage)]:
        raise Conflict(
            f"{len(arrivals.names):,} objects were restored, but {source.name} lacks {some(lost)}",
            "see what they affect with `evalstore verify`",
        )
    return Transfer(len(arrivals.names), arrivals.bytes, [], 0, len(arrivals.names))
