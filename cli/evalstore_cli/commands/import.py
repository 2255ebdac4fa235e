from pathlib import Path
from typing import Annotated

import typer

from evalstore.render.outcome import describe_import
from evalstore_cli import options
from evalstore_cli.terminal import emit, write_notices


def command(
    path: Annotated[Path, typer.Argument(metavar="PATH")],
    ref: Annotated[str | None, typer.Option("--as", metavar="REF", help="Point this ref at the run.")] = None,
    note: options.NoteOption = None,
    sample: options.SampleOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonFlag = False,
) -> None:
    """Import a file of outputs, a tool's log, OTLP traces, a chat log, or a folder that `export` wrote.

    A file of outputs has a row for each trial: id (or input) and output, and optionally trial,
    error, cost, latency and scores.
    """
    outcome = options.open_project(required=False).import_run(path, ref, note=note, sample=sample, seed=seed)
    write_notices(outcome.notes)
    emit(outcome, as_json, describe_import(outcome))
