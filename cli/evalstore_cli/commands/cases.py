from typing import Annotated

import typer

from evalstore.render.cases import describe_cases
from evalstore_cli import options
from evalstore_cli.terminal import emit, write_bytes, write_notices


def command(
    context: typer.Context,
    files: Annotated[tuple[str, ...], typer.Argument(metavar="FILE")] = (),
    by: options.ByOption = (),
    fields: options.FieldOption = (),
    dump: Annotated[bool, typer.Option("--dump", help="Print the cases as they are read, as JSON Lines.")] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Check the project's cases, or those in each FILE, and count them by split and slice."""
    project = options.open_project(required=not files, fields=options.parse_fields(context, fields) or None)
    if dump:
        write_bytes(project.dump_cases(*files))
    else:
        cases = project.cases(*files, by=by)
        write_notices(cases.notes)
        emit(cases, as_json, describe_cases(cases))
