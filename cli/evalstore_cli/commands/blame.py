from typing import Annotated

import typer

from evalstore.render.blame import describe_blame
from evalstore_cli import options
from evalstore_cli.shells import complete_refs
from evalstore_cli.terminal import emit


def command(
    case: options.CaseArgument,
    run: Annotated[
        str | None,
        typer.Option(
            "--run",
            metavar="RUN",
            autocompletion=complete_refs,
            help="Search back from this run. The default is the candidate.",
        ),
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Find the run in which a case's reply last changed, and say what else changed there."""
    blame = options.open_project(run).blame(case, run)
    emit(blame, as_json, describe_blame(blame))
