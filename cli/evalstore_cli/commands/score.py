from typing import Annotated, Literal

import typer

from evalstore.render.score import describe_score
from evalstore.render.standings import describe_standings, standings_csv, standings_markdown
from evalstore_cli import options
from evalstore_cli.terminal import emit, write_bytes


def command(
    context: typer.Context,
    runs: options.RunsArgument = (),
    split: options.SplitOption = None,
    by: options.ByOption = (),
    bootstrap: options.BootstrapFlag = False,
    form: Annotated[
        Literal["markdown", "csv"] | None,
        typer.Option("--format", metavar="[markdown|csv]", help="Print the table of runs in this form."),
    ] = None,
    everything: options.AllFlag = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Print each measure with its 95% interval, on the cases and scorers as they are now. No system is called.

    Several runs make a table, with each one's paired gap to the best. --all lists the failing cases.
    """
    project = options.open_project(*runs)
    if form and (by or as_json):
        context.fail("--format cannot be used with --by or --json")
    standings = project.standings(runs, split=split, by=by, method=options.method(bootstrap), failing=everything)
    if form == "csv":
        write_bytes([standings_csv(standings)])
    elif form == "markdown":
        write_bytes([standings_markdown(standings).encode()])
    elif len(standings.runs) == 1:
        [score] = standings.runs
        emit(score, as_json, describe_score(score, options.extent(everything), runs[0] if runs else None))
    else:
        emit(standings, as_json, describe_standings(standings, options.extent(everything)))
