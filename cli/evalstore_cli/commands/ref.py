from typing import Annotated

import typer

from evalstore.render.receipts import describe_moved_ref, describe_refs
from evalstore_cli import options
from evalstore_cli.shells import complete_refs
from evalstore_cli.terminal import emit


def command(
    name: Annotated[str | None, typer.Argument(metavar="NAME", autocompletion=complete_refs)] = None,
    run: options.OptionalRunArgument = None,
    as_json: options.JsonFlag = False,
) -> None:
    """List the refs, print the run ID that NAME stands for, or point NAME at RUN. NAME~1 is its previous value."""
    project = options.open_project(name, run)
    if name is None:
        refs = project.refs()
        emit({"refs": refs}, as_json, describe_refs({ref.name: ref.run for ref in refs}))
    elif run is None:
        ref = project.ref(name)
        emit(ref, as_json, [ref.run])
    else:
        ref = project.ref(name, run)
        emit(ref, as_json, describe_moved_ref(ref.name, ref.run))
