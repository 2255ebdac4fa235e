"""The objects that a store has promised to keep."""

from evalstore.runner.journal import read_modules
from evalstore.runs.unfinished import unfinished
from evalstore.store.store import Store
from evalstore_objects import Hash


def named_roots(store: Store) -> set[Hash]:
    """Every entry of every log counts, not only the newest."""
    folders = (store.refs, store.runs, store.pins, store.reports, store.notes)
    return {entry.target for names in folders for key in names.keys() for entry in names.log(key)}  # noqa: SIM118


def journal_roots(store: Store) -> set[Hash]:
    """Some may never have been stored, such as a file that holds a key."""
    roots = set()
    for path, header in unfinished(store.journals):
        roots |= {header.environment, *header.prompt.files.values(), *header.code.files.values()}
        try:
            roots.update(read_modules(path).values())
        except FileNotFoundError:
            continue
    return roots
