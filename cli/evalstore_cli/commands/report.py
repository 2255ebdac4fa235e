from collections.abc import Iterator
from pathlib import Path

import click

from evalstore.reports.report import Format, Report
from evalstore_cli import options
from evalstore_cli.terminal import emit, next_step, note, table, write_bytes


@click.command("report")
@click.argument("baseline", metavar="[A]", required=False, shell_complete=options.complete_refs)
@click.argument("candidate", metavar="[B]", required=False, shell_complete=options.complete_refs)
@options.split
@options.by
@options.bootstrap
@click.option("--out", metavar="FILE", type=options.PATH, help="Write the report to this file, not to stdout.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "html"]),
    help="The default is HTML for a FILE in .html, and otherwise Markdown.",
)
@click.option("--pin", metavar="NAME", help="Bind this name for good to the report and all that it was built from.")
@options.as_json
def command(
    baseline: str | None,
    candidate: str | None,
    split: str | None,
    by: tuple[str, ...],
    bootstrap: bool,
    out: Path | None,
    form: Format | None,
    pin: str | None,
    as_json: bool,
) -> None:
    """Write a report on run B against run A, as Markdown or HTML. Equal inputs give equal bytes, on any machine.

    With a pin in place of the runs, that report is built again from its inputs, in either form.
    """
    report = options.open_project(baseline, candidate).report(
        baseline, candidate, split=split, by=by, method=options.method(bootstrap), out=out, pin=pin, format=form
    )
    if out or as_json:
        emit(report, as_json, lambda: _lines(report, str(out)))
        return
    write_bytes([report.content])
    if pin:
        note(f"pinned as {pin}: {report.hash}")


def _lines(report: Report, out: str) -> Iterator[str]:
    yield from table(
        [
            ("verdict", report.verdict.replace("-", " ")),
            ("report", report.hash),
            ("wrote", out),
            *[("pinned", report.pin or "")] * bool(report.pin),
        ]
    )
    if report.is_stored:
        yield next_step("verify", out)
    else:
        yield "a report on logs is not stored: repeat this to get the same bytes, or add --pin NAME for `verify`"
