import os
from pathlib import Path
from typing import Annotated

import typer

import evalstore
from evalstore.render.gate import describe_gate
from evalstore_cli import options
from evalstore_cli.terminal import emit, write_notices

_STATUSES = {"ship": 0, "do-not-ship": 1, "inconclusive": 3}


def command(
    baseline: options.BaselineArgument = None,
    candidate: options.CandidateArgument = None,
    split: options.SplitOption = None,
    by: options.ByOption = (),
    promote: Annotated[bool, typer.Option("--promote", help="If the candidate ships, make it the baseline.")] = False,
    junit: Annotated[
        Path | None, typer.Option("--junit", metavar="FILE", help="Also write the result as JUnit XML.")
    ] = None,
    summary: Annotated[
        Path | None, typer.Option("--summary", metavar="FILE", help="Also write it as Markdown, for a pull request.")
    ] = None,
    everything: options.AllFlag = False,
    as_json: options.JsonFlag = False,
) -> int:
    """Decide whether run B may ship in place of run A. Exit 0 to ship, 1 not to, and 3 if it is inconclusive.

    One run alone is held to the rules that need no baseline. With none: candidate, or the only system, against
    baseline.
    """
    gate = options.open_project(baseline, candidate).gate(baseline, candidate, split=split, by=by, promote=promote)
    if junit:
        _save(junit, evalstore.gate_junit(gate))
    if summary:
        # GitHub's file for a step holds what earlier commands wrote too.
        is_shared = str(summary) == os.environ.get("GITHUB_STEP_SUMMARY")
        _save(summary, evalstore.gate_summary(gate).encode(), append=is_shared)
    if gate.diff:
        write_notices(gate.diff.notes)
    emit(gate, as_json, describe_gate(gate, options.extent(everything)))
    return _STATUSES[gate.verdict]


def _save(path: Path, content: bytes, *, append: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab" if append else "wb") as file:
        file.write(content)
