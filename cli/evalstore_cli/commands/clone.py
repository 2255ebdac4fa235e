from pathlib import Path
from typing import Annotated

import typer

from evalstore import Project
from evalstore.render.transfer import describe_clone
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    remote: Annotated[str, typer.Argument(metavar="REMOTE")],
    folder: Annotated[str | None, typer.Argument(metavar="DIR")] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Make a store in DIR from a remote or a bundle, which becomes its origin. DIR defaults to the source's name."""
    folder = folder or Path(remote).stem
    _, transfer = Project.clone(remote, folder)
    emit(transfer, as_json, describe_clone(transfer, folder))
