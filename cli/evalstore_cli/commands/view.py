from typing import Annotated

import typer

from evalstore_cli import options


def command(
    runs: options.RunsArgument = (),
    port: Annotated[
        int | None,
        typer.Option("--port", metavar="N", min=0, max=65535, help="The default is the first free one from 7425."),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Print the address, and open nothing.")] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Show the store in a browser, on 127.0.0.1, until Ctrl-C. Name runs or logs to start with those."""
    from evalstore_cli.viewer.server import serve  # Brings aiohttp, which --help does not need.
    from evalstore_cli.viewer.snapshot import Snapshots

    serve(Snapshots(options.open_project(*runs).opened, runs), port, opens_browser=not no_browser, as_json=as_json)
