from pathlib import Path
from typing import Annotated

import typer

from evalstore.render.receipts import describe_results_file
from evalstore_cli import options
from evalstore_cli.terminal import write_blocks, write_bytes


def command(
    run: options.OptionalRunArgument = None,
    split: options.SplitOption = None,
    where: options.WhereOption = (),
    against: options.AgainstOption = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Write a .csv, .parquet or .json file.")
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Print a row for each trial, with its case, output, scores and usage, as CSV.

    A filter's conditions are failing, passing, unknown, worse, better or unstable, each with an optional =MEASURE;
    or a field, measure, finish_reason, error, tag, class or note, with =, !=, ~, < or >. Each may follow `not`.
    """
    results = options.open_project(run, against).results(run, split=split, where=where, against=against)
    if out:
        results.write(out)
    if as_json:
        write_bytes(results.json_pieces())
    elif out:
        write_blocks(describe_results_file(out, len(results)))
    else:
        write_bytes(results.csv_pieces())
