"""Which runs a page shows."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from aiohttp import web
from msgspec.structs import replace

from evalstore.runs.record import Run
from evalstore_cli.viewer.addresses import Address, url
from evalstore_cli.viewer.snapshot import Snapshot, Snapshots
from evalstore_objects import EvalstoreError, InputError

# More would not fit in an address.
_MOST_IDS = 500


def chosen_runs(now: Snapshot, address: Address, path: str, usual: Callable[[], list[Run]]) -> list[Run]:
    """Refs move, so the browser is sent on to the address with the runs' IDs."""
    if address.ticked and not address.run:
        ticked = now.in_order(list(map(now.run, dict.fromkeys(address.ticked))))
        raise web.HTTPFound(url(path, run=[run.id for run in ticked], split=address.split))
    chosen = list(map(now.run, address.run)) or usual()
    if not chosen and now.project.store.runs.keys():
        raise InputError("there is no baseline or candidate to show", "tick the runs to compare")
    if not chosen:
        raise InputError("there are no runs yet", "record one with `evalstore run`, and reload this page")
    if (ids := [run.id for run in chosen]) != address.run and len(ids) <= _MOST_IDS:
        raise web.HTTPFound(replace(address, run=ids, ticked=[]).to(path))
    return chosen


def with_names(now: Snapshot, chosen: list[Run]) -> list[tuple[str, Run]]:
    return [(now.name_of(run.hash, run.id), run) for run in chosen]


def work_while_idle(snapshots: Snapshots) -> Iterator[bool]:
    """What can wait until the address is printed, in steps between which a page can be served."""
    with suppress(EvalstoreError, OSError):
        now = snapshots.now()
        if usual := now.usual():
            yield from now.texts.prepare_search(now.comparison(usual, None, ()).scored)


def first_page(now: Snapshot) -> str:
    """It works out the pages that are opened first, so that they answer at once."""
    # Whatever fails here is said on its page.
    with suppress(EvalstoreError, OSError):
        now.history(None, "", None, 1)
        if usual := now.usual():
            now.read_ahead(now.comparison(usual, None, ()).scored)
    is_all = len(now.given) == 1 or (len(now.given) == 2 and now.pairs)
    return url("/compare", run=[run.id for run in now.usual()]) if is_all else "/"
