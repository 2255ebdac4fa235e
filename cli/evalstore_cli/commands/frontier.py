from typing import Any

import click

from evalstore_cli import options
from evalstore_cli.frontier_lines import frontier_lines, frontier_options
from evalstore_cli.terminal import emit


@click.command("frontier")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, shell_complete=options.complete_refs)
@options.split
@frontier_options
@options.as_json
def command(runs: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Set success, cost, latency, tokens, model calls and variance side by side, on the cases that the runs share.

    The front is the runs that no other beats on the means. Each gap has a paired interval.
    """
    found = options.open_project(*runs).frontier(runs, **given)
    emit(found, as_json, lambda: frontier_lines(found))
