from typing import Annotated

import typer

from evalstore.render.decision import describe_decision
from evalstore_cli import options
from evalstore_cli.shells import complete_systems
from evalstore_cli.terminal import emit, progress_bar, write_notices
from evalstore_cli.verdicts import STATUSES, JunitOption, SummaryOption, save_verdict


def command(
    system: Annotated[str | None, typer.Argument(metavar="SYSTEM", autocompletion=complete_systems)] = None,
    against: Annotated[
        str | None,
        typer.Option("--against", metavar="SYSTEM_OR_RUN", help="Compare with this. The default is baseline."),
    ] = None,
    at: Annotated[
        str | None, typer.Option("--at", metavar="GITREV", help="Compare with the same system at this commit.")
    ] = None,
    split: options.SplitOption = None,
    max_repeats: Annotated[
        int, typer.Option("--max-repeats", metavar="K", min=1, help="Ask each case at most this often.")
    ] = 10,
    max_cost: options.MaxCostOption = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask every case again, and reuse no stored answer.")] = False,
    junit: JunitOption = None,
    summary: SummaryOption = None,
    everything: options.AllFlag = False,
    as_json: options.JsonFlag = False,
) -> int:
    """Run SYSTEM and its baseline on just enough cases to reach the gate's verdict. Exit as `gate` does.

    It uses the answers that the store has, stops when the verdict is clear, and asks again while noise leaves it open.
    If it is interrupted, repeat the command to resume.
    """
    with progress_bar("deciding") as progress:
        decision = options.open_project().decide(
            system,
            against=against,
            at=at,
            split=split,
            max_repeats=max_repeats,
            max_cost=max_cost,
            fresh=fresh,
            progress=progress,
            notify=lambda notice: write_notices([notice]),
        )
    save_verdict(decision, junit, summary)
    emit(decision, as_json, describe_decision(decision, options.extent(everything)))
    return STATUSES[decision.verdict]
