from typing import Annotated, Literal

import typer

from evalstore_cli.shells import completion_script


def command(shell: Annotated[Literal["bash", "zsh", "fish"], typer.Argument(metavar="bash|zsh|fish")]) -> None:
    """Print the script that completes commands, options, refs and systems in your shell.

    \b
    bash, zsh:  eval "$(evalstore completion bash)"
    fish:       evalstore completion fish | source
    """
    typer.echo(completion_script(shell))
