from typing import Annotated

import typer

from evalstore.render.diff import describe_diff
from evalstore_cli import options
from evalstore_cli.terminal import emit, write_notices

_FEW_REPLIES = 20


def command(
    baseline: options.BaselineArgument = None,
    candidate: options.CandidateArgument = None,
    split: options.SplitOption = None,
    by: options.ByOption = (),
    patch: Annotated[
        bool, typer.Option("-p", "--patch", help="Show the lines of the prompt and the code that changed.")
    ] = False,
    outputs: Annotated[
        bool, typer.Option("--outputs", help="Show the replies that changed, whatever their score.")
    ] = False,
    bootstrap: options.BootstrapFlag = False,
    everything: options.AllFlag = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Say what changed from run A to run B, the paired difference with its interval, and which cases moved.

    B defaults to candidate, or the only system. A defaults to baseline, or else to B's previous run.
    """
    replies: bool | int = outputs
    if outputs and not (everything or as_json):
        replies = _FEW_REPLIES
    diff = options.open_project(baseline, candidate).diff(
        baseline, candidate, split=split, by=by, method=options.method(bootstrap), patch=patch, outputs=replies
    )
    write_notices(diff.notes)
    emit(diff, as_json, describe_diff(diff, options.extent(everything)))
