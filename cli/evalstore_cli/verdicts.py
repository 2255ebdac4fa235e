"""What `gate` and `decide` share: the exit status of each verdict, and its files for CI."""

import os
from pathlib import Path
from typing import Annotated

import typer

import evalstore
from evalstore import Gate

STATUSES = {"ship": 0, "do-not-ship": 1, "inconclusive": 3}

JunitOption = Annotated[
    Path | None, typer.Option("--junit", metavar="FILE", help="Also write the result as JUnit XML.")
]
SummaryOption = Annotated[
    Path | None, typer.Option("--summary", metavar="FILE", help="Also write it as Markdown, for a pull request.")
]


def save_verdict(gate: Gate, junit: Path | None, summary: Path | None) -> None:
    if junit:
        _save(junit, evalstore.gate_junit(gate))
    if summary:
        # GitHub's file for a step holds what earlier commands wrote too.
        is_shared = str(summary) == os.environ.get("GITHUB_STEP_SUMMARY")
        _save(summary, evalstore.gate_summary(gate).encode(), append=is_shared)


def _save(path: Path, content: bytes, *, append: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab" if append else "wb") as file:
        file.write(content)
