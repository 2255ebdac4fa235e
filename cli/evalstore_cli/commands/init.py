from pathlib import Path
from typing import Annotated

import typer

from evalstore import init
from evalstore.project.init import DEFAULT, FIRST_COMMANDS
from evalstore.render.receipts import describe_new_project
from evalstore_cli import options
from evalstore_cli.terminal import emit, write_notices


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path(),
    example: Annotated[
        str, typer.Option("--example", metavar="NAME", help=f"One of {', '.join(FIRST_COMMANDS)}.")
    ] = DEFAULT,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Start from your own cases, or another tool's log.")
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Write a project that runs as it is, and have git ignore .env. Nothing is overwritten."""
    project = init(folder, example, source=source)
    write_notices(project.notes)
    emit(project, as_json, describe_new_project(folder, project.files, project.next))
