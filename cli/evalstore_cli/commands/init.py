import shlex
from pathlib import Path

import click

from evalstore.project.init import DEFAULT, FIRST_COMMANDS, init
from evalstore_cli import options
from evalstore_cli.terminal import emit, note


@click.command("init")
@click.argument("folder", metavar="[DIR]", type=options.PATH, default=".")
@click.option(
    "--example", metavar="NAME", default=DEFAULT, help=f"One of {', '.join(FIRST_COMMANDS)}. The default is {DEFAULT}."
)
@click.option(
    "--from", "source", metavar="FILE", type=options.PATH, help="Start from your own cases, or another tool's log."
)
@options.as_json
def command(folder: Path, example: str, source: Path | None, as_json: bool) -> None:
    """Write a project that runs as it is, and have git ignore .env. Nothing is overwritten."""
    made = init(folder, example, source=source)
    note(*made.notes)
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    emit(made, as_json, lambda: [f"wrote   {', '.join(made.files)}", f"next:   {enter}{made.next}"])
