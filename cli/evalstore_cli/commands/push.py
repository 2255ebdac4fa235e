import click

from evalstore_cli import options
from evalstore_cli.terminal import emit
from evalstore_cli.transfers import transfer_lines


@click.command("push")
@click.argument("remote", default="origin")
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=options.complete_refs)
@click.option("--force", is_flag=True, help="Move a ref that someone else has moved. Their run stays on the remote.")
@options.as_json
def command(remote: str, names: tuple[str, ...], force: bool, as_json: bool) -> None:
    """Send these refs, pins and runs, or every ref and pin, to REMOTE: a name, a folder or a bucket's URL.

    It exits 1 where a name was set by someone else first. All else is sent even so.
    """
    done = options.open_project().push(remote, names, force=force)
    emit(done, as_json, lambda: transfer_lines("sent", done))
