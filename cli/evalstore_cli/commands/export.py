from pathlib import Path
from typing import Annotated

import typer

from evalstore.render.receipts import describe_export
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    run: options.RunArgument,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="A new or empty folder.")],
    as_json: options.JsonFlag = False,
) -> None:
    """Write a run as plain files: run.json, outputs.jsonl, its code and prompt, and all cases, holdout included."""
    run_id = options.open_project(run).export(run, out)
    emit({"run": run_id, "out": str(out)}, as_json, describe_export(run_id, out))
