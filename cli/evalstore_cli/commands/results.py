from pathlib import Path

import click

from evalstore.text import counted
from evalstore_cli import options
from evalstore_cli.terminal import write_bytes, write_lines


@click.command("results")
@click.argument("run", required=False, shell_complete=options.complete_refs)
@options.split
@click.option("--out", metavar="FILE", type=options.PATH, help="Write a .csv, .parquet or .json file.")
@options.as_json
def command(run: str | None, split: str | None, out: Path | None, as_json: bool) -> None:
    """Print a row for each trial, with its case, output, scores and usage, as CSV."""
    found = options.open_project(run).results(run, split=split)
    if out:
        found.write(out)
    if as_json or not out:
        write_bytes(found.json_pieces() if as_json else found.csv_pieces())
    else:
        write_lines([f"wrote   {out}, with {counted(len(found), 'row')}"])
