from typing import Annotated

import typer

from evalstore.render.receipts import describe_collection
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be removed.")] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Remove the objects that no ref, pin, run ID, report, note, journal or log entry refers to.

    It also saves space by storing similar runs as deltas.
    """
    done = options.open_project().gc(dry_run=dry_run)
    description = describe_collection(
        removed=done.removed, size=done.bytes, kept=done.kept, is_busy=done.busy, dry_run=dry_run
    )
    emit(done, as_json, description)
