from typing import Annotated

import typer

from evalstore.render.gate import describe_gate
from evalstore_cli import options
from evalstore_cli.terminal import emit, write_notices
from evalstore_cli.verdicts import STATUSES, JunitOption, SummaryOption, save_verdict


def command(
    baseline: options.BaselineArgument = None,
    candidate: options.CandidateArgument = None,
    split: options.SplitOption = None,
    by: options.ByOption = (),
    promote: Annotated[bool, typer.Option("--promote", help="If the candidate ships, make it the baseline.")] = False,
    junit: JunitOption = None,
    summary: SummaryOption = None,
    everything: options.AllFlag = False,
    as_json: options.JsonFlag = False,
) -> int:
    """Decide whether run B may ship in place of run A. Exit 0 for ship, 1 for do not ship, and 3 for inconclusive.

    One run alone is held to the rules that need no baseline. With no runs named, it compares candidate, or the
    only system, with baseline.
    """
    gate = options.open_project(baseline, candidate).gate(baseline, candidate, split=split, by=by, promote=promote)
    save_verdict(gate, junit, summary)
    if gate.diff:
        write_notices(gate.diff.notes)
    emit(gate, as_json, describe_gate(gate, options.extent(everything), candidate or baseline))
    return STATUSES[gate.verdict]
