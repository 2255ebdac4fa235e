from typing import Annotated

import typer

from evalstore.render.case_view import describe_grades
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    run: options.RunArgument,
    case: options.CaseArgument,
    grade: Annotated[str, typer.Argument(metavar="GRADE")],
    *,
    scorer: options.ScorerOption = None,
    trial: options.TrialOption = None,
    note: Annotated[
        str, typer.Option("-m", "--note", metavar="NOTE", help="Why. Every score and report of the run shows it.")
    ],
    author: options.AuthorOption = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Grade RUN's answer for CASE yourself, in place of its scorer. GRADE is pass, fail, or a number on a scale."""
    view = options.open_project(run).overrule(run, case, grade, note=note, scorer=scorer, trial=trial, author=author)
    emit(view, as_json, describe_grades(view))
