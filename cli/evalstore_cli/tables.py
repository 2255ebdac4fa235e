"""What `sweep` and `frontier` share: their table as Markdown."""

from typing import Annotated, Literal

import typer

TableFormatOption = Annotated[
    Literal["text", "markdown"],
    typer.Option(
        "--format", metavar="[text|markdown]", help="Markdown gives one table of levels, score, cost and latency."
    ),
]
