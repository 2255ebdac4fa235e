"""The entry point, and the one place where errors become messages and exit statuses."""

import gc
import importlib
import os
import signal
import sys

import click

from evalstore.version import VERSION
from evalstore_cli.sections import SECTIONS

COULD_NOT_FINISH = 4


def _example(name: str) -> str:
    arguments = next(section[name][1] for section in SECTIONS.values() if name in section)
    return f"evalstore {name} {arguments}".rstrip()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in SECTIONS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"evalstore_cli.commands.{cmd_name}").command
        command.epilog = f"\b\nExample: {_example(cmd_name)}"
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and args[0] not in self.list_commands(ctx):
            from evalstore.text import suggestion

            ctx.fail(f"there is no command {args[0]!r}; {suggestion(args[0], self.list_commands(ctx), 'commands')}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), summary) for name, (summary, _) in commands.items()])
                formatter.write_text(f"$ {_example(next(iter(commands)))}")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, message="evalstore %(version)s")
def cli() -> None:
    """Decide whether a change to a prompt, a model or an agent is better, with a number that anyone can check.

    A RUN is a ref (candidate), an earlier value of one (candidate~2), a run ID, the start of an ID or a hash, a git
    commit, or the path of another tool's log. `evalstore COMMAND --help` has that command's options and an example.
    """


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
        return cli.main(prog_name="evalstore", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        return _fail(2, error.format_message(), f"see {context.command_path if context else 'evalstore'} --help")
    except click.Abort:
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

    click.echo(printable(f"error: {message}" + (f"\nhint: {hint}" if hint else "")), err=True)
    return status
