import click

from evalstore_cli import options


@click.command("view")
@click.argument("runs", metavar="[RUN]...", nargs=-1, shell_complete=options.complete_refs)
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), help="The default is the first free one from 7425.")
@click.option("--no-browser", is_flag=True, help="Print the address, and open nothing.")
@options.as_json
def command(runs: tuple[str, ...], port: int | None, no_browser: bool, as_json: bool) -> None:
    """Show the store in a browser, on 127.0.0.1, until Ctrl-C. With RUNs, which may be logs, open on those."""
    from evalstore_cli.viewer.server import serve  # Brings aiohttp, which --help does not need.
    from evalstore_cli.viewer.snapshot import Snapshots

    serve(Snapshots(options.open_project(*runs).opened, runs), port, opens_browser=not no_browser, as_json=as_json)
