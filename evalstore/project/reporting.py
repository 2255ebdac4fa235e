"""Makes a report, or builds a pin's again. Only a report that verifies is pinned."""

from collections.abc import Sequence

from msgspec.structs import replace

from evalstore.analysis.scored import Scored
from evalstore.analysis.status import require_coverage
from evalstore.project.gating import terms_for
from evalstore.project.run_names import default_pair, resolve_run
from evalstore.project.workspace import Workspace
from evalstore.reports.report import (
    Format,
    Report,
    in_format,
    make_report,
    pin_report,
    pinned_inputs,
    save_report,
    stored_pair,
)
from evalstore.stats.intervals import Method
from evalstore.verify.targets import require_sound
from evalstore_objects import InputError


def report_on(
    space: Workspace,
    baseline: str | None,
    candidate: str | None,
    split: str | None,
    by: Sequence[str],
    method: Method,
    form: Format,
    pin: str | None,
) -> Report:
    store = space.store
    if pin is not None:
        store.check_pin_name(pin)
    if baseline and not candidate and (pinned := store.pins.get(baseline)):
        if split or by or method != "default":
            raise InputError(f"the pin {baseline} has its own split, slices and method", "name its two runs instead")
        inputs = in_format(pinned_inputs(store, pinned), form)
        report = save_report(store, stored_pair(store.objects, inputs), inputs)
    else:
        names = default_pair(space, baseline, candidate)
        pair = Scored.of(space, [resolve_run(space, name) for name in names], split, method, afresh=pin is not None)
        if pin is not None:
            require_coverage(space, names, pair, "a pinned report")
        report = make_report(space, pair, terms_for(space, pair), by, form)
    if pin is not None:
        require_sound(store, pin, report.hash, "report")
        pin_report(store, pin, report)
    return replace(report, pin=pin)
