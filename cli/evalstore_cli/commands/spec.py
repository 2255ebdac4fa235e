from collections.abc import Iterator
from pathlib import Path

import click

from evalstore.gate.spec import Spec
from evalstore.text import excerpt
from evalstore_cli import options
from evalstore_cli.terminal import emit, table


@click.command("spec")
@click.argument("file", type=options.PATH, required=False)
@click.option("--template", is_flag=True, help="First write a template to FILE, or to spec.md.")
@options.as_json
def command(file: Path | None, template: bool, as_json: bool) -> None:
    """Check the acceptance criteria in FILE, or in the gate's spec, and count the cases that test each."""
    found = options.open_project(required=False).spec(file, template=template)
    emit(found, as_json, lambda: _lines(found, template))


def _lines(found: Spec, is_new: bool) -> Iterator[str]:
    yield from [f"wrote   {found.path}", ""] * is_new
    rows = [
        (
            each.id,
            excerpt(each.requirement, 70),
            each.grader,
            each.threshold(),
            f"{found.cases[each.id] or 'none, so not met'}",
        )
        for each in found.criteria
    ]
    yield from table([("#", "requirement", "grader", "threshold", "cases"), *rows])
    if not found.is_gated:
        yield from ("", f'next:   put spec = "{found.path}" under [gate] in evalstore.toml')
