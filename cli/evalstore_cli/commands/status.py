from collections.abc import Iterator

import click

from evalstore.analysis.status import RefStatus, Status
from evalstore_cli import options
from evalstore_cli.terminal import emit, table


@click.command("status")
@options.as_json
def command(as_json: bool) -> None:
    """Say what has changed since each ref's run, and so what needs a new run."""
    status = options.open_project().status()
    emit(status, as_json, lambda: _lines(status))


def _lines(status: Status) -> Iterator[str]:
    if status.dataset_version:
        yield from (f"cases   {status.cases:,}, dataset {status.dataset_version[:12]}", "")
    rows = [row for ref in status.refs for row in _ref_rows(ref)]
    rows += ((name, "", "", "not run yet") for name in status.never_run)
    rows += (
        (each.system, "", "", f"unfinished: {each.answered:,} of {each.total:,} answers saved")
        for each in status.unfinished
    )
    yield from table(rows)
    if status.pins:
        yield from ("", f"pins    {' '.join(status.pins)}")
    commands = [f"evalstore run {each.system} --resume" for each in status.unfinished]
    commands += (ref.command for ref in status.refs if ref.command)
    commands += [f"evalstore run {' '.join(status.never_run)}"] * bool(status.never_run)
    if commands:
        yield from ("", f"next:   {commands[0]}", *(f"        {command}" for command in commands[1:]))


def _ref_rows(ref: RefStatus) -> Iterator[tuple[str, ...]]:
    texts = [f"changed: {change.text()}" for change in ref.changed]
    if not texts:
        texts = ["up to date" + "; the cases were edited, so it is rescored" * ref.relabelled]
    yield ref.ref, ref.run, ref.split, texts[0]
    yield from (("", "", "", text) for text in texts[1:])
