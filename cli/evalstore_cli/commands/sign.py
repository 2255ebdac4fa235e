from pathlib import Path

import click

from evalstore_cli import options
from evalstore_cli.terminal import emit


@click.command("sign")
@click.argument("name", shell_complete=options.complete_refs)
@click.option("--key", metavar="FILE", type=options.PATH, help="An SSH key. The default is git's user.signingKey.")
@options.as_json
def command(name: str, key: Path | None, as_json: bool) -> None:
    """Vouch for a pin or a run with an SSH key. The signature travels with it."""
    done = options.open_project().sign(name, key)
    emit(done, as_json, lambda: [f"signed {done.name}, {done.hash}"])
