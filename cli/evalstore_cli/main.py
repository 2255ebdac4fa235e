"""The entry point, and the one place where errors become messages and exit statuses."""

import gc
import importlib
import os
import signal
import sys

import click

from evalstore.version import VERSION

# Listed here so that --help loads no command, and a command loads no other.
SECTIONS = {
    "Start": {
        "init": "Write a project that runs as it is.",
        "cases": "Check the cases, and count them by split and slice.",
        "feedback": "Turn a bug or production feedback into dev cases.",
    },
    "Record": {
        "run": "Ask a system every case, and print its score.",
        "sweep": "Run variants of a system, and say what each factor does.",
        "import": "Take in outputs, another tool's log, or an export.",
        "amend": "Correct an output, in a new run that says so.",
    },
    "Look": {
        "score": "Print each measure with its interval.",
        "diff": "Compare two runs, case by case.",
        "frontier": "Set success against cost, latency, tokens and calls.",
        "show": "Show one case, its outputs and the evidence.",
        "view": "Read runs, comparisons and cases in a browser.",
        "blame": "Find the run in which a case last changed.",
        "status": "Say what has changed since each ref's run.",
        "log": "List runs with their score, branch and note.",
    },
    "Grade": {
        "judge": "Get judges' and verifiers' verdicts on a saved run.",
        "pairwise": "Have a judge choose between two runs' answers.",
        "review": "Grade answers yourself, blind to their run.",
        "overrule": "Put your grade in place of a scorer's on one case.",
        "agree": "Say how far two graders agree.",
    },
    "Decide": {
        "gate": "Say whether a candidate may ship, by the exit status too.",
        "repeats": "Print pass@k, pass^k and the unstable cases.",
        "power": "Say how many cases or repeats an effect needs.",
        "spec": "Check acceptance criteria, or write a template.",
    },
    "Keep and share": {
        "report": "Write a report that anyone can rebuild, and pin it.",
        "verify": "Check the store, a run, a report, an export or a bundle.",
        "results": "Write each case's results as CSV, Parquet or JSON.",
        "export": "Write a run as plain files.",
        "ref": "List, read or move refs.",
        "cat": "Print a pinned report, a run's file, or any object.",
    },
    "Move and maintain": {
        "push": "Send refs, pins and runs to a folder or a bucket.",
        "pull": "Take them in from a remote or a bundle, or repair the store.",
        "clone": "Make a new store from a remote or a bundle.",
        "bundle": "Write a pin or a run as one file.",
        "sign": "Vouch for a pin or a run with an SSH key.",
        "forget": "Drop a run from the store.",
        "gc": "Remove the objects that nothing reaches.",
    },
    "Set up": {"completion": "Print the script that completes commands in your shell."},
}
COULD_NOT_FINISH = 4


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in SECTIONS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"evalstore_cli.commands.{cmd_name}").command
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
                formatter.write_dl([(name.ljust(10), summary) for name, summary in commands.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, message="evalstore %(version)s")
def cli() -> None:
    """Decide whether a change to a prompt, a model or an agent is better, with a number that anyone can check.

    A RUN is a ref (candidate), an earlier value of one (candidate~2), a run ID, the start of an ID or a hash, a git
    commit, or the path of another tool's log.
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
        return _fail(2 if is_usage else COULD_NOT_FINISH, f"{place}{error.strerror or error}")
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
