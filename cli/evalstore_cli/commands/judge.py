from typing import Annotated

import typer

from evalstore.render.outcome import describe_outcome
from evalstore.render.plans import describe_judge_plans
from evalstore_cli import options
from evalstore_cli.terminal import emit, progress_bar, write_notices


def command(
    run: options.OptionalRunArgument = None,
    scorers: Annotated[
        tuple[str, ...], typer.Option("--scorer", metavar="NAME", help="Ask only this scorer's judge.")
    ] = (),
    split: Annotated[
        str | None,
        typer.Option("--split", metavar="S", help="Judge only this split. The default is every answer of the run."),
    ] = None,
    retry_errors: options.RetryVerdictsFlag = False,
    max_cost: options.MaxCostOption = None,
    batch: options.BatchFlag = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show the first prompt, the number of calls and their cost, and call nothing."),
    ] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Get the verdicts that RUN lacks, and print its score. If it stops, repeat the command to resume.

    A verdict on the same answer, from the same judge and rubric, is never asked for twice. Verifiers and programs
    are run here too, in the sandbox. A judge with `classes` then sorts the failures.
    """
    project = options.open_project(run)
    if dry_run:
        plans = project.dry_judge(run, scorers=scorers, split=split, retry_errors=retry_errors, batch=batch)
        emit(plans, as_json, describe_judge_plans(plans))
        return
    with progress_bar("judge") as progress:
        outcome = project.judge(
            run,
            scorers=scorers,
            split=split,
            retry_errors=retry_errors,
            max_cost=max_cost,
            batch=batch,
            progress=progress,
            notify=lambda notice: write_notices([notice]),
        )
    write_notices(outcome.notes)
    emit(outcome, as_json, describe_outcome(outcome))
