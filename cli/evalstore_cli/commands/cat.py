import click

from evalstore_cli import options
from evalstore_cli.terminal import emit, write_bytes


@click.command("cat")
@click.argument("name", metavar="NAME_OR_HASH", shell_complete=options.complete_refs)
@options.as_json
def command(name: str, as_json: bool) -> None:
    """Print a pinned report's exact bytes, a run's record, a file as a run used it (RUN:PATH), or any object.

    RUN: with no path lists the run's files.
    """
    content = options.open_project().cat(name)
    if as_json:
        emit({"name": name, "content": content.decode(errors="surrogateescape")}, as_json, list)
    else:
        write_bytes([content])
