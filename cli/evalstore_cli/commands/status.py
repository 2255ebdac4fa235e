from evalstore.render.status import describe_status
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(as_json: options.JsonFlag = False) -> None:
    """Say what has changed since each ref's run, and so what needs a new run."""
    status = options.open_project().status()
    emit(status, as_json, describe_status(status))
