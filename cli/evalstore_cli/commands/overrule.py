from typing import Any

import click

from evalstore.render.wording import finding_text
from evalstore_cli import options
from evalstore_cli.terminal import emit, table


@click.command("overrule")
@click.argument("run", shell_complete=options.complete_refs)
@click.argument("case")
@click.argument("grade")
@options.scorer
@click.option("--trial", metavar="LABEL", help="The trial, where the case has different answers.")
@click.option("-m", "--note", metavar="NOTE", required=True, help="Why. Every score and report of the run shows it.")
@options.author
@options.as_json
def command(run: str, case: str, grade: str, as_json: bool, **given: Any) -> None:
    """Put GRADE (pass, fail, or a number on a judge's scale) in place of a scorer's, for RUN's answer to CASE."""
    view = options.open_project(run).overrule(run, case, grade, **given)
    checks = (item for trial in view.runs[0].trials for item in trial.checks.items())
    emit(
        view,
        as_json,
        lambda: table((name, finding_text(own.value, own.passed, own.awaited), own.evidence) for name, own in checks),
    )
