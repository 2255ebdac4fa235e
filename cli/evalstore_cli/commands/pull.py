from typing import Annotated

import typer

from evalstore.render.transfer import describe_pull
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    remote: Annotated[str, typer.Argument(metavar="REMOTE")] = "origin",
    names: Annotated[tuple[str, ...], typer.Argument(metavar="NAME")] = (),
    force: Annotated[
        bool,
        typer.Option("--force", help="Take their value for a ref that has moved here too. Yours stays in its log."),
    ] = False,
    repair: Annotated[bool, typer.Option("--repair", help="Only restore what is damaged or missing here.")] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Fetch these refs, pins and run IDs, or all of them, from REMOTE: a name, a folder, a bucket's URL or a bundle.

    Everything is verified before it reaches the store. It exits 1 if a name has moved on both sides.
    """
    transfer = options.open_project(required=False).pull(remote, names, force=force, repair=repair)
    emit(transfer, as_json, describe_pull(transfer))
