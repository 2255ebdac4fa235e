"""One run's scores or a pair's differences, and their cases."""

from functools import partial

from aiohttp import web

from evalstore.analysis.filters import CaseFilter
from evalstore_cli.viewer.addresses import Address, url
from evalstore_cli.viewer.case_list import CASES_ON_A_PAGE, CaseList
from evalstore_cli.viewer.conditions import tagged, without_each
from evalstore_cli.viewer.page_templates import TemplateValues
from evalstore_cli.viewer.pages.choosing import chosen_runs
from evalstore_cli.viewer.snapshot import Snapshot
from evalstore_objects import InputError


def compare(now: Snapshot, address: Address) -> TemplateValues:
    chosen = chosen_runs(now, address, "/compare", now.usual)
    if len(chosen) > 2:
        raise web.HTTPFound(url("/frontier", run=address.run, split=address.split))
    found = now.comparison(chosen, address.split, address.by)
    found.cases.check(address.filter)
    values = {
        "chosen": chosen,
        "found": found,
        "stop": now.stop_of(chosen, address.split),
        "is_reversed": now.is_reversed(chosen),
        "notes": now.notices(chosen) if found.diff else [],
        "tagged": partial(tagged, found.scored),
        "size": CASES_ON_A_PAGE,
    }
    # A slip in the filter is told beside its box, where it can be mended.
    try:
        return values | _listed(found.cases, address)
    except InputError as slip:
        return values | {"slip": slip, "counts": {}, "conditions": [], "lines": []}


def _listed(cases: CaseList, address: Address) -> TemplateValues:
    chosen, first = address.filter, (address.page - 1) * CASES_ON_A_PAGE
    return {
        "slip": None,
        "counts": {kind: cases.count(chosen._replace(show=kind)) for kind in (*cases.kinds, address.show)},
        "conditions": without_each(CaseFilter.parse(address.where)),
        "lines": cases.lines(cases.select(chosen)[first : first + CASES_ON_A_PAGE].tolist(), address.measure),
    }
