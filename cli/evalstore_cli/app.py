"""The typer application, which loads a command only when it is named."""

import importlib
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from evalstore.version import VERSION
from evalstore_cli.parameters import convert_simple_values
from evalstore_cli.sections import SECTIONS

_CONTEXT_SETTINGS = {
    "help_option_names": ["-h", "--help"],
    "max_content_width": 100,
    # --help has no default of its own, and typer would import pydantic to convert its absence.
    "default_map": {"help": False},
}


def build_app() -> TyperGroup:
    """The `evalstore` command. Its help is plain text, since rich is slow to import and reads brackets as markup."""
    app = typer.Typer(
        cls=_LazyCommands,
        callback=_evalstore,
        invoke_without_command=True,
        subcommand_metavar="COMMAND [ARGS]...",
        add_completion=False,
        rich_markup_mode=None,
        context_settings=_CONTEXT_SETTINGS,
    )
    return typer.main.get_group(app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"evalstore {VERSION}")
        raise typer.Exit


def _evalstore(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Decide whether a change to a prompt, a model or an agent is better, with a number that anyone can check.

    A RUN is a ref (candidate), an earlier value of one (candidate~2), a run ID, the start of an ID or a hash, a git
    commit, or the path of another tool's log. `evalstore COMMAND --help` has that command's options and an example.
    """
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


# typer keeps the types of these methods' contexts and formatters private, hence `Any`.
class _LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [name for section in SECTIONS.values() for name in section]

    def get_command(self, ctx: Any, cmd_name: str) -> TyperCommand | None:
        return _load_command(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if not ctx.resilient_parsing and args[0] not in self.list_commands(ctx):
            from evalstore.text import suggestion

            ctx.fail(f"there is no command {args[0]!r}; {suggestion(args[0], self.list_commands(ctx), 'commands')}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), summary) for name, (summary, _) in commands.items()])
                formatter.write_text(f"$ {_example(next(iter(commands)))}")


def _example(name: str) -> str:
    arguments = next(section[name][1] for section in SECTIONS.values() if name in section)
    return f"evalstore {name} {arguments}".rstrip()


def _load_command(name: str) -> TyperCommand:
    function: Callable[..., object] = importlib.import_module(f"evalstore_cli.commands.{name}").command
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(name, context_settings=_CONTEXT_SETTINGS, epilog=f"\b\nExample: {_example(name)}")(function)
    command = typer.main.get_command(app)
    assert isinstance(command, TyperCommand)
    types = get_type_hints(function)
    for parameter in command.params:
        assert isinstance(parameter, TyperArgument | TyperOption)
        # The usage line names the arguments, and the command's own text explains them.
        if isinstance(parameter, TyperArgument):
            parameter.hidden = True
        convert_simple_values(parameter, types[parameter.name])
    return command
