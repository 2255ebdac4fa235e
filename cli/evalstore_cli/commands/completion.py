import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options, refs and systems in your shell.

    \b
    bash, zsh:  eval "$(evalstore completion bash)"
    fish:       evalstore completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "evalstore", "_EVALSTORE_COMPLETE").source())
