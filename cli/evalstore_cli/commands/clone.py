import shlex
from pathlib import Path

import click

from evalstore.project.project import Project
from evalstore_cli import options
from evalstore_cli.terminal import emit
from evalstore_cli.transfers import transfer_lines


@click.command("clone")
@click.argument("remote")
@click.argument("folder", metavar="[DIR]", required=False)
@options.as_json
def command(remote: str, folder: str | None, as_json: bool) -> None:
    """Make a store in DIR from a remote or a bundle, which becomes its origin. DIR is by default named like it."""
    folder = folder or Path(remote).stem
    _, done = Project.clone(remote, folder)
    step = f"next:   cd {shlex.quote(folder)} && evalstore diff"
    emit(done, as_json, lambda: [*transfer_lines(f"made {folder}, and received", done), step])
