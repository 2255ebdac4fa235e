from pathlib import Path
from typing import Annotated

import typer

from evalstore.render.cases import describe_feedback
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(metavar="FILE")] = None,
    question: Annotated[
        str | None, typer.Option("--input", metavar="TEXT", help="For one bug: what was asked.")
    ] = None,
    expected: Annotated[
        str | None, typer.Option("--expected", metavar="TEXT", help="What the answer should have been.")
    ] = None,
    case_id: Annotated[str | None, typer.Option("--id", metavar="ID", help="The new case's id.")] = None,
    tags: Annotated[
        tuple[str, ...], typer.Option("--tag", metavar="TAG", help="Tag the new case. May be repeated.")
    ] = (),
    critical: Annotated[bool, typer.Option("--critical", help="Make the new case critical.")] = False,
    source: Annotated[
        str | None,
        typer.Option(
            "--source",
            metavar="TEXT",
            help="Where it came from, such as a ticket. For FILE, the default is the file and row.",
        ),
    ] = None,
    fields: options.FieldOption = (),
    sample: options.SampleOption = None,
    seed: options.SeedOption = 0,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be added, and write nothing.")] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Add a bug, or each row, trace or chat of FILE, to the case file as a dev case with its source.

    An input that is already among the cases, or in the holdout, is skipped.
    """
    columns = options.parse_fields(context, fields)
    parts = {"input": question, "expected": expected, "id": case_id, "tags": tags, "critical": critical}
    case = {name: value for name, value in parts.items() if value}
    is_file_alone = file and not case
    is_one_bug = not file and question and source
    if not (is_file_alone or is_one_bug):
        context.fail("give either FILE, or --input with --source")
    feedback = options.open_project().feedback(
        file or [case], source=source, fields=columns, sample=sample, seed=seed, dry_run=dry_run
    )
    emit(feedback, as_json, describe_feedback(feedback, dry_run=dry_run))
