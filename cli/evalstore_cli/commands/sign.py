from pathlib import Path
from typing import Annotated

import typer

from evalstore.render.receipts import describe_signature
from evalstore_cli import options
from evalstore_cli.shells import complete_refs
from evalstore_cli.terminal import emit


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", autocompletion=complete_refs)],
    key: Annotated[
        Path | None, typer.Option("--key", metavar="FILE", help="An SSH key. The default is git's user.signingKey.")
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Sign a pin or a run with an SSH key. The signature travels with it."""
    signed = options.open_project().sign(name, key)
    emit(signed, as_json, describe_signature(signed.name, signed.hash))
