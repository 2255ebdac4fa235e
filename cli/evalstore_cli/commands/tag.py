from typing import Annotated

import typer

from evalstore.render.tags import describe_annotation
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    run: options.RunArgument,
    case: options.CaseArgument,
    tags: Annotated[tuple[str, ...], typer.Argument(metavar="TAG")] = (),
    remove: Annotated[
        tuple[str, ...], typer.Option("--remove", metavar="TAG", help="Take this tag off. May be repeated.")
    ] = (),
    note: Annotated[
        str | None, typer.Option("-m", "--note", metavar="NOTE", help='Your note on the answer. "" removes it.')
    ] = None,
    failure_class: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help='A class in place of the judge\'s. "" removes it.')
    ] = None,
    trial: options.TrialOption = None,
    author: options.AuthorOption = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Add tags, a note or a class to RUN's answer for CASE, and print those that it has. Scores do not change."""
    annotation = options.open_project(run).tag(
        run, case, tags, remove=remove, note=note, failure_class=failure_class, trial=trial, author=author
    )
    emit(annotation, as_json, describe_annotation(annotation))
