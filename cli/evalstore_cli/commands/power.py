from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import click

from evalstore.analysis.power import Power
from evalstore.stats.figures import figure
from evalstore.text import counted
from evalstore_cli import options
from evalstore_cli.terminal import emit, table


def _number(text: str) -> float:
    try:
        return float(Fraction(text.removesuffix("%"))) / (100 if text.endswith("%") else 1)
    except (ValueError, ZeroDivisionError, OverflowError):
        raise ValueError(f"{text} is not a number") from None


@click.command("power")
@click.argument("baseline", metavar="[A]", required=False, shell_complete=options.complete_refs)
@click.argument("candidate", metavar="[B]", required=False, shell_complete=options.complete_refs)
@options.split
@click.option("--effect", metavar="D", type=_number, help="The difference to show. The default is 3% of the range.")
@click.option("--variance", metavar="V", type=_number, help="In place of runs: of one case's difference, such as 1/9.")
@click.option("--within", metavar="V", type=_number, help="The part of --variance that is between a case's trials.")
@click.option("--size", "cases", metavar="N", type=click.IntRange(1), help="With --variance: the cases that you have.")
@click.option(
    "--alpha", metavar="P", type=_number, default="0.05", help="The chance of a false alarm. The default is 0.05."
)
@click.option(
    "--power", metavar="P", type=_number, default="0.8", help="The chance to show the effect. The default is 0.8."
)
@options.as_json
def command(baseline: str | None, candidate: str | None, as_json: bool, **given: Any) -> None:
    """Say how many cases or repeats it takes to show an effect, from runs A and B or from stated figures.

    For pass or fail, the variance is about the share of cases that move either way.
    """
    found = options.open_project(baseline, candidate, required=given["variance"] is None).power(
        baseline, candidate, **given
    )
    emit(found, as_json, lambda: _lines(found))


def _lines(found: Power) -> Iterator[str]:
    for name, need in found.measures.items():
        within = f" in {name}" * (name != "stated")
        rows = [
            (
                "effect",
                f"{need.effect:g}{within}, at alpha {found.alpha:g} and power {found.power:g}",
            ),
            ("variance", f"{need.variance:.4g}"),
            ("needs", counted(need.cases_needed, "case")),
        ]
        if need.observed is not None:
            more = need.more_to_settle
            state = f"about {counted(more, 'more case')} would settle it" if more else "these cases settle it"
            rows.insert(
                0, ("observed", f"{figure(need.observed, signed=True)}{within}" + f": {state}" * (more is not None))
            )
        if need.cases and need.detectable_effect:
            rows.append(
                ("now", f"{counted(need.cases, 'case')} can show an effect of {figure(need.detectable_effect)}")
            )
        if need.cases_needed_by_repeats:
            by_repeats = ", ".join(f"{cases:,} at {count}" for count, cases in need.cases_needed_by_repeats.items())
            rows.append(("by repeats", by_repeats))
            if need.cases:
                enough = counted(need.repeats_needed, "repeat") if need.repeats_needed else "no number of repeats"
                rows.append(("or", f"{enough} of these {need.cases:,} cases would do"))
        elif need.cases:
            rows.append(("repeats", "to know what they would add, run both with --repeats 2 or more"))
        yield from (*table(rows), *[""] * (name != list(found.measures)[-1]))
