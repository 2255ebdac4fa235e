from typing import Annotated

import typer

from evalstore_cli import options
from evalstore_cli.shells import complete_refs
from evalstore_cli.terminal import write_bytes, write_json


def command(
    name: Annotated[str, typer.Argument(metavar="NAME_OR_HASH", autocompletion=complete_refs)],
    as_json: options.JsonFlag = False,
) -> None:
    """Print a pinned report's exact bytes, a run's record, a file as a run used it (RUN:PATH), or any object.

    RUN: with no path lists the run's files.
    """
    content = options.open_project().cat(name)
    if as_json:
        write_json({"name": name, "content": content.decode(errors="surrogateescape")})
    else:
        write_bytes([content])
