"""`push` and `bundle`."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from evalstore.remotes.catalog import Catalog, Packed, PackPosition
from evalstore.remotes.remote import Remote
from evalstore.remotes.selection import Conflict, Tracker, Transfer, completed, current, named, oldest_first, spelled
from evalstore.remotes.shrinking import alike_chunks
from evalstore.remotes.storage import Unreachable
from evalstore.runs.notes import notes_in
from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore.verify.reach import Reach
from evalstore_objects import Hash, InputError, ObjectStore
from evalstore_objects.frames import difference, packed, plain_form

# Small enough for a slow line, within a bucket client's usual 30 seconds.
_PACK_BYTES = 8 << 20
_ATTEMPTS = 30


def chosen_to_send(store: Store, names: Sequence[str], resolve: Callable[[str], Run]) -> Catalog:
    """These refs, pins and runs, or every ref and pin. `resolve` finds the run that any other name stands for."""

    def run_named(name: str) -> tuple[str, Hash]:
        run = resolve(name)
        return run.id, run.hash

    chosen = named(names, current(store.refs), oldest_first(store.pins), run_named)
    if not (chosen.refs or chosen.pins or chosen.runs):
        raise InputError("there is no ref and no pin to send", "start with `evalstore run`")
    return chosen


def outgoing(store: Store, chosen: Catalog) -> Reach:
    """Adds to `chosen` every name that must travel with it, and gives the objects."""

    def refuse_damage(reach: Reach) -> None:
        for error in reach.damage.values():
            raise error

    return completed(chosen, store.objects, lambda key: notes_in(store, key), refuse_damage)


def frames(objects: ObjectStore, names: Iterable[Hash], bases: Mapping[Hash, Hash]) -> Iterator[tuple[Packed, bytes]]:
    for name in names:
        plain = plain_form(*objects.read(name))
        frame, base = packed(plain), bases.get(name)
        less = (
            difference(plain, plain_form(*objects.read(base)), len(frame)) if base and objects.is_whole(base) else None
        )
        yield ((name, len(less), base), less) if less else ((name, len(frame), None), frame)


def push(store: Store, remote: Remote, chosen: Catalog, *, force: bool) -> Transfer:
    reach = outgoing(store, chosen)
    places = remote.catalog.places()
    # By kind, so that what a pull needs in one step lies together.
    missing = sorted(reach.kinds.keys() - places.keys(), key=lambda name: (reach.kinds[name], name))
    packs: dict[str, list[Packed]] = {}
    sent = 0
    for entries, content in _in_packs(frames(store.objects, missing, _bases(store, chosen, remote.catalog, places))):
        packs[remote.add_pack(content)] = entries
        sent += len(content)
    tracker = Tracker(store, remote.name)
    for attempt in range(_ATTEMPTS):
        change, conflicts = _change(chosen, remote.catalog, tracker, force=force)
        change.packs = {name: entries for name, entries in packs.items() if name not in remote.catalog.packs}
        if (written := 0 if change == Catalog() else remote.commit(change)) is not None:
            break
        time.sleep(random.uniform(0, min(1, 0.02 * 2**attempt)))
        remote.refresh()
    else:
        raise Unreachable(f"{remote.name} is too busy: {_ATTEMPTS} other pushes came first", "push again")
    remote.catalog.add(change)
    for name, [target] in chosen.refs.items():
        if (theirs := remote.catalog.refs.get(name)) and theirs[-1] == target == store.refs.get(name):
            tracker.agree(name, theirs)
    if conflicts:
        hint = "everything else was pushed; see their change with `evalstore pull`, or overwrite a ref with --force"
        raise Conflict("\n".join(conflicts), hint)
    return Transfer(len(missing), sent + written, [*change.refs, *change.pins], len(change.runs))


def _in_packs(every: Iterable[tuple[Packed, bytes]]) -> Iterator[tuple[list[Packed], bytes]]:
    entries, content = list[Packed](), bytearray()
    for entry, frame in every:
        entries.append(entry)
        content += frame
        if len(content) >= _PACK_BYTES:
            yield entries, bytes(content)
            entries, content = [], bytearray()
    if entries:
        yield entries, bytes(content)


def _bases(store: Store, chosen: Catalog, theirs: Catalog, places: Mapping[Hash, PackPosition]) -> dict[Hash, Hash]:
    """For each new chunk, the one in its place in a run that the remote has. A base is never a difference itself."""
    moved = [values[-1] for name, values in theirs.refs.items() if name in chosen.refs]
    known = (
        name
        for name in (*moved, *(values[-1] for values in theirs.refs.values()), *theirs.runs.values())
        if store.objects.is_whole(name)
    )
    if (like := next(known, None)) is None:
        return {}
    new = (Run(store.objects, name) for name in chosen.runs.values() if name not in places)
    pairs = (pair for run in new for pair in alike_chunks(run, Run(store.objects, like)))
    return {chunk: places[base].base or base for chunk, base in pairs if base in places}


def _change(chosen: Catalog, theirs: Catalog, tracker: Tracker, *, force: bool) -> tuple[Catalog, list[str]]:
    change, conflicts = Catalog(), []
    for kind, ours, bound, new in (
        ("run ID", chosen.runs, theirs.runs, change.runs),
        ("pin", chosen.pins, theirs.pins, change.pins),
    ):
        taken = {name.lower(): target for name, target in bound.items()} | {name.lower(): "" for name in theirs.refs}
        for name, target in ours.items():
            if name.lower() not in taken:
                new[name] = target
            # One file that was imported on two machines has one ID, and a record on each.
            elif taken[name.lower()] != target and not (kind == "run ID" and name.startswith("import-")):
                conflicts.append(f"the remote has another {kind} {name}, and that is never overwritten")
    change.reports = {key: target for key, target in chosen.reports.items() if key not in theirs.reports}
    for key, notes in chosen.notes.items():
        there = set(theirs.notes.get(key, ()))
        if fresh := [note for note in notes if note not in there]:
            change.notes[key] = fresh
    for name, [target] in chosen.refs.items():
        values = theirs.refs.get(name)
        if values is None and (other := spelled(name, theirs.refs) or spelled(name, theirs.pins)):
            conflicts.append(f"the remote has the name {other}, which clashes with the ref {name}")
        elif values is None or (values[-1] != target and (force or not tracker.moved(name, values)[0])):
            change.refs[name] = [target]
        elif values[-1] != target:
            conflicts.append(f"{name} was moved on the remote by someone else, and is left as it is there")
    return change, conflicts
