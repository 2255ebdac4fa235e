import click

from evalstore_cli import options
from evalstore_cli.terminal import emit, table


@click.command("ref")
@click.argument("name", required=False, shell_complete=options.complete_refs)
@click.argument("run", required=False, shell_complete=options.complete_refs)
@options.as_json
def command(name: str | None, run: str | None, as_json: bool) -> None:
    """List the refs, print the run ID that NAME stands for, or point NAME at RUN. NAME~1 keeps its last value."""
    project = options.open_project(name, run)
    if name is None:
        refs = project.refs()
        emit({"refs": refs}, as_json, lambda: table((ref.name, ref.run) for ref in refs))
    else:
        found = project.ref(name, run)
        emit(found, as_json, lambda: [found.run if run is None else f"{found.name}  {found.run}"])
