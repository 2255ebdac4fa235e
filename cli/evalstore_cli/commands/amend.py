from pathlib import Path
from typing import Annotated

import typer

from evalstore.render.outcome import describe_amendment
from evalstore_cli import options
from evalstore_cli.terminal import emit, write_notices


def command(
    context: typer.Context,
    run: options.RunArgument,
    *,
    case: Annotated[str | None, typer.Option("--case", metavar="ID", help="The case to correct.")] = None,
    output: Annotated[str | None, typer.Option("--output", metavar="TEXT", help="Its corrected output.")] = None,
    file: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Take the corrections from an outputs file.")
    ] = None,
    trial: Annotated[
        str | None, typer.Option("--trial", metavar="LABEL", help="The trial to correct, where the run has several.")
    ] = None,
    ref: Annotated[
        str | None, typer.Option("--as", metavar="REF", help="Point this ref at the copy, and do not move RUN.")
    ] = None,
    note: Annotated[str, typer.Option("-m", "--note", metavar="NOTE", help="Why. Every report on the run shows it.")],
    as_json: options.JsonFlag = False,
) -> None:
    """Make a corrected copy of RUN, with its own ID and your note. If RUN is a ref, the ref moves to the copy."""
    corrections: Path | dict[str, str]
    if file is not None and case is None and output is None:
        corrections = file
    elif file is None and case is not None and output is not None:
        corrections = {case: output}
    else:
        context.fail("give either --case with --output, or --from")
    outcome = options.open_project(run).amend(run, corrections, note=note, trial=trial, ref=ref)
    write_notices(outcome.notes)
    emit(outcome, as_json, describe_amendment(outcome, run))
