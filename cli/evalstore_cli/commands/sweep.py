from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from evalstore import Sweep
from evalstore.render.estimates import budget_notices
from evalstore.render.sweep import describe_sweep, describe_sweep_plan, sweep_markdown
from evalstore_cli import options
from evalstore_cli.shells import complete_systems
from evalstore_cli.tables import TableFormatOption
from evalstore_cli.terminal import emit, progress_bar, write_notices, write_preview
from evalstore_objects import canonical


def command(
    system: Annotated[str | None, typer.Argument(metavar="SYSTEM", autocompletion=complete_systems)] = None,
    factors: Annotated[
        tuple[str, ...],
        typer.Option(
            "--factor",
            metavar="OPTION=A,B",
            help="Vary this option, such as model or params.effort. The values may be a JSON list.",
        ),
    ] = (),
    one_at_a_time: Annotated[
        bool,
        typer.Option("--one-at-a-time", help="Vary one factor at a time, with the others at their first value."),
    ] = False,
    split: options.SplitOption = None,
    repeats: options.RepeatsOption = None,
    limit: Annotated[
        int | None,
        typer.Option("--limit", metavar="N", min=1, help="Try only the first N cases. No ref moves to such a run."),
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run every variant again, and reuse no stored run.")] = False,
    concurrency: options.ConcurrencyOption = None,
    resume: Annotated[bool, typer.Option("--resume", help="Resume a stopped sweep.")] = False,
    max_cost: options.MaxCostOption = None,
    cluster: options.ClusterOption = None,
    measure: options.MeasureOption = None,
    axes: options.AxisOption = (),
    require: options.RequireOption = (),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and its cost, and call nothing.")] = False,
    form: TableFormatOption = "text",
    as_json: options.JsonFlag = False,
) -> None:
    """Run variants of SYSTEM. Print the recommended one, each factor's effect, and a table of the variants."""
    limits = options.parse_limits(require)

    def show(sweep: Sweep) -> None:
        describe = describe_sweep_plan if dry_run else describe_sweep
        emit(sweep, as_json, sweep_markdown(sweep).splitlines() if form == "markdown" else describe(sweep))

    with progress_bar("sweep") as progress:
        sweep = options.open_project().sweep(
            system,
            _parse_factors(factors),
            one_at_a_time=one_at_a_time,
            split=split,
            repeats=repeats,
            limit=limit,
            fresh=fresh,
            concurrency=concurrency,
            resume=resume,
            max_cost=max_cost,
            cluster=cluster,
            measure=measure,
            axes=axes,
            limits=limits,
            dry_run=dry_run,
            on_plan=None if dry_run else _show_plan,
            on_stop=show,
            progress=progress,
        )
    show(sweep)
    write_notices(budget_notices((each for variant in sweep.variants for each in variant.estimates), max_cost))


def _show_plan(plan: Sweep) -> None:
    write_preview(describe_sweep_plan(plan))


def _parse_factors(factors: Sequence[str]) -> dict[str, list[object]]:
    """The levels by option, from each --factor."""
    levels: dict[str, list[object]] = {}
    for factor in factors:
        option, _, text = factor.partition("=")
        whole = _parse_level(text)
        given = whole if isinstance(whole, list) else [_parse_level(part) for part in text.split(",")]
        levels.setdefault(option.strip(), []).extend(given)
    return levels


def _parse_level(text: str) -> object:
    """A number, true, false or JSON, where it reads back as it was typed: 1.10 stays text."""
    with suppress(ValueError, RecursionError):
        value = canonical.decode(text.encode())
        if not isinstance(value, float) or str(value) == text.strip():
            return value
    return text.strip()
