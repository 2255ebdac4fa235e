"""The entry point, and the one place where errors become messages and exit statuses."""

import gc
import os
import sys
from typing import NoReturn

import typer

from evalstore_cli.app import build_app
from evalstore_cli.shells import enable_completion
from evalstore_cli.supervisor import Crash, stop_on_signals, supervise

COULD_NOT_FINISH = 4
# typer catches Ctrl-C, and gives this status in its place.
_INTERRUPTED = 130
# The commands whose status must not be left to users' code. The first ones go on after a stop only with --resume.
_RESUMED = ("run", "sweep")
_SUPERVISED = (*_RESUMED, "judge", "pairwise", "gate", "decide")
_MOST_RESTARTS = 20


def main() -> None:
    # Rows are made by the million and hold no cycles, so the collector would only lose time on them.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # Windows cannot fork.
    if sys.platform != "win32" and sys.argv[1:] and sys.argv[1] in _SUPERVISED:
        _leave(_supervised_status())
    stop_on_signals()
    _leave(_status())


def _leave(status: int) -> NoReturn:
    # Spares the exit a last collection over every library that was loaded.
    gc.freeze()
    sys.exit(status)


def _supervised_status() -> int:
    """After a call has crashed the process, the command goes on in a new one. A call to exit() stops it."""
    restarts = 0
    while isinstance(ended := supervise(_status, _leave), Crash):
        from evalstore import Project
        from evalstore.runner.crashes import note_crash
        from evalstore.text import some
        from evalstore_cli.terminal import write_notices

        cases = note_crash(Project.open(required=False).store / "journals", ended.process, ended.cause)
        message = f"the process ended before the command did: {ended.cause}"
        if not cases:
            return _fail(COULD_NOT_FINISH, message, "check the code of the project's systems and scorers")
        message += f", while it was asking {some(cases)}"
        if ended.is_exit or restarts == _MOST_RESTARTS:
            again = "with --resume" if sys.argv[1] in _RESUMED else "as it is"
            hint = f"repeat the command {again}; a case that crashes the process twice is recorded as an error"
            return _fail(COULD_NOT_FINISH, message, hint)
        write_notices([f"{message}; continuing in a new process"])
        restarts += 1
        if sys.argv[1] in _RESUMED and "--resume" not in sys.argv:
            sys.argv.insert(2, "--resume")
    return ended


def _status() -> int:
    try:
        enable_completion()
        status: int | None = build_app().main(prog_name="evalstore", standalone_mode=False)
        if status == _INTERRUPTED:
            # Ends the line on which the terminal has echoed ^C.
            typer.echo(err=True)
            raise typer.Abort
        return status or 0
    except SystemExit as error:
        # typer raises it to answer a shell's completion. Anywhere else it comes from users' code.
        if sys.argv[1:] and error.code in (0, None):
            return _fail(COULD_NOT_FINISH, "the project's code called exit() before the command had finished")
        raise
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        # The label is pydantic's, which checks the values.
        message = error.format_message().replace("Value error, ", "")
        return _fail(2, message, f"see {context.command_path if context else 'evalstore'} --help")
    except typer.Abort:
        return _fail(COULD_NOT_FINISH, "interrupted")
    except OSError as error:
        is_usage = isinstance(
            error, FileNotFoundError | FileExistsError | IsADirectoryError | NotADirectoryError | PermissionError
        )
        place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        hint = "check the path and its permissions" if is_usage else "fix that, and repeat the command"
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
    from evalstore_cli.terminal import write_aside

    write_aside(f"error: {message}" + (f"\nhint: {hint}" if hint else ""))
    return status
