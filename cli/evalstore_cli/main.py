"""The entry point, and the one place where errors become messages and exit statuses."""

import gc
import os
import signal
import sys

import typer

from evalstore_cli.app import build_app
from evalstore_cli.shells import enable_completion

COULD_NOT_FINISH = 4
# typer catches Ctrl-C, and gives this status in its place.
_INTERRUPTED = 130


def main() -> None:
    # Rows are made by the million and hold no cycles, so the collector would only lose time on them.
    gc.set_threshold(100_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    status = _status()
    # Spares the exit a last collection over every library that was loaded.
    gc.freeze()
    sys.exit(status)


def _status() -> int:
    try:
        enable_completion()
        status: int | None = build_app().main(prog_name="evalstore", standalone_mode=False)
        if status == _INTERRUPTED:
            # Ends the line on which the terminal has echoed ^C.
            typer.echo(err=True)
            raise typer.Abort
        return status or 0
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        return _fail(2, error.format_message(), f"see {context.command_path if context else 'evalstore'} --help")
    except typer.Abort:
        return _fail(COULD_NOT_FINISH, "interrupted")
    except OSError as error:
        is_usage = isinstance(
            error, FileNotFoundError | FileExistsError | IsADirectoryError | NotADirectoryError | PermissionError
        )
        place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        hint = "check the path, and your rights to it" if is_usage else "mend that, and repeat the command"
        return _fail(2 if is_usage else COULD_NOT_FINISH, f"{place}{error.strerror or error}", hint)
    except Exception as error:
        import traceback

        from evalstore_objects import EvalstoreError

        if isinstance(error, EvalstoreError):
            return _fail(error.status, error.message, error.hint)
        # Python's own status for a crash is 1, which here means that a check failed.
        return _fail(
            COULD_NOT_FINISH, f"evalstore crashed\n{traceback.format_exc().rstrip()}", "this is a bug: please report it"
        )


def _fail(status: int, message: str, hint: str | None = None) -> int:
    from evalstore.text import printable

    typer.echo(printable(f"error: {message}" + (f"\nhint: {hint}" if hint else "")), err=True)
    return status
