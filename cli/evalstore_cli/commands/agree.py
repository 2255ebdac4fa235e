from collections.abc import Iterator
from typing import Any

import click

from evalstore.analysis.agreement import Agreement
from evalstore.stats.figures import figure, interval_text
from evalstore_cli import options
from evalstore_cli.figures import id_list
from evalstore_cli.terminal import emit, table

_WIDEST_TABLE = 12


@click.command("agree")
@click.argument("a")
@click.argument("b", required=False)
@click.option("--run", metavar="RUN", help="The run whose answers were graded. The default is the candidate.")
@click.option("--scorer", metavar="NAME", help="The scorer that the labels were given for, where that is unclear.")
@options.split
@click.option(
    "--weights", type=click.Choice(["none", "linear", "quadratic"]), help="On a scale, the default is quadratic."
)
@options.everything
@options.as_json
def command(a: str, b: str | None, everything: bool, as_json: bool, **given: Any) -> None:
    """Print the agreement of two graders, Cohen's kappa, their confusion table and the cases in dispute.

    A and B are each a measure, `labels` (people's), `labels:AUTHOR`, or a file with the columns id and score. A measure
    may be written RUN:MEASURE. A judge's measure alone is compared with its own repeat.
    """
    found = options.open_project(a, given["run"]).agree(a, b, **given)
    emit(found, as_json, lambda: _lines(found, everything))


def _lines(found: Agreement, everything: bool) -> Iterator[str]:
    alone = "".join(
        f", and {count:,} only by {side}" for side, count in (("A", found.only_a), ("B", found.only_b)) if count
    )
    kappa = "undefined: both only ever give one value"
    if found.kappa is not None and found.interval:
        kappa = f"{figure(found.kappa)} {interval_text(found.interval)}" + f", {found.weights} weights" * (
            found.weights != "none"
        )
    yield from table(
        [
            ("A", found.a),
            ("B", found.b),
            ("graded", f"{found.n:,} by both{alone}"),
            ("agreement", f"{figure(found.agreement)} {interval_text(found.agreement_interval)}"),
            ("kappa", kappa),
        ]
    )
    if len(found.values) <= _WIDEST_TABLE or everything:
        rows = ([f"A: {value}", *map(str, counts)] for value, counts in zip(found.values, found.table, strict=True))
        header = ["", *(f"B: {value}" for value in found.values)]
        yield from ("", *table([header, *rows], right=range(1, len(header))))
    if found.disputes:
        yield from ("", f"in dispute: {id_list(list(dict.fromkeys(each.case for each in found.disputes)), everything)}")
