from typing import Annotated

import typer

from evalstore.render.transfer import describe_push
from evalstore_cli import options
from evalstore_cli.shells import complete_refs
from evalstore_cli.terminal import emit


def command(
    remote: Annotated[str, typer.Argument(metavar="REMOTE")] = "origin",
    names: Annotated[tuple[str, ...], typer.Argument(metavar="NAME", autocompletion=complete_refs)] = (),
    force: Annotated[
        bool, typer.Option("--force", help="Move a ref that someone else has moved. Their run stays on the remote.")
    ] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Send these refs, pins and runs, or every ref and pin, to REMOTE: a name, a folder or a bucket's URL.

    If someone else set a name first, it sends everything else and exits 1.
    """
    transfer = options.open_project().push(remote, names, force=force)
    emit(transfer, as_json, describe_push(transfer))
