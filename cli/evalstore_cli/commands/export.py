from pathlib import Path

import click

from evalstore_cli import options
from evalstore_cli.terminal import emit, next_step


@click.command("export")
@click.argument("run", shell_complete=options.complete_refs)
@click.option("--out", metavar="DIR", type=options.PATH, required=True, help="A new or empty folder.")
@options.as_json
def command(run: str, out: Path, as_json: bool) -> None:
    """Write a run as plain files: run.json, outputs.jsonl, its code and prompt, and the whole case set, holdout too."""
    run_id = options.open_project(run).export(run, out)
    emit(
        {"run": run_id, "out": str(out)},
        as_json,
        lambda: [f"run     {run_id}", f"wrote   {out}", next_step("verify", str(out))],
    )
