from typing import Annotated, Literal

import typer

from evalstore.render.agreement import describe_agreement
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    a: Annotated[str, typer.Argument(metavar="A")],
    b: Annotated[str | None, typer.Argument(metavar="B")] = None,
    run: Annotated[
        str | None,
        typer.Option("--run", metavar="RUN", help="The run whose answers were graded. The default is the candidate."),
    ] = None,
    scorer: Annotated[
        str | None,
        typer.Option(
            "--scorer", metavar="NAME", help="The scorer that the labels were given for, where that is unclear."
        ),
    ] = None,
    split: options.SplitOption = None,
    weights: Annotated[
        Literal["none", "linear", "quadratic"] | None,
        typer.Option(
            "--weights",
            metavar="[none|linear|quadratic]",
            help="How kappa counts near misses. On a scale, the default is quadratic.",
        ),
    ] = None,
    everything: options.AllFlag = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Print the agreement of two graders, Cohen's kappa, their confusion table and the cases in dispute.

    A and B are each a measure, `labels` (people's), `labels:AUTHOR`, or a file with the columns id and score. A measure
    may be written RUN:MEASURE. A judge's measure alone is compared with its own repeat.
    """
    agreement = options.open_project(a, run).agree(a, b, run=run, scorer=scorer, split=split, weights=weights)
    emit(agreement, as_json, describe_agreement(agreement, options.extent(everything)))
