"""How far two graders agree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.render.document import BLANK, Block, Extent, Grid, Labelled, id_list, one_line, rest_line
from evalstore.render.tags import note_text
from evalstore.stats.figures import figure, interval_text

if TYPE_CHECKING:
    from evalstore.analysis.agreement import Agreement

_WIDEST_TABLE = 12
_FEW_NOTES = 10


def describe_agreement(agreement: Agreement, extent: Extent) -> Iterator[Block]:
    yield Grid(
        [
            ("A", agreement.a),
            ("B", agreement.b),
            ("graded", _graded_text(agreement)),
            ("agreement", f"{figure(agreement.agreement)} {interval_text(agreement.agreement_interval)}"),
            ("kappa", _kappa_text(agreement)),
        ]
    )
    if len(agreement.values) <= _WIDEST_TABLE or extent is Extent.ALL:
        yield BLANK
        yield _counts_grid(agreement)
    if agreement.disputes:
        cases = list(dict.fromkeys(dispute.case for dispute in agreement.disputes))
        yield BLANK
        yield f"in dispute: {id_list(cases, extent)}"
    yield from _notes(agreement, extent)


def _notes(agreement: Agreement, extent: Extent) -> Iterator[Block]:
    """Those on disputed answers come first."""
    notes = [(each.case, note) for each in agreement.disputes for note in each.notes]
    notes += [(case, note) for case, own in agreement.agreed_notes.items() for note in own]
    notes = list(dict.fromkeys(notes))
    shown = notes if extent is Extent.ALL else notes[:_FEW_NOTES]
    if notes:
        yield BLANK
        yield "notes:"
    for case, note in shown:
        yield Labelled(f"  {one_line(case)}", note_text(note))
    if len(shown) < len(notes):
        yield rest_line(len(notes) - len(shown))


def _graded_text(agreement: Agreement) -> str:
    text = f"{agreement.n:,} by both"
    for grader, count in (("A", agreement.only_a), ("B", agreement.only_b)):
        if count:
            text += f", and {count:,} only by {grader}"
    return text


def _kappa_text(agreement: Agreement) -> str:
    if agreement.kappa is None or not agreement.interval:
        return "undefined: both graders always give the same value"
    text = f"{figure(agreement.kappa)} {interval_text(agreement.interval)}"
    return text if agreement.weights == "none" else f"{text}, {agreement.weights} weights"


def _counts_grid(agreement: Agreement) -> Grid:
    """How often A gave the row's value and B the column's."""
    rows = [[f"A: {value}", *map(str, counts)] for value, counts in zip(agreement.values, agreement.table, strict=True)]
    header = ["", *(f"B: {value}" for value in agreement.values)]
    return Grid(rows, header, right=range(1, len(header)))
