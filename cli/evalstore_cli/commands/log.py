from collections.abc import Iterator

import click

from evalstore.analysis.history import Log, LogEntry
from evalstore.render.wording import measure_label
from evalstore.stats.figures import figure
from evalstore.text import counted, excerpt
from evalstore_cli import options
from evalstore_cli.terminal import emit, note, table

_FEW_RUNS = 20


@click.command("log")
@click.argument("ref", required=False, shell_complete=options.complete_refs)
@options.split
@options.everything
@options.as_json
def command(ref: str | None, split: str | None, everything: bool, as_json: bool) -> None:
    """List every run, or each value that REF has had, newest first. Scores are on the cases as they are now."""
    log = options.open_project().log(ref, split=split, limit=None if everything or as_json else _FEW_RUNS)
    note(*log.notes)
    emit(log, as_json, lambda: _lines(log))


def _lines(log: Log) -> Iterator[str]:
    if not log.runs:
        yield "no runs yet"
        return
    yield from table([("run", "time (UTC)", "cases", "score", "refs", "branch", "note"), *map(_row, log.runs)])
    if log.total > len(log.runs):
        yield f"and {log.total - len(log.runs):,} more (--all)"


def _row(entry: LogEntry) -> tuple[str, ...]:
    scores = [f"{measure_label(name, score)} {figure(score.mean)}" for name, score in entry.measures.items()]
    if errors := max((score.errors for score in entry.measures.values()), default=0):
        scores.append(counted(errors, "error"))
    return (
        entry.run,
        entry.time[:16].replace("T", " "),
        f"{entry.cases:,} {entry.split}{' (try)' * entry.info.partial}",
        ", ".join(scores),
        " ".join(entry.refs),
        (entry.branch or "") + "*" * bool(entry.info.dirty),
        "amended: " * (entry.info.origin == "amended") + excerpt(entry.note or "", 100),
    )
