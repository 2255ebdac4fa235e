from pathlib import Path
from typing import Annotated

import typer

from evalstore.render.spec import describe_spec
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    file: Annotated[Path | None, typer.Argument(metavar="FILE")] = None,
    template: Annotated[
        bool, typer.Option("--template", help="First write a template to FILE, or to spec.md.")
    ] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Check the acceptance criteria in FILE, or in the gate's spec, and count the cases that test each."""
    spec = options.open_project(required=False).spec(file, template=template)
    emit(spec, as_json, describe_spec(spec, is_new=template))
