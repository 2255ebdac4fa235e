"""What has changed since each ref's run, and the commands that bring it up to date."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.render.changes import change_text
from evalstore.render.document import BLANK, Block, Grid, next_line

if TYPE_CHECKING:
    from evalstore.analysis.status import RefStatus, Status


def describe_status(status: Status) -> Iterator[Block]:
    if status.dataset_version:
        yield f"cases   {status.cases:,}, dataset {status.dataset_version[:12]}"
        yield BLANK
    rows = [row for ref in status.refs for row in _ref_rows(ref)]
    rows += [(system, "", "", "not run yet") for system in status.never_run]
    for run in status.unfinished:
        rows.append((run.system, "", "", f"unfinished: {run.answered:,} of {run.total:,} answers saved"))
    yield Grid(rows)
    if status.pins:
        yield BLANK
        yield f"pins    {' '.join(status.pins)}"
    if commands := _commands(status):
        yield BLANK
        yield next_line(commands[0])
        yield from (f"        {command}" for command in commands[1:])


def _ref_rows(ref: RefStatus) -> list[tuple[str, str, str, str]]:
    if ref.changed:
        first, *rest = [f"changed: {change_text(change)}" for change in ref.changed]
        return [(ref.ref, ref.run, ref.split, first), *(("", "", "", text) for text in rest)]
    state = f"may have changed: evalstore cannot see {ref.unseen}" if ref.unseen else "up to date"
    if ref.relabelled:
        state += "; the cases were edited, so it is rescored"
    return [(ref.ref, ref.run, ref.split, state)]


def _commands(status: Status) -> list[str]:
    resuming = (run.command or "give the stopped sweep or script again, with --resume" for run in status.unfinished)
    commands = list(dict.fromkeys(resuming))
    # A new run of these would pay again for the answers that are saved.
    stopped = {run.system for run in status.unfinished}
    commands += [ref.command for ref in status.refs if ref.command and ref.ref not in stopped]
    if status.never_run:
        commands.append(f"evalstore run {' '.join(status.never_run)}")
    return commands
