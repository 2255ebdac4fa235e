from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from evalstore.render.gate import VERDICTS
from evalstore.text import counted
from evalstore.verify.findings import Verification
from evalstore_cli import options
from evalstore_cli.terminal import emit, labelled


@click.command("verify")
@click.argument("targets", metavar="[NAME_OR_PATH]...", nargs=-1, shell_complete=options.complete_refs)
@click.option("--signers", metavar="FILE", type=options.PATH, help="Your allowed-signers file. The default is git's.")
@click.option("--require-signature", is_flag=True, help="Fail unless an allowed signer has signed it, or each pin.")
@click.option("--quick", is_flag=True, help="Check only that each object gives its hash.")
@options.as_json
def command(targets: tuple[str, ...], as_json: bool, **given: Any) -> int:
    """Check the whole store, or these runs, pins, report files, exports and bundles. Exit 1 on any fault."""
    only_files = bool(targets) and all(Path(target).exists() or Path(target).suffix for target in targets)
    result = options.open_project(required=not only_files).verify(*targets, **given)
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
    signed = {each.subject for each in result.signers}
    for report in result.reports:
        unsigned = "" if report.subject in signed else ", with no signature that you trust"
        yield labelled("report", f"{report.subject}: {VERDICTS[report.verdict]}{unsigned}", 8)
        yield from (labelled("", line, 8) for line in (report.hash, *report.doubts))
    yield from (f"signed: {each.subject}, by {each.signer}" for each in result.signers)
    checked = result.checked
    parts = (
        (checked["objects"], "object"),
        (checked["runs"], "run"),
        (checked["scores"], "score set"),
        (checked["reports"], "report"),
    )
    verdict = "ok" if result.ok else counted(len(result.faults), "fault")
    yield f"{verdict}: checked {', '.join(counted(*part) for part in parts)}"
