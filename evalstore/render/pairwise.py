"""A judge's choices between two runs' answers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.render.diff import left_out_rows
from evalstore.render.document import BLANK, Block, Extent, Grid, id_list
from evalstore.render.runs import in_split
from evalstore.render.usage import judging_text
from evalstore.stats.figures import figure, interval_text

if TYPE_CHECKING:
    from evalstore.analysis.pairwise import Pairwise


def describe_pairwise(pairwise: Pairwise, extent: Extent) -> Iterator[Block]:
    yield Grid(
        [
            ("baseline", pairwise.baseline),
            ("candidate", pairwise.candidate),
            ("judge", f"{pairwise.judge}: {judging_text(pairwise.judging)}"),
            ("cases", f"{pairwise.cases:,}{in_split(pairwise.split)}"),
            *left_out_rows(*pairwise.left_out),
        ]
    )
    yield BLANK
    yield _wins_grid(pairwise)
    yield BLANK
    flipped = f"{pairwise.flipped.count:,} of {pairwise.flipped.of:,}"
    yield f"swapping the two answers flipped the verdict in {flipped}; a flip counts as a tie"
    yield f"the longer answer won in {pairwise.longer_won.count:,} of {pairwise.longer_won.of:,}"
    for result, label in (("win", "wins:"), ("loss", "losses:"), ("error", "errors:")):
        if ids := [each.case for each in pairwise.results if each.result == result]:
            yield f"{label:7} {id_list(ids, extent)}"


def _wins_grid(pairwise: Pairwise) -> Grid:
    rate, interval = "", ""
    if pairwise.win_rate is not None and pairwise.interval:
        rate, interval = figure(pairwise.win_rate), interval_text(pairwise.interval)
    counts = map(str, (pairwise.wins, pairwise.ties, pairwise.losses, pairwise.errors))
    header = ("", "wins", "ties", "losses", "errors", "win rate", "95% interval")
    return Grid([("candidate", *counts, rate, interval)], header, right=range(1, 6))
