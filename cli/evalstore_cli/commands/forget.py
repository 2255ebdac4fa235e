import click

from evalstore_cli import options
from evalstore_cli.terminal import emit, next_step


@click.command("forget")
@click.argument("run", shell_complete=options.complete_refs)
@click.option("--force", is_flag=True, help="Forget it though a ref names it. The ref goes back to its value before.")
@options.as_json
def command(run: str, force: bool, as_json: bool) -> None:
    """Drop RUN from this store, with its notes and its unpinned reports. It is refused while a pin needs it."""
    forgotten = options.open_project().forget(run, force=force)
    emit({"run": forgotten}, as_json, lambda: [f"forgot {forgotten}", next_step("gc")])
