import csv
import io
from collections.abc import Iterator

import click

from evalstore.analysis.score import Score
from evalstore.analysis.standings import Standings
from evalstore.gate.wording import coverage_text
from evalstore.render.wording import errors_text, measure_label
from evalstore.stats.figures import figure, interval_text
from evalstore.text import spreadsheet_text
from evalstore_cli import options
from evalstore_cli.figures import score_lines
from evalstore_cli.terminal import emit, next_step, table, write_bytes, write_lines

_CSV_HEADER = (
    "name",
    "run",
    "measure",
    "cases",
    "errors",
    "mean",
    "low",
    "high",
    "gap",
    "gap_low",
    "gap_high",
    "standing",
)


@click.command("score")
@click.argument("runs", metavar="[RUN]...", nargs=-1, shell_complete=options.complete_refs)
@options.split
@options.by
@options.bootstrap
@click.option("--format", "form", type=click.Choice(["markdown", "csv"]), help="Print the table of runs in this form.")
@options.everything
@options.as_json
def command(
    runs: tuple[str, ...],
    split: str | None,
    by: tuple[str, ...],
    bootstrap: bool,
    form: str | None,
    everything: bool,
    as_json: bool,
) -> None:
    """Print each measure with its 95% interval, on the cases and scorers as they are now. No system is called.

    Several runs make a table, with each one's paired gap to the best.
    """
    project, method = options.open_project(*runs), options.method(bootstrap)
    if form and (by or as_json):
        raise click.UsageError("--format goes with neither --by nor --json")
    found = project.standings(runs, split=split, by=by, method=method)
    if len(found.runs) == 1 and not form:
        return emit(found.runs[0], as_json, lambda: _lines(found.runs[0], everything))
    if form == "csv":
        return write_bytes([_csv(found)])
    if form == "markdown":
        from evalstore.render import markdown as text

        header, *rows = _rows(found)
        return write_lines([text.table(header, rows), *(f"\n{text.plain(line)}" for line in _remarks(found))])
    return emit(found, as_json, lambda: _table_lines(found, everything))


def _lines(score: Score, everything: bool) -> Iterator[str]:
    yield from score_lines(score, everything)
    if score.error_cases:
        yield next_step("show", score.error_cases[0], "--run", score.run)


def _table_lines(found: Standings, everything: bool) -> Iterator[str]:
    for score in found.runs if found.runs[0].slices else ():
        yield from (*score_lines(score, everything), "")
    yield from (*table(_rows(found), right=[1]), *_remarks(found))


def _rows(found: Standings) -> Iterator[list[str]]:
    labels = (measure_label(name, found.runs[ranking.best].measures[name]) for name, ranking in found.measures.items())
    yield ["run", f"cases in {found.runs[0].split}", *(cell for label in labels for cell in (label, "gap to the best"))]
    for place, (name, score) in enumerate(zip(found.names, found.runs, strict=True)):
        part = score.info.log and "#" in name and score.info.log.part
        row = [f"{name}  {part}" if part else name, f"{score.cases:,}"]
        for measure, ranking in found.measures.items():
            own, gap = score.measures.get(measure), ranking.gaps[place]
            row.append(f"{figure(own.mean)} {interval_text(own.interval)}" if own else "")
            if gap:
                mark = " worse" * (gap.direction == "worse")
                row.append(f"{figure(gap.difference, signed=True)} {interval_text(gap.interval, signed=True)}{mark}")
            else:
                row.append("best" * (place == ranking.best and any(ranking.gaps)))
        yield row


def _remarks(found: Standings) -> Iterator[str]:
    for name, score in zip(found.names, found.runs, strict=True):
        yield from (f"{name} is {warning}" for warning in score.info.warnings)
        if score.left_out:
            yield f"left out for {name}: {coverage_text(score.left_out)}; a gap is on the cases that two runs share"
        yield from (
            f"errors of {name} in {each}: {errors_text(own)}" for each, own in score.measures.items() if own.errors
        )


def _csv(found: Standings) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(_CSV_HEADER)
    for place, (name, score) in enumerate(zip(found.names, found.runs, strict=True)):
        for measure, own in score.measures.items():
            gap = found.measures[measure].gaps[place]
            standing = (
                (gap.difference, *gap.interval, gap.direction)
                if gap
                else ("", "", "", "best" * (place == found.measures[measure].best))
            )
            writer.writerow(
                (
                    *map(spreadsheet_text, (name, score.run, measure)),
                    own.cases,
                    own.errors,
                    own.mean,
                    *own.interval,
                    *standing,
                )
            )
    return file.getvalue().encode(errors="backslashreplace")
