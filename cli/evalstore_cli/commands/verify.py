from collections.abc import Iterator
from pathlib import Path

import click

from evalstore.text import counted
from evalstore.verification.findings import Verification
from evalstore_cli import options
from evalstore_cli.terminal import emit, labelled


@click.command("verify")
@click.argument("targets", metavar="[NAME_OR_PATH]...", nargs=-1, shell_complete=options.complete_refs)
@options.as_json
def command(targets: tuple[str, ...], as_json: bool) -> int:
    """Check the whole store, or these runs, pins, report files and exports. Exit 1 on any fault."""
    only_files = bool(targets) and all(Path(target).exists() for target in targets)
    result = options.open_project(required=not only_files).verify(*targets)
    emit(result, as_json, lambda: _lines(result))
    return 0 if result.ok else 1


def _lines(result: Verification) -> Iterator[str]:
    for fault in result.faults:
        yield from (
            labelled("fault", fault.subject),
            labelled("", fault.problem),
            labelled("  to do", fault.remedy),
            "",
        )
    for skipped in result.not_checked:
        yield f"not checked: {skipped.subject}: {skipped.reason}"
    checked = result.checked
    parts = (
        (checked["objects"], "object"),
        (checked["runs"], "run"),
        (checked["scores"], "score set"),
        (checked["reports"], "report"),
    )
    verdict = "ok" if result.ok else counted(len(result.faults), "fault")
    yield f"{verdict}: checked {', '.join(counted(*part) for part in parts)}"
