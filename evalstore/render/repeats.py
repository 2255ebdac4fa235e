"""pass@k, pass^k, and the cases that are unstable between trials."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.gate.wording import coverage_text
from evalstore.render.document import BLANK, Block, Extent, Grid, id_list, next_step, show_step
from evalstore.render.measures import NO_MEASURES
from evalstore.render.runs import in_split, run_text
from evalstore.stats.figures import figure, interval_text
from evalstore.text import counted

if TYPE_CHECKING:
    from evalstore.analysis.repeats import MeasureRepeats, Repeats

_FEW_TRIALS = 12


def describe_repeats(repeats: Repeats, extent: Extent, split: str | None, run: str | None) -> Iterator[Block]:
    """The next step has the `split` and the `run` that were given, if any: a log is known by no ID."""
    rows = [
        ("run", run_text(repeats.info)),
        ("cases", f"{repeats.cases:,}{in_split(repeats.split)}, {counted(repeats.trials, 'trial')} each"),
    ]
    if repeats.left_out:
        rows.append(("left out", coverage_text(repeats.left_out)))
    yield Grid(rows)
    if not repeats.measures:
        yield BLANK
        yield NO_MEASURES
    for name, measure in repeats.measures.items():
        yield from _measure(name, measure, extent)
    for field, slices in repeats.slices.items():
        for label, measures in slices.items():
            for name, measure in measures.items():
                yield from _measure(f"{name} where {field} is {label}", measure, extent)
    if unstable := [measure.unstable[0] for measure in repeats.measures.values() if measure.unstable]:
        yield show_step(unstable[0], run or repeats.run)
    elif repeats.trials == 1 and repeats.info.origin == "recorded":
        yield next_step("run", repeats.info.system, "--repeats", "3", "--reuse", repeats.run, split=split)


def _measure(title: str, measure: MeasureRepeats, extent: Extent) -> Iterator[Block]:
    if measure.spread is None:
        yield BLANK
        yield f"{title}: no figure, as every case has an unknown trial"
        return
    counts = list(measure.pass_at)
    if extent is not Extent.ALL and len(counts) > _FEW_TRIALS:
        # 1, 2, 5, 10, 20, 50 and so on, and the last.
        counts = [k for k in counts if k == counts[-1] or k.rstrip("0") in ("1", "2", "5")]
    rows = []
    for k in counts:
        any_passes, all_pass = pass_cells(measure, k)
        rows.append((f"k = {k}", *any_passes, *all_pass))
    yield BLANK
    if rows:
        yield Grid(rows, (title, "pass@k", "95% interval", "pass^k", "95% interval"))
    else:
        yield f'{title}: no pass@k until a scorer of type "reported" gives this score a range or a threshold'
    means = measure.trial_means.values()
    if len(means) > 1:
        ends = f"{figure(min(means))} to {figure(max(means))}"
        yield f"trials:   means from {ends}, standard deviation {figure(measure.spread)}"
    if measure.unknown:
        yield f"errors:   {counted(measure.errors, 'trial')}"
        yield f"unknown:  {id_list(measure.unknown, extent)}, left out"
    elif measure.errors:
        yield f"errors:   {counted(measure.errors, 'trial')}, counted as failed"
    yield f"unstable: {id_list(measure.unstable, extent) or 'none'}"


def pass_cells(measure: MeasureRepeats, k: str) -> list[tuple[str, str]]:
    """pass@k and pass^k, each as its figure and its interval."""
    return [
        (figure(measure.pass_at[k]), interval_text(measure.pass_at_intervals[k])),
        (figure(measure.pass_all[k]), interval_text(measure.pass_all_intervals[k])),
    ]
