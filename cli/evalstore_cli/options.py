"""The options that several commands share, so that each idea has one spelling."""

import os
from pathlib import Path

import click

from evalstore.cases.fields import ROLES
from evalstore.project.project import Project
from evalstore.stats.intervals import Method
from evalstore.store.store import Store
from evalstore_cli.terminal import reserve_stdout
from evalstore_objects import EvalstoreError

PATH = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
split = click.option("--split", metavar="S", help="Use this split, or all. Without it: every case outside the holdout.")
by = click.option("--by", metavar="FIELD", multiple=True, help="Slice by this field. May be repeated.")
bootstrap = click.option(
    "--bootstrap", is_flag=True, help="Use the percentile bootstrap, which is too narrow on few cases."
)
everything = click.option("--all", "everything", is_flag=True, help="List everything, not only the first few.")
max_cost = click.option(
    "--max-cost", metavar="USD", type=click.FloatRange(0), help="Stop, resumably, before it costs more."
)
scorer = click.option("--scorer", metavar="NAME", help="The scorer to grade for, where there are several.")
author = click.option("--author", metavar="NAME", help="Who grades. The default is your name in git.")
fields = click.option(
    "--field",
    "fields",
    metavar="PART=COLUMN",
    multiple=True,
    callback=lambda _, __, given: _fields(given),
    help="Read this column as the id, input, expected, ….",
)
repeats = click.option("--repeats", metavar="K", type=click.IntRange(1), help="Ask each case K times.")
concurrency = click.option(
    "--concurrency", metavar="N", type=click.IntRange(1), help="Ask N cases at once. The default is 8."
)
cluster = click.option("--cluster", metavar="ADDRESS", help="Hand the trials to this Dask scheduler.")
note = click.option("-m", "--note", metavar="NOTE", help="Keep this note with the run.")


def open_project(*runs: str | None, required: bool = True, fields: dict[str, str | list[str]] | None = None) -> Project:
    """Logs that are given as paths need no project."""
    reserve_stdout()
    return Project.open(
        required=required and not any(run and ("." in run or os.path.exists(run.partition("#")[0])) for run in runs),
        fields=fields,
    )


def _fields(given: tuple[str, ...]) -> dict[str, str | list[str]]:
    columns: dict[str, list[str]] = {}
    for role, _, column in (field.partition("=") for field in given):
        if role not in ROLES or not column or (role in columns and role not in ("input", "expected")):
            raise click.UsageError(f"--field takes PART=COLUMN, where PART is one of {', '.join(ROLES)}")
        columns.setdefault(role, []).append(column)
    return {role: names if names[1:] else names[0] for role, names in columns.items()}


def method(use_bootstrap: bool) -> Method:
    return "bootstrap" if use_bootstrap else "default"


def complete_refs(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        store = Store(Project.open().store)
        return [
            entry.name
            for names in (store.refs, store.pins)
            for entry in names.entries()
            if entry.name.startswith(start)
        ]
    except EvalstoreError:
        return []


def complete_systems(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        return [name for name in Project.open().systems() if name.startswith(start)]
    except EvalstoreError:
        return []


def save(path: Path, content: bytes, *, append: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab" if append else "wb") as file:
        file.write(content)
