"""One case, as each run answered it."""

from contextlib import suppress

from evalstore.analysis.holdout import record_first_look
from evalstore.project.showing import case_view
from evalstore.render.values.differences import compared_values
from evalstore_cli.viewer.addresses import Address
from evalstore_cli.viewer.case_list import CASES_ON_A_PAGE
from evalstore_cli.viewer.page_templates import TemplateValues
from evalstore_cli.viewer.pages.choosing import chosen_runs, with_names
from evalstore_cli.viewer.snapshot import Snapshot
from evalstore_objects import InputError


def case(now: Snapshot, address: Address) -> TemplateValues:
    chosen = chosen_runs(now, address, "/case", now.usual)
    view = case_view(now.project, address.id or "", with_names(now, chosen), record_first_look)
    around = None
    # A case can be read even where its runs cannot be compared.
    with suppress(InputError):
        if len(chosen) <= 2:
            around = now.comparison(chosen, address.split, address.by).cases.around(view.case, address.filter)
    firsts = [answer.trials[0] for answer in view.runs if answer.trials and answer.trials[0].error is None]
    sides = compared_values(firsts[0].output, firsts[1].output) if len(chosen) == len(firsts) == 2 else None
    return {"view": view, "around": around, "sides": sides, "size": CASES_ON_A_PAGE}
