from pathlib import Path

import click

from evalstore_cli import options, terminal
from evalstore_cli.figures import outcome_lines


@click.command("import")
@click.argument("path", type=options.PATH)
@click.option("--as", "ref", metavar="REF", help="Point this ref at the run.")
@options.note
@options.as_json
def command(path: Path, ref: str | None, note: str | None, as_json: bool) -> None:
    """Take in a file of outputs, another tool's log, or a folder that `export` wrote.

    A file of outputs has a row for each trial: id (or input) and output, and optionally trial,
    error, cost, latency and scores.
    """
    outcome = options.open_project(required=False).import_run(path, ref, note=note)
    terminal.note(*outcome.notes)
    terminal.emit(outcome, as_json, lambda: [*outcome_lines(outcome), terminal.next_step("log")])
