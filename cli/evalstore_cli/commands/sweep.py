import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from evalstore.analysis.effects import Sweep
from evalstore.stats.figures import figure, interval_text
from evalstore.text import as_text, counted, printable
from evalstore_cli import options
from evalstore_cli.frontier_lines import frontier_lines, frontier_options
from evalstore_cli.progress import progress_bar
from evalstore_cli.terminal import emit, table
from evalstore_objects import canonical


def _factors(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, list[Any]]:
    factors: dict[str, list[Any]] = {}
    for key, _, text in (each.partition("=") for each in given):
        levels = _value(text)
        factors.setdefault(key.strip(), []).extend(levels if isinstance(levels, list) else map(_value, text.split(",")))
    return factors


def _value(text: str) -> Any:
    """A number, true, false or JSON, where it reads back as it was typed: 1.10 stays text."""
    with suppress(ValueError, RecursionError):
        value = canonical.decode(text.encode())
        if not isinstance(value, float) or str(value) == text.strip():
            return value
    return text.strip()


@click.command("sweep")
@click.argument("system", required=False, shell_complete=options.complete_systems)
@click.option(
    "--factor",
    "factors",
    metavar="OPTION=A,B",
    multiple=True,
    callback=_factors,
    help="Vary this option, such as model or params.effort. The levels may be a JSON list.",
)
@click.option(
    "--one-at-a-time", is_flag=True, help="Change one factor at a time from the first levels, in place of a grid."
)
@options.split
@options.repeats
@options.concurrency
@click.option("--resume", is_flag=True, help="Go on with a sweep that was stopped.")
@options.max_cost
@options.cluster
@frontier_options
@click.option("--dry-run", is_flag=True, help="Show the plan, and call nothing.")
@options.as_json
def command(system: str | None, factors: dict[str, list[Any]], dry_run: bool, as_json: bool, **given: Any) -> None:
    """Run variants of SYSTEM in turns. Print each factor's effect, the front and a recommendation."""

    def show(plan: Sweep) -> None:
        print(printable("\n".join(map(str.rstrip, _plan_lines(plan)))), end="\n\n", file=sys.stderr)

    with progress_bar("sweep") as progress:
        found = options.open_project().sweep(
            system, factors, dry_run=dry_run, on_plan=None if dry_run else show, progress=progress, **given
        )
    emit(found, as_json, lambda: _plan_lines(found) if dry_run else _lines(found))


def _plan_lines(plan: Sweep) -> Iterator[str]:
    calls = counted(sum(each.calls for each in plan.variants), "call")
    yield f"plan: {plan.design}, {counted(len(plan.variants), 'variant')} of {plan.system}, {calls}"
    rows = ([each.name, *map(as_text, each.levels.values()), f"{each.calls:,}"] for each in plan.variants)
    yield from table([["variant", *plan.variants[0].levels, "calls"], *rows])


def _lines(found: Sweep) -> Iterator[str]:
    rows = (
        (
            each.factor,
            f"{as_text(each.against)} → {as_text(each.level)}",
            each.measure,
            figure(each.difference, signed=True),
            interval_text(each.interval, signed=True),
            "unknown" if each.cost_difference is None else figure(each.cost_difference, signed=True),
            each.direction,
        )
        for each in found.effects
    )
    yield from table([("factor", "change", "measure", "effect", "95% interval", "cost", ""), *rows], right=(3, 5))
    yield from ("An effect is called better or worse only if that holds when all of them are allowed for.", "")
    yield from frontier_lines(found.frontier) if found.frontier else ()
