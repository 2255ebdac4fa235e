import shlex
from pathlib import Path

import click

from evalstore.examples.writing import DEFAULT, FIRST_COMMANDS, init
from evalstore_cli import options
from evalstore_cli.terminal import emit


@click.command("init")
@click.argument("folder", metavar="[DIR]", type=options.PATH, default=".")
@click.option(
    "--example", metavar="NAME", default=DEFAULT, help=f"One of {', '.join(FIRST_COMMANDS)}. The default is {DEFAULT}."
)
@options.as_json
def command(folder: Path, example: str, as_json: bool) -> None:
    """Write a project that runs as it is, and have git ignore .env. Nothing is overwritten."""
    made = init(folder, example)
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    emit(made, as_json, lambda: [f"wrote   {', '.join(made.files)}", f"next:   {enter}{made.next}"])
