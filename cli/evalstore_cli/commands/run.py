import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

from evalstore.results.outcome import Outcome
from evalstore.runs.recording import Progress
from evalstore.text import counted
from evalstore_cli import options
from evalstore_cli.figures import first_moved, outcome_lines
from evalstore_cli.terminal import emit, next_step, note, write_lines


@click.command("run")
@click.argument("systems", metavar="[SYSTEM]...", nargs=-1, shell_complete=options.complete_systems)
@click.option("--as", "ref", metavar="REF", help="Move this ref, not the one named like the system.")
@options.split
@click.option("--repeats", metavar="K", type=click.IntRange(1), help="Ask each case K times.")
@click.option("--concurrency", metavar="N", type=click.IntRange(1), help="Ask N cases at once. The default is 8.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, 1e9, min_open=True),
    help="Give each case this long. The default is 600.",
)
@click.option("--resume", is_flag=True, help="Go on with a run that was stopped, with the options that it had.")
@click.option("--limit", metavar="N", type=click.IntRange(1), help="Try the first N cases, and move no ref.")
@click.option("--cases", "ids", metavar="ID,ID", multiple=True, help="Try these cases, and move no ref.")
@options.note
@options.as_json
def command(
    systems: tuple[str, ...],
    ref: str | None,
    split: str | None,
    repeats: int | None,
    concurrency: int | None,
    timeout: float | None,
    resume: bool,
    limit: int | None,
    ids: tuple[str, ...],
    note: str | None,
    as_json: bool,
) -> None:
    """Ask each SYSTEM, or the only one, every case. Print its score, and its change against the baseline.

    Every answer is saved as it arrives. A case that raises or times out is that case's error, and the run goes on.
    """
    project = options.open_project()
    names = project.systems_to_run(systems)
    if ref and len(names) > 1:
        raise click.UsageError("--as names one run, so give one system")
    outcomes = []
    for name in names:
        with _progress_bar(name) as progress:
            outcome = project.run(
                name,
                ref=ref,
                split=split,
                repeats=repeats,
                concurrency=concurrency,
                timeout=timeout,
                resume=resume,
                limit=limit,
                ids=[case for group in ids for case in group.split(",")] or None,
                note=note,
                progress=progress,
            )
        outcomes.append(outcome)
        _notes(name, outcome, resume)
        if not as_json:
            write_lines(outcome_lines(outcome))
    emit(outcomes[0] if len(outcomes) == 1 else {"runs": outcomes}, as_json, lambda: [_next(outcomes[-1], split)])


def _notes(name: str, outcome: Outcome, resume: bool) -> None:
    if outcome.resumed is not None:
        note(f"{name} went on from {counted(outcome.resumed, 'saved answer')}")
    elif resume:
        note(f"{name} had no unfinished run, so this is a new one")
    note(*(f"{path} changed while {name} was running" for path in outcome.info.edited_while_running), *outcome.notes)


def _next(outcome: Outcome, split: str | None) -> str:
    name = outcome.ref or outcome.run
    if outcome.score and outcome.score.error_cases:
        return next_step("show", outcome.score.error_cases[0], "--run", name)
    if outcome.diff and outcome.against and (case := first_moved(outcome.diff)):
        return next_step("show", case, "--run", outcome.against, "--run", name)
    if outcome.against:
        return next_step("diff", outcome.against, name, "--outputs", split=split)
    return next_step("ref", "baseline", name) if outcome.ref not in (None, "baseline") else next_step("log")


@contextlib.contextmanager
def _progress_bar(name: str) -> Iterator[Callable[[Progress], None] | None]:
    with contextlib.ExitStack() as stack:
        bars: list[Any] = []

        def update(progress: Progress) -> None:
            if not bars:
                bars.append(
                    stack.enter_context(
                        click.progressbar(length=progress.total, label=name, show_pos=True, file=sys.stderr)
                    )
                )
            bars[0].label = f"{name}, {counted(progress.errors, 'error')}" if progress.errors else name
            bars[0].update(progress.done - bars[0].pos)

        yield update if sys.stderr.isatty() else None
