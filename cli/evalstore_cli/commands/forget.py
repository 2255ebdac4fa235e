from typing import Annotated

import typer

from evalstore.render.receipts import describe_forgotten
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    run: options.RunArgument,
    force: Annotated[
        bool, typer.Option("--force", help="Forget it even if a ref names it. The ref goes back to its previous value.")
    ] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Drop RUN from this store, with its notes and its unpinned reports. It is refused while a pin needs it."""
    forgotten = options.open_project().forget(run, force=force)
    emit({"run": forgotten}, as_json, describe_forgotten(forgotten))
