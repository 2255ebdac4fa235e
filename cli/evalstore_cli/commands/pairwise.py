from collections.abc import Iterator
from typing import Any

import click

from evalstore.analysis.pairwise import Pairwise
from evalstore.gate.wording import coverage_text
from evalstore.stats.figures import figure, interval_text
from evalstore_cli import options
from evalstore_cli.figures import id_list, judging_text
from evalstore_cli.progress import progress_bar
from evalstore_cli.terminal import emit, table


@click.command("pairwise")
@click.argument("baseline", metavar="[A]", required=False, shell_complete=options.complete_refs)
@click.argument("candidate", metavar="[B]", required=False, shell_complete=options.complete_refs)
@click.option("--judge", metavar="SYSTEM", help="Ask this system. The default is the judge of the project's scorers.")
@click.option("--rubric", metavar="FILE", help="A template over {{ first }}, {{ second }} and the case.")
@options.split
@click.option("--retry-errors", is_flag=True, help="Ask again where the verdict was unreadable.")
@options.max_cost
@options.everything
@options.as_json
def command(baseline: str | None, candidate: str | None, everything: bool, as_json: bool, **given: Any) -> None:
    """Have a judge choose between the answers of runs A and B, in both orders. B wins only where it wins in both."""
    with progress_bar("judge") as progress:
        found = options.open_project(baseline, candidate).pairwise(baseline, candidate, progress=progress, **given)
    emit(found, as_json, lambda: _lines(found, everything))


def _lines(found: Pairwise, everything: bool) -> Iterator[str]:
    sides = zip(("baseline", "candidate"), found.left_out, strict=True)
    yield from table(
        [
            ("baseline", found.baseline),
            ("candidate", found.candidate),
            ("judge", f"{found.judge}: {judging_text(found.judging)}"),
            ("cases", f"{found.cases:,} in {found.split}"),
            *(("left out", f"for the {side}, {coverage_text(gap)}") for side, gap in sides if gap),
        ]
    )
    rate = (
        [figure(found.win_rate), interval_text(found.interval)]
        if found.win_rate is not None and found.interval
        else ["", ""]
    )
    counts = map(str, (found.wins, found.ties, found.losses, found.errors))
    header = ("", "wins", "ties", "losses", "judge errors", "win rate", "95% interval")
    yield from ("", *table([header, ("candidate", *counts, *rate)], right=range(1, 6)), "")
    yield f"the order flipped the verdict in {found.flipped.count:,} of {found.flipped.of:,}, which count as ties"
    yield f"the longer answer won in {found.longer_won.count:,} of {found.longer_won.of:,}"
    for result, label in (("win", "wins:"), ("loss", "losses:"), ("error", "errors:")):
        if ids := [each.case for each in found.results if each.result == result]:
            yield f"{label:7} {id_list(ids, everything)}"
