from pathlib import Path

import click

from evalstore_cli import options
from evalstore_cli.terminal import emit, next_step
from evalstore_cli.transfers import transfer_lines


@click.command("bundle")
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=options.complete_refs)
@click.option("--out", metavar="FILE", type=options.PATH, help="The default is the first name, with .bundle after it.")
@options.as_json
def command(names: tuple[str, ...], out: Path | None, as_json: bool) -> None:
    """Write one file with these pins or runs and all that they reach, the holdout's cases too."""
    path = out or Path(names[0].replace("/", "-") + ".bundle")
    done = options.open_project().bundle(names, path)
    emit(done, as_json, lambda: [*transfer_lines("wrote", done), next_step("verify", str(path))])
