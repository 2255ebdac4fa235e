"""`push`, `pull`, `clone`, `bundle` and `forget`."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalstore.analysis.holdout import keep_looks
from evalstore.project.borrowed_notes import keep_borrowed_notes
from evalstore.project.opened import OpenProject
from evalstore.project.overrides import PathLike
from evalstore.remotes.bundles import Bundle, write_bundle
from evalstore.remotes.catalog import Catalog, PackSource
from evalstore.remotes.gc import forget
from evalstore.remotes.pull import pull, repair
from evalstore.remotes.push import chosen_to_send, push
from evalstore.remotes.remote import Remote
from evalstore.remotes.selection import Transfer
from evalstore.reports.report import pinned_inputs, stored_pair
from evalstore.runs.record import Run, newest_runs
from evalstore.text import suggestion
from evalstore_objects import DamagedObject, InputError
from evalstore_objects.disk import save_file

ORIGIN = "origin"


def push_to(project: OpenProject, remote: PathLike, names: Sequence[str], *, force: bool) -> Transfer:
    with project.environment():
        target = Remote(_address(project, remote))
        return push(project.store, target, _to_send(project, names), force=force)


def bundle_to(project: OpenProject, names: Sequence[str], out: Path) -> Transfer:
    return write_bundle(project.store, _to_send(project, names), out)


def _to_send(project: OpenProject, names: Sequence[str]) -> Catalog:
    """The runs among it have been given all labels and verdicts that they rely on."""
    store = project.store
    chosen = chosen_to_send(store, names, project.runs.resolve)

    def runs() -> Iterator[Run]:
        for name in (*chosen.runs.values(), *(values[-1] for values in chosen.refs.values())):
            yield from Run(store.objects, name).lineage()
        for pin in chosen.pins.values():
            for run in stored_pair(store.objects, pinned_inputs(store, pin)).runs:
                yield from run.lineage()

    keep_borrowed_notes(project, runs(), store.notes.keys())
    return chosen


def pull_from(project: OpenProject, remote: PathLike, names: Sequence[str], *, force: bool) -> Transfer:
    with project.environment():
        return pull(project.store, _source(_address(project, remote)), names, force=force)


def repair_from(project: OpenProject, remote: PathLike) -> Transfer:
    with project.environment():
        return repair(project.store, _source(_address(project, remote)))


def clone_into(project: OpenProject, remote: PathLike) -> Transfer:
    """The project has no store yet. The remote becomes its `origin`."""
    address = os.fspath(remote) if "://" in os.fspath(remote) else os.path.abspath(remote)
    try:
        transfer = pull_from(project, address, (), force=False)
    except (InputError, DamagedObject):
        shutil.rmtree(project.store.root, ignore_errors=True)
        raise
    save_file(project.store.root / ORIGIN, os.fsencode(address))
    return transfer


def forget_run(project: OpenProject, name: str, *, force: bool) -> str:
    run = project.runs.resolve(name)
    others = (other for other, _ in newest_runs(project.store) if other.hash != run.hash)

    def hand_on_notes() -> None:
        keep_borrowed_notes(project, others, [run.id])
        keep_looks(project.store, run)

    forget(project.store, run, hand_on_notes, force=force)
    return run.id


def _address(project: OpenProject, remote: PathLike) -> str:
    name, remotes = os.fspath(remote), dict(project.config.remotes)
    if (cloned := project.store.root / ORIGIN).is_file():
        remotes.setdefault(ORIGIN, os.fsdecode(cloned.read_bytes()))
    if name in remotes:
        return (
            remotes[name]
            if "://" in remotes[name]
            else os.path.abspath(project.root / os.path.expanduser(remotes[name]))
        )
    # A mistyped name must not quietly become a new folder.
    if isinstance(remote, str) and "/" not in name and os.sep not in name and not os.path.exists(name):
        hint = f"{suggestion(name, remotes, 'remotes')} (add it under [remotes], or write ./{name} for a new folder)"
        raise InputError(f"there is no remote, folder or bundle {name!r}", hint)
    return name if "://" in name else os.path.abspath(name)


def _source(address: str) -> PackSource:
    if os.path.isfile(address):
        return Bundle(Path(address))
    remote = Remote(address)
    if not remote.pushes and address.endswith(".bundle"):
        raise InputError(f"there is no file {address}", "check the bundle's path")
    if not remote.pushes:
        raise InputError(f"nothing has been pushed to {address}", "check the address, or push to it first")
    return remote
