from typing import Annotated

import typer

from evalstore.render.log import describe_log
from evalstore_cli import options
from evalstore_cli.shells import complete_refs
from evalstore_cli.terminal import emit, write_notices

_FEW_RUNS = 20


def command(
    ref: Annotated[str | None, typer.Argument(metavar="REF", autocompletion=complete_refs)] = None,
    split: options.SplitOption = None,
    everything: options.AllFlag = False,
    as_json: options.JsonFlag = False,
) -> None:
    """List every run, or each value that REF has had, newest first. Scores are on the cases as they are now."""
    log = options.open_project().log(ref, split=split, limit=None if everything or as_json else _FEW_RUNS)
    write_notices(log.notes)
    emit(log, as_json, describe_log(log))
