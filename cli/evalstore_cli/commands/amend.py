from pathlib import Path

import click

from evalstore.cases.fields import HOLDOUT
from evalstore_cli import options, terminal
from evalstore_cli.figures import outcome_lines


@click.command("amend")
@click.argument("run", shell_complete=options.complete_refs)
@click.option("--case", metavar="ID", help="The case to correct.")
@click.option("--output", metavar="TEXT", help="Its corrected output.")
@click.option("--from", "file", metavar="FILE", type=options.PATH, help="Take the corrections from an outputs file.")
@click.option("--trial", metavar="LABEL", help="The trial to correct, where the run has several.")
@click.option("--as", "ref", metavar="REF", help="Move this ref, and leave RUN's own where it is.")
@click.option("-m", "--note", metavar="NOTE", required=True, help="Why. Every report on the run shows it.")
@options.as_json
def command(
    run: str,
    case: str | None,
    output: str | None,
    file: Path | None,
    trial: str | None,
    ref: str | None,
    note: str,
    as_json: bool,
) -> None:
    """Correct outputs in a new run, with its own ID, its parent and a note. A ref given as RUN moves to it."""
    corrections: Path | dict[str, str]
    if file is not None and case is None and output is None:
        corrections = file
    elif file is None and case is not None and output is not None:
        corrections = {case: output}
    else:
        raise click.UsageError("give either --case with --output, or --from")
    outcome = options.open_project(run).amend(run, corrections, note=note, trial=trial, ref=ref)
    terminal.note(*outcome.notes)
    step = terminal.next_step(
        "diff",
        outcome.info.parent or run,
        outcome.ref or outcome.run,
        "--outputs",
        split=HOLDOUT if outcome.info.split == HOLDOUT else None,
    )
    terminal.emit(outcome, as_json, lambda: [*outcome_lines(outcome), step])
