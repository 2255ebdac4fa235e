from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from evalstore.project.feedback import Feedback
from evalstore.text import counted
from evalstore_cli import options
from evalstore_cli.figures import id_list
from evalstore_cli.terminal import emit, table


@click.command("feedback")
@click.argument("file", required=False, type=options.PATH)
@click.option("--input", metavar="TEXT", help="For one bug: what was asked.")
@click.option("--expected", metavar="TEXT", help="What the answer should have been.")
@click.option("--id", metavar="ID", help="The new case's id.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Tag the new case. May be repeated.")
@click.option("--critical", is_flag=True, help="Make the new case critical.")
@click.option(
    "--source", metavar="TEXT", help="Where it came from, such as a ticket. For a file, the default is its row."
)
@options.fields
@click.option("--dry-run", is_flag=True, help="Say what would be added, and write nothing.")
@options.as_json
def command(
    file: Path | None, source: str | None, fields: dict[str, str | list[str]], dry_run: bool, as_json: bool, **case: Any
) -> None:
    """Add a bug, or each row of FILE, to the case file as a dev case with its source.

    An input that the cases or the holdout have already is skipped.
    """
    given = {name: value for name, value in case.items() if value}
    if given if file else not (case["input"] and source):
        raise click.UsageError("give either FILE, or --input with --source")
    found = options.open_project().feedback(file or [given], source=source, fields=fields, dry_run=dry_run)
    emit(found, as_json, lambda: _lines(found, dry_run))


def _lines(found: Feedback, dry_run: bool) -> Iterator[str]:
    added = f": {id_list(found.added, None)}" * bool(found.added)
    yield f"{'would add' if dry_run else 'added'} {counted(len(found.added), 'case')} to {found.file}{added}"
    yield from table(("skipped", each.source, each.reason) for each in found.skipped)
