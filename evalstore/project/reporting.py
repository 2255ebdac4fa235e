"""`report`: makes one, or builds a pin's again. A pin rests on no cache, and only a report that verifies is pinned."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from evalstore.project.gating import scored_afresh, verified_gate_inputs
from evalstore.project.opened import OpenProject
from evalstore.project.overrides import PathLike
from evalstore.project.report_evidence import with_report_evidence
from evalstore.project.scoring import checked_method
from evalstore.project.status import require_coverage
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
from evalstore.store.cache import FEWEST_TRIALS
from evalstore.store.store import Store
from evalstore.text import some
from evalstore.verify.store import require_sound
from evalstore_objects import InputError


def report_on(
    project: OpenProject,
    baseline: str | None,
    candidate: str | None,
    others: Sequence[str],
    *,
    split: str | None,
    by: Sequence[str],
    method: Method,
    form: Format,
    pin: str | None,
) -> Report:
    store, method = project.store, checked_method(method)
    if pin is not None:
        store.check_pin_name(pin)
    if baseline and not candidate and not others and (pinned := store.pins.get(baseline)):
        if split or by or method != "default":
            raise InputError(
                f"the pin {baseline} has a fixed split, slices and method",
                "leave out --split, --by and --bootstrap, or name its runs in place of the pin",
            )
        inputs = in_format(store.objects, pinned_inputs(store, pinned), form)
        report = save_report(store, stored_pair(store.objects, inputs), inputs)
    else:
        names = _names_of_runs(project, baseline, candidate, others)
        report = _new_report(project, names, split, by, method, form, is_for_a_pin=pin is not None)
    if pin is not None:
        report = _as_pinned(store, pin, report) or report
        require_sound(store, pin, report.hash, "report")
        pin_report(store, pin, report)
    return replace(report, pin=pin)


def _names_of_runs(
    project: OpenProject, baseline: str | None, candidate: str | None, others: Sequence[str]
) -> Sequence[str]:
    if not others:
        return project.runs.default_pair(baseline, candidate)
    names = project.runs.each_named([*filter(None, (baseline, candidate)), *others])
    if len({run.hash for run in project.runs.resolve_all(names)}) < max(len(names), 2):
        raise InputError(f"{some(names)} are not all different runs", "name each run once")
    return names


def _new_report(
    project: OpenProject,
    names: Sequence[str],
    split: str | None,
    by: Sequence[str],
    method: Method,
    form: Format,
    *,
    is_for_a_pin: bool,
) -> Report:
    runs = project.runs.resolve_all(names)
    # Small runs are scored again in no time, so only a large report that is not pinned takes the cache's word.
    if not is_for_a_pin and all(len(run.outputs) >= FEWEST_TRIALS for run in runs):
        pair = project.suite.look_at(runs, split, method)
        gate_inputs = verified_gate_inputs(project, pair)
    else:
        project = project.without_cache()
        pair, gate_inputs = scored_afresh(project, runs, split, method)
    if is_for_a_pin:
        require_coverage(project, names, pair, "a pinned report")
    if len(runs) == 2:
        pair = with_report_evidence(project, pair)
    return make_report(project.store, pair, gate_inputs, by or project.suite.default_slices(pair), form)


def _as_pinned(store: Store, pin: str, report: Report) -> Report | None:
    """The pin's own report, if it says the same in an earlier layout: an upgrade must not make pinning again fail."""
    if not (pinned := store.pins.get(pin)):
        return None
    then, now = pinned_inputs(store, pinned), pinned_inputs(store, report.hash)
    # What the scores and the annotations come to is compared below.
    brought_up = replace(then, scores=now.scores, annotations=now.annotations, renderer=now.renderer)
    if not then.has_earlier_renderer or brought_up != now:
        return None
    earlier = save_report(store, stored_pair(store.objects, then), then)
    return earlier if (earlier.hash, earlier.verdict, earlier.diff) == (pinned, report.verdict, report.diff) else None


def format_for(given: Format | None, out: PathLike | None) -> Format:
    """The one that was given, or else the one that the file's ending asks for."""
    if given not in (None, "markdown", "html"):
        raise InputError(f"there is no format {given!r} for a report", "use markdown or html")
    return given or ("html" if Path(out or "").suffix.lower() in (".html", ".htm") else "markdown")
