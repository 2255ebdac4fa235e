"""One case, as each run answered it."""

from contextlib import suppress

from evalstore.analysis.holdout import record_first_look
from evalstore.analysis.text_diff import word_diff
from evalstore.project.showing import case_view
from evalstore_cli.viewer.addresses import Address
from evalstore_cli.viewer.case_list import CASES_ON_A_PAGE
from evalstore_cli.viewer.page_templates import TemplateValues
from evalstore_cli.viewer.pages.choosing import chosen_runs, with_names
from evalstore_cli.viewer.snapshot import Snapshot
from evalstore_cli.viewer.values import MAX_CHARACTERS, has_images, text_of
from evalstore_objects import InputError


def case(now: Snapshot, address: Address) -> TemplateValues:
    chosen = chosen_runs(now, address, "/case", now.usual)
    view = case_view(now.project, address.id or "", with_names(now, chosen), record_first_look)
    around = None
    # A case can be read even where its runs cannot be compared.
    with suppress(InputError):
        if len(chosen) <= 2:
            around = now.comparison(chosen, address.split, address.by).cases.around(view.case, address.filter)
    firsts = [answer.trials[0] for answer in view.runs if answer.trials]
    texts = [
        text_of(trial.output)
        for trial in firsts
        if trial.error is None and trial.stream is None and not has_images(trial.output)
    ]
    is_comparable = len(chosen) == len(texts) == 2 and max(map(len, texts)) <= MAX_CHARACTERS
    spans = word_diff(*texts) if is_comparable else None
    return {"view": view, "around": around, "spans": spans, "size": CASES_ON_A_PAGE}
