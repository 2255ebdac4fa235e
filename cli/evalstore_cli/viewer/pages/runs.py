"""The list of runs, and the progress of those under way."""

from aiohttp import web

from evalstore.analysis.status import unfinished_runs
from evalstore.runs.record import Run
from evalstore_cli.viewer.addresses import Address
from evalstore_cli.viewer.page_templates import TemplateValues
from evalstore_cli.viewer.snapshot import RUNS_ON_A_PAGE, Snapshot


def runs(now: Snapshot, address: Address) -> TemplateValues:
    ticked = {run.id: run for run in map(now.run, address.ticked)}
    if list(ticked) != address.ticked:
        raise web.HTTPFound(address.to("/", ticked=list(ticked)))
    log, trends = now.history(address.ref, address.q, address.split, address.page)
    pins = [] if now.is_of_logs else now.project.store.pins.entries()
    listed = {entry.run: Run(now.project.store.objects, entry.info.hash) for entry in log.runs}
    return progress(now, address) | {
        "log": log,
        "trends": trends,
        "pins": pins,
        "size": RUNS_ON_A_PAGE,
        "splits": now.splits([]) or now.splits(list(listed.values())),
        "stops": {name: now.stop_of([run], address.split) for name, run in listed.items()},
        "ticked_elsewhere": [run for name, run in ticked.items() if name not in listed],
    }


def progress(now: Snapshot, address: Address) -> TemplateValues:
    return {"unfinished": [] if now.is_of_logs else unfinished_runs(now.project.store, now.project.config.systems)}
