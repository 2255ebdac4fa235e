from collections.abc import Iterator, Mapping

import click

from evalstore.analysis.repeats import MeasureRepeats, Repeats
from evalstore.gate.wording import coverage_text
from evalstore.stats.figures import figure, interval_text
from evalstore.text import counted
from evalstore_cli import options
from evalstore_cli.figures import NO_MEASURES, id_list, run_text
from evalstore_cli.terminal import emit, next_step, table

_FEW_TRIALS = 12


@click.command("repeats")
@click.argument("run", required=False, shell_complete=options.complete_refs)
@options.split
@options.by
@options.everything
@options.as_json
def command(run: str | None, split: str | None, by: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Print pass@k (any of k trials passes) and pass^k (all do), the spread between trials, and the unstable cases."""
    found = options.open_project(run).repeats(run, split=split, by=by)
    emit(found, as_json, lambda: _lines(found, split, everything))


def _lines(found: Repeats, split: str | None, everything: bool) -> Iterator[str]:
    head = [
        ("run", run_text(found.info)),
        ("cases", f"{found.cases:,} in {found.split}, {counted(found.trials, 'trial')} each"),
    ]
    yield from table([*head, *[("left out", coverage_text(found.left_out))] * bool(found.left_out)])
    yield from _measures(found.measures, "", everything) if found.measures else ("", NO_MEASURES)
    for field, slices in found.slices.items():
        for label, measures in slices.items():
            yield from _measures(measures, f" where {field} is {label}", everything)
    if case := next((each.unstable[0] for each in found.measures.values() if each.unstable), None):
        yield next_step("show", case, "--run", found.run)
    elif found.trials == 1 and found.info.origin == "recorded":
        yield next_step("run", found.info.system, "--repeats", "3", "--reuse", found.run, split=split)


def _measures(measures: Mapping[str, MeasureRepeats], within: str, everything: bool) -> Iterator[str]:
    for name, each in measures.items():
        counts = list(each.pass_at)
        if not everything and len(counts) > _FEW_TRIALS:
            counts = [k for k in counts if k == counts[-1] or k.rstrip("0") in ("1", "2", "5")]
        rows = [
            (
                k,
                figure(each.pass_at[k]),
                interval_text(each.pass_at_intervals[k]),
                figure(each.pass_all[k]),
                interval_text(each.pass_all_intervals[k]),
            )
            for k in counts
        ]
        yield from (
            "",
            *table(
                [
                    (name + within, "pass@k", "95% interval", "pass^k", "95% interval"),
                    *((f"k = {k}", *rest) for k, *rest in rows),
                ]
            ),
        )
        means = each.trial_means.values()
        ends = f"{figure(min(means))} to {figure(max(means))}"
        yield f"trials:   means from {ends}, standard deviation {figure(each.spread)}"
        yield from [f"errors:   {counted(each.errors, 'trial')}, counted as failed"] * bool(each.errors)
        yield f"unstable: {id_list(each.unstable, everything) or 'none'}"
