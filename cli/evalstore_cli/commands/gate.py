import os
from collections.abc import Iterator
from pathlib import Path

import click

import evalstore
from evalstore.gate.verdict import Gate
from evalstore_cli import options
from evalstore_cli.terminal import emit, next_step, note
from evalstore_cli.verdict import gate_lines

_STATUS = {"ship": 0, "do-not-ship": 1, "inconclusive": 3}


@click.command("gate")
@click.argument("baseline", metavar="[A]", required=False, shell_complete=options.complete_refs)
@click.argument("candidate", metavar="[B]", required=False, shell_complete=options.complete_refs)
@options.split
@options.by
@click.option("--promote", is_flag=True, help="If the candidate ships, make it the baseline.")
@click.option("--junit", metavar="FILE", type=options.PATH, help="Also write the result as JUnit XML.")
@click.option("--summary", metavar="FILE", type=options.PATH, help="Also write it as Markdown, for a pull request.")
@options.everything
@options.as_json
def command(
    baseline: str | None,
    candidate: str | None,
    split: str | None,
    by: tuple[str, ...],
    promote: bool,
    junit: Path | None,
    summary: Path | None,
    everything: bool,
    as_json: bool,
) -> int:
    """Decide whether run B may ship in place of run A. Exit 0 to ship, 1 not to, and 3 if it is inconclusive.

    One run alone is held to the rules that need no baseline. With none: candidate, or the only system, against
    baseline.
    """
    gate = options.open_project(baseline, candidate).gate(baseline, candidate, split=split, by=by, promote=promote)
    if junit:
        options.save(junit, evalstore.gate_junit(gate))
    if summary:
        # GitHub's file for a step holds what earlier commands wrote too.
        options.save(
            summary, evalstore.gate_summary(gate).encode(), append=str(summary) == os.environ.get("GITHUB_STEP_SUMMARY")
        )
    note(*(gate.diff.notes if gate.diff else ()))
    emit(gate, as_json, lambda: _lines(gate, everything))
    return _STATUS[gate.verdict]


def _lines(gate: Gate, everything: bool) -> Iterator[str]:
    yield from gate_lines(gate, everything)
    names = (gate.diff and gate.diff.names) or [gate.candidate]
    failed = (ruling.cases[0] for ruling in gate.rules if ruling.verdict == "do-not-ship" and ruling.cases)
    if case := next(failed, None):
        yield next_step("show", case, *(word for name in names for word in ("--run", name)))
