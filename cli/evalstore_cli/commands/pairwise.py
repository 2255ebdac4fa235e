from typing import Annotated

import typer

from evalstore.render.pairwise import describe_pairwise
from evalstore_cli import options
from evalstore_cli.terminal import emit, progress_bar


def command(
    baseline: options.BaselineArgument = None,
    candidate: options.CandidateArgument = None,
    judge: Annotated[
        str | None,
        typer.Option(
            "--judge", metavar="SYSTEM", help="Ask this system. The default is the judge of the project's scorers."
        ),
    ] = None,
    rubric: Annotated[
        str | None,
        typer.Option("--rubric", metavar="FILE", help="A template over {{ first }}, {{ second }} and the case."),
    ] = None,
    split: options.SplitOption = None,
    retry_errors: options.RetryVerdictsFlag = False,
    max_cost: options.MaxCostOption = None,
    everything: options.AllFlag = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Have a judge choose between the answers of runs A and B, in both orders. A win needs both orders."""
    with progress_bar("judge") as progress:
        pairwise = options.open_project(baseline, candidate).pairwise(
            baseline,
            candidate,
            judge=judge,
            rubric=rubric,
            split=split,
            retry_errors=retry_errors,
            max_cost=max_cost,
            progress=progress,
        )
    emit(pairwise, as_json, describe_pairwise(pairwise, options.extent(everything)))
