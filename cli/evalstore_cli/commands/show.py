from typing import Annotated

import typer

from evalstore.render.case_view import describe_case
from evalstore_cli import options
from evalstore_cli.shells import complete_refs
from evalstore_cli.terminal import emit


def command(
    case: options.CaseArgument,
    runs: Annotated[
        tuple[str, ...],
        typer.Option(
            "--run", metavar="RUN", autocompletion=complete_refs, help="Show this run's answer. May be repeated."
        ),
    ] = (),
    as_json: options.JsonFlag = False,
) -> None:
    """Show a case, each run's output with each scorer's evidence, and a word diff between two runs."""
    view = options.open_project(*runs).show(case, runs)
    emit(view, as_json, describe_case(view))
