"""One run's scores or a pair's differences, and their cases."""

from aiohttp import web

from evalstore.project.comparing import pair_notices
from evalstore_cli.viewer.addresses import Address, url
from evalstore_cli.viewer.case_list import CASES_ON_A_PAGE
from evalstore_cli.viewer.page_templates import TemplateValues
from evalstore_cli.viewer.pages.choosing import chosen_runs, with_names
from evalstore_cli.viewer.snapshot import Snapshot


def compare(now: Snapshot, address: Address) -> TemplateValues:
    chosen = chosen_runs(now, address, "/compare", now.usual)
    if len(chosen) > 2:
        raise web.HTTPFound(url("/frontier", run=address.run, split=address.split))
    found = now.comparison(chosen, address.split, address.by)
    places, cases = found.cases.select(address.filter), found.cases
    kinds: tuple[str, ...] = (
        ("all", "worse", "better", "fails", "error") if found.diff else ("all", "fails", "passes", "error")
    )
    if not found.result.measures:
        kinds = ("all", "error")
    first = (address.page - 1) * CASES_ON_A_PAGE
    return {
        "chosen": chosen,
        "found": found,
        "stop": now.stop_of(chosen, address.split),
        "is_reversed": now.is_reversed(chosen),
        "notes": pair_notices(now.project, [name for name, _ in with_names(now, chosen)], chosen) if found.diff else [],
        "counts": {kind: len(cases.select(address.filter._replace(show=kind))) for kind in (*kinds, address.show)},
        "lines": cases.lines(places[first : first + CASES_ON_A_PAGE], address.measure),
        "size": CASES_ON_A_PAGE,
    }
