"""What an error page says, and the ways on that it offers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from evalstore.cases.fields import ALL, HOLDOUT
from evalstore.runs.record import Run
from evalstore_cli.viewer.addresses import Address, url
from evalstore_cli.viewer.snapshot import Snapshot
from evalstore_objects import EvalstoreError

_PAGES_OF_RUNS = ("/compare", "/frontier", "/review")
_FLAG = re.compile(r"(?<!\S)--[a-z]")


class Way(NamedTuple):
    text: str
    url: str


TO_THE_RUNS = Way("Choose among the runs", "/")
_TO_THE_HOLDOUT = "Show the holdout"


def offers_holdout(ways: list[Way]) -> bool:
    return any(way.text == _TO_THE_HOLDOUT for way in ways)


def hint_for_page(problem: EvalstoreError) -> str:
    """A page has no flags, so advice to add one is left out. A whole command can still be run in a terminal."""
    lines = (problem.hint or "").split("\n")
    return "\n".join(line for line in lines if not _FLAG.search(line.partition("evalstore ")[0]))


def ways_on(now: Snapshot | None, path: str, address: Address) -> list[Way]:
    """The likeliest first. Without a snapshot, the project itself cannot be read."""
    ways = []
    if now is None:
        ways.append(Way("Try again", address.to(path)))
    else:
        with suppress(EvalstoreError, OSError):
            for way in _ways_with_runs(now, path, address):
                ways.append(way)
    ways.append(TO_THE_RUNS)
    return list({way.url: way for way in ways}.values())


def _ways_with_runs(now: Snapshot, path: str, address: Address) -> Iterator[Way]:
    swept = now.sweeps.get(address.sweep or "")
    runs = list(map(now.run, swept.runs if swept else address.run))
    if path == "/frontier" and address.sweep and not swept:
        yield Way("Show the refs' frontier", path)
        return
    if swept and swept.split and swept.split != address.split:
        yield Way(f"Show {swept.split}", address.to(path, split=swept.split))
    if path == "/case" and runs:
        if now.hides_case(address.id or "", runs, address.split):
            yield Way(_TO_THE_HOLDOUT, address.to(path, split=HOLDOUT))
        yield Way("Back to the cases", address.to("/compare", id=None) + "#cases")
    if path not in _PAGES_OF_RUNS:
        return
    plain = Address(address.run, address.split, sweep=address.sweep)
    if address.to(path) != plain.to(path):
        yield Way("Show it without these options", plain.to(path))
    yield from ways_to_own_split(now, path, address, runs)
    own = {run.record.split for run in runs}
    if address.split and own != {HOLDOUT}:
        yield Way("Show the default split", address.to(path, split=None, page=None))
    earlier = [_before_holdout(now, run) for run in runs]
    if HOLDOUT in own and (ids := [run.id for run in earlier if run]) and len(set(ids)) == len(runs):
        yield Way("Show the latest runs outside the holdout", url(path, run=ids))
    if swept or own == {HOLDOUT}:
        return
    if len(runs) == 2:
        for run in runs:
            yield Way(f"Show {now.name_of(run.hash, run.id)} alone", url("/compare", run=run.id))
    elif path != "/compare" and len(runs) == 1:
        yield Way("Show the run", url("/compare", run=address.run))


def ways_to_own_split(now: Snapshot, path: str, address: Address, runs: list[Run]) -> list[Way]:
    """Where the runs were all made on one split, and the address has another."""
    splits = now.splits(runs)
    # A run of every case says nothing of where to look, unless the holdout is all that there is.
    own = {HOLDOUT if splits == [HOLDOUT] else run.record.split for run in runs} - {ALL}
    if len(own) != 1 or (split := own.pop()) not in splits or split == address.split:
        return []
    return [Way(_TO_THE_HOLDOUT if split == HOLDOUT else f"Show {split}", address.to(path, split=split, page=None))]


def _before_holdout(now: Snapshot, run: Run) -> Run | None:
    """The run itself, or else the last one of its ref that was not on the holdout."""
    store = now.project.store
    entries = () if now.is_of_logs else store.refs.log(now.name_of(run.hash, run.id).partition("~")[0])
    runs = (run, *(Run(store.objects, entry.target) for entry in entries))
    return next((each for each in runs if each.record.split != HOLDOUT), None)
