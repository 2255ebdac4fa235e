import sys
from pathlib import Path
from typing import Annotated

import typer

from evalstore import init
from evalstore.project.init import DEFAULT, FIRST_COMMANDS
from evalstore.render.receipts import describe_new_project
from evalstore_cli import options
from evalstore_cli.terminal import emit, write_notices, write_preview


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path(),
    example: Annotated[
        str, typer.Option("--example", metavar="NAME", help=f"One of {', '.join(FIRST_COMMANDS)}.")
    ] = DEFAULT,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="FILE", help="Start from your own cases, an hf:// data set, traces, or a log."),
    ] = None,
    sample: options.SampleOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonFlag = False,
) -> None:
    """Create a project that is ready to run, and have git ignore .env. Nothing is overwritten."""
    can_ask = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty() and not as_json
    project = init(folder, example, source=source, ask=_ask if can_ask else None, sample=sample, seed=seed)
    write_notices(project.notes)
    emit(project, as_json, describe_new_project(project))


def _ask(question: str, answers: list[str]) -> int:
    write_preview([question, *(f"  {number}  {answer}" for number, answer in enumerate(answers, 1))])
    while True:
        number: int = typer.prompt(f"Choose 1 to {len(answers)}", type=int, err=True)
        if 1 <= number <= len(answers):
            return number - 1
