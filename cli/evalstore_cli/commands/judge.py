from collections.abc import Iterator

import click

from evalstore.scorers.grader import JudgePlan
from evalstore_cli import options
from evalstore_cli.figures import outcome_lines
from evalstore_cli.progress import progress_bar
from evalstore_cli.terminal import emit, labelled, note


@click.command("judge")
@click.argument("run", required=False, shell_complete=options.complete_refs)
@click.option("--scorer", "scorers", metavar="NAME", multiple=True, help="Ask only this scorer's judge.")
@click.option("--split", metavar="S", help="Judge only this split. Without it: every answer of the run.")
@click.option("--retry-errors", is_flag=True, help="Ask again where the verdict was unreadable.")
@options.max_cost
@click.option("--dry-run", is_flag=True, help="Show the first prompt and the number of calls, and make none.")
@options.as_json
def command(
    run: str | None,
    scorers: tuple[str, ...],
    split: str | None,
    retry_errors: bool,
    max_cost: float | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Get the verdicts that RUN lacks, and print its score. After a stop, the same command goes on.

    A verdict on the same answer, from the same judge and rubric, is never asked for twice. Verifiers and programs
    are run here too, in the sandbox.
    """
    project = options.open_project(run)
    if dry_run:
        plans = project.dry_judge(run, scorers=scorers, split=split, retry_errors=retry_errors)
        return emit(plans, as_json, lambda: _plan_lines(plans))
    with progress_bar("judge") as progress:
        outcome = project.judge(
            run, scorers=scorers, split=split, retry_errors=retry_errors, max_cost=max_cost, progress=progress
        )
    note(*outcome.notes)
    return emit(outcome, as_json, lambda: outcome_lines(outcome))


def _plan_lines(plans: dict[str, JudgePlan]) -> Iterator[str]:
    for name, plan in plans.items():
        yield labelled("scorer", name)
        yield labelled("calls", f"{plan.calls:,}, with {plan.reused:,} on record")
        yield from [labelled("prompt", plan.prompt)] if plan.prompt else ()
