import click

from evalstore.text import counted
from evalstore_cli import options
from evalstore_cli.terminal import emit


@click.command("gc")
@click.option("--dry-run", is_flag=True, help="Say what would be removed.")
@options.as_json
def command(dry_run: bool, as_json: bool) -> None:
    """Remove the objects that no ref, pin, run ID, report, note, journal or log entry reaches.

    It also stores runs that are much alike as differences from each other.
    """
    done = options.open_project().gc(dry_run=dry_run)
    removed = (
        f"{'would remove' if dry_run else 'removed'} {counted(done.removed, 'object')}, {counted(done.bytes, 'byte')}"
    )
    emit(
        done,
        as_json,
        lambda: [f"{removed}; {done.kept:,} stay" + ", with all that a running command wrote" * done.busy],
    )
