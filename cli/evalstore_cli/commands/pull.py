import click

from evalstore_cli import options
from evalstore_cli.terminal import emit
from evalstore_cli.transfers import transfer_lines


@click.command("pull")
@click.argument("remote", default="origin")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--force", is_flag=True, help="Take their value for a ref that has moved here too. Yours stays in its log."
)
@click.option("--repair", is_flag=True, help="Only restore what is damaged or missing here.")
@options.as_json
def command(remote: str, names: tuple[str, ...], force: bool, repair: bool, as_json: bool) -> None:
    """Take in these refs, pins and run IDs, or all of them, from REMOTE: a name, a folder, a bucket's URL or a bundle.

    Everything is verified before it reaches the store. It exits 1 where a name has moved on both sides.
    """
    done = options.open_project(required=False).pull(remote, names, force=force, repair=repair)
    emit(done, as_json, lambda: transfer_lines("received", done))
