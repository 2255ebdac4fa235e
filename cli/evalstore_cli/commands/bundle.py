from pathlib import Path
from typing import Annotated

import typer

from evalstore.render.transfer import describe_bundle
from evalstore_cli import options
from evalstore_cli.shells import complete_refs
from evalstore_cli.terminal import emit


def command(
    names: Annotated[tuple[str, ...], typer.Argument(metavar="NAME", autocompletion=complete_refs)],
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="The default is the first name, with .bundle after it.")
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Write one file with these pins or runs and all that they depend on, including the holdout's cases."""
    path = out or Path(names[0].replace("/", "-") + ".bundle")
    transfer = options.open_project().bundle(names, path)
    emit(transfer, as_json, describe_bundle(transfer, path))
