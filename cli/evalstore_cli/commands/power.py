from fractions import Fraction
from typing import Annotated

import typer

from evalstore.render.power import describe_power
from evalstore_cli import options
from evalstore_cli.terminal import emit


def _number(text: str) -> float:
    """Reads a decimal, a fraction or a percentage."""
    try:
        return float(Fraction(text.removesuffix("%"))) / (100 if text.endswith("%") else 1)
    except (ValueError, ZeroDivisionError, OverflowError):
        raise typer.BadParameter(f"{text} is not a number") from None


def command(
    baseline: options.BaselineArgument = None,
    candidate: options.CandidateArgument = None,
    split: options.SplitOption = None,
    effect: Annotated[
        float | None,
        typer.Option(
            "--effect", metavar="D", parser=_number, help="The difference to show. The default is 3% of the range."
        ),
    ] = None,
    variance: Annotated[
        float | None,
        typer.Option(
            "--variance",
            metavar="V",
            parser=_number,
            help="The variance of one case's difference, such as 1/9, in place of runs.",
        ),
    ] = None,
    within: Annotated[
        float | None,
        typer.Option(
            "--within",
            metavar="V",
            parser=_number,
            help="The part of --variance that comes from noise between a case's trials.",
        ),
    ] = None,
    cases: Annotated[
        int | None,
        typer.Option("--size", metavar="N", min=1, help="With --variance: the number of cases that you have."),
    ] = None,
    alpha: Annotated[
        float, typer.Option("--alpha", metavar="P", parser=_number, help="The chance of a false alarm.")
    ] = 0.05,
    power: Annotated[
        float, typer.Option("--power", metavar="P", parser=_number, help="The chance of detecting the effect.")
    ] = 0.8,
    as_json: options.JsonFlag = False,
) -> None:
    """Say how many cases or repeats it takes to show an effect, from runs A and B or from stated figures.

    For pass or fail, the variance is about the share of cases that move either way.
    """
    project = options.open_project(baseline, candidate, required=variance is None)
    needs = project.power(
        baseline,
        candidate,
        split=split,
        effect=effect,
        variance=variance,
        within=within,
        cases=cases,
        alpha=alpha,
        power=power,
    )
    emit(needs, as_json, describe_power(needs))
