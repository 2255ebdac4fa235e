from pathlib import Path
from typing import Annotated, Literal

import typer

from evalstore.render.receipts import describe_report_file, pin_notice
from evalstore_cli import options
from evalstore_cli.terminal import write_blocks, write_bytes, write_json, write_notices


def command(
    baseline: options.BaselineArgument = None,
    candidate: options.CandidateArgument = None,
    others: options.RunsArgument = (),
    split: options.SplitOption = None,
    by: options.ByOption = (),
    bootstrap: options.BootstrapFlag = False,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Write the report to this file, not to stdout.")
    ] = None,
    form: Annotated[
        Literal["markdown", "html"] | None,
        typer.Option(
            "--format",
            metavar="[markdown|html]",
            help="The default is HTML if FILE ends in .html, and otherwise Markdown.",
        ),
    ] = None,
    pin: Annotated[
        str | None,
        typer.Option(
            "--pin", metavar="NAME", help="Give the report this permanent name, and keep all that it was built from."
        ),
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Write a report on run B against run A, as Markdown or HTML. Equal inputs give equal bytes, on any machine.

    With three or more runs, it compares them all, and gives no verdict.

    With a pin in place of the runs, that report is built again from its inputs, in either form.
    """
    report = options.open_project(baseline, candidate, *others).report(
        baseline,
        candidate,
        *others,
        split=split,
        by=by,
        method=options.method(bootstrap),
        out=out,
        pin=pin,
        format=form,
    )
    if as_json:
        write_json(report)
    elif out:
        write_blocks(
            describe_report_file(
                out, verdict=report.verdict, digest=report.hash, pin=report.pin, is_stored=report.is_stored
            )
        )
    else:
        write_bytes([report.content])
        if pin:
            write_notices([pin_notice(pin, report.hash)])
