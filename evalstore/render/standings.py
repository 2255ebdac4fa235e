"""Several runs in one table, each with its paired gap to the best. Pinned reports hold these texts too."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.gate.wording import coverage_text
from evalstore.render.document import BLANK, Block, Extent, Grid
from evalstore.render.markdown import markdown_of
from evalstore.render.measures import errors_text, known_mean_text, measure_label, scope_remarks, score_cells
from evalstore.render.runs import in_split, model_text, totals_text
from evalstore.render.score import score_blocks
from evalstore.stats.figures import figure, interval_text, money
from evalstore.text import some, spreadsheet_text

if TYPE_CHECKING:
    from evalstore.analysis.standings import Ranking, Standings

BRACKETS = "Brackets hold 95% intervals. Gaps are paired by case."

_CSV_HEADER = "name,run,measure,cases,errors,mean,low,high,gap,gap_low,gap_high,standing\n"


def describe_standings(standings: Standings, extent: Extent) -> Iterator[Block]:
    """The table has no room for slices or failing cases, so with those each run's own score comes first."""
    if lines := list(leaders(standings)):
        yield from lines
        yield BLANK
    first = standings.runs[0]
    if first.slices or first.tags or first.failing:
        for score in standings.runs:
            yield from score_blocks(score, extent)
            yield BLANK
    yield _grid(standings)
    yield from standings_remarks(standings)


def standings_markdown(standings: Standings) -> str:
    return markdown_of([*leaders(standings), shared_grid(standings), BRACKETS, *standings_remarks(standings)])


def leaders(standings: Standings) -> Iterator[str]:
    """For each measure, the best run and those that it is not shown to beat."""
    for measure, ranking in standings.measures.items():
        gaps = [(name, gap) for name, gap in zip(standings.names, ranking.gaps, strict=True) if gap]
        if not gaps:
            continue
        groups: dict[str, list[str]] = {"tied with": [], "not clearly ahead of": [], "clearly ahead of": []}
        for name, gap in gaps:
            if gap.direction == "worse":
                groups["clearly ahead of"].append(name)
            else:
                groups["not clearly ahead of" if gap.difference else "tied with"].append(name)
        relations = "; ".join(f"{relation} {some(names)}" for relation, names in groups.items() if names)
        yield f"best in {measure}: {standings.names[ranking.best]}, {relations}"


def shared_grid(standings: Standings) -> Grid:
    """For readers who do not know the systems by name, it has their models too."""
    grid, models = _grid(standings), [model_text(score.info) for score in standings.runs]
    if len(set(models)) == 1:
        return grid
    rows = [[name, model or "", *rest] for (name, *rest), model in zip(grid.rows, models, strict=True)]
    return Grid(rows, [grid.header[0], "model", *grid.header[1:]])


def _grid(standings: Standings) -> Grid:
    header = ["run", f"cases{in_split(standings.runs[0].split)}"]
    for measure, ranking in standings.measures.items():
        header += [measure_label(measure, standings.runs[ranking.best].measures[measure]), "gap to the best"]
    has_costs = any(score.usage.known_cost is not None for score in standings.runs)
    if has_costs:
        header.append("total cost")
    has_unequal_repeats = len({score.info.repeats for score in standings.runs}) > 1
    rows = []
    for place, (name, score) in enumerate(zip(standings.names, standings.runs, strict=True)):
        part = score.info.log and "#" in name and score.info.log.part
        cases = f"{score.cases:,} × {score.info.repeats}" if has_unequal_repeats else f"{score.cases:,}"
        row = [f"{name}  {part}" if part and name.rpartition("#")[2].isdecimal() else name, cases]
        for measure, ranking in standings.measures.items():
            own = score.measures.get(measure)
            row += [score_cells(measure, own).mean_with_interval if own else "", _gap_text(ranking, place)]
        if has_costs:
            row.append("unknown" if score.usage.cost is None else money(score.usage.cost))
        rows.append(row)
    return Grid(rows, header, right=[1])


def _gap_text(ranking: Ranking, place: int) -> str:
    if gap := ranking.gaps[place]:
        text = f"{figure(gap.difference, signed=True)} {interval_text(gap.interval, signed=True)}"
        return f"{text} worse" if gap.direction == "worse" else text
    return "best" if place == ranking.best and any(ranking.gaps) else ""


def standings_remarks(standings: Standings) -> Iterator[str]:
    for measure, ranking in standings.measures.items():
        best = standings.runs[ranking.best]
        yield from scope_remarks({measure: best.measures[measure].cases}, best.cases)
    for name, score in zip(standings.names, standings.runs, strict=True):
        for warning in score.info.warnings:
            yield f"{name} is {warning}"
        if totals := totals_text(score.info):
            yield f"{name} has {totals}"
        if score.left_out:
            yield f"left out for {name}: {coverage_text(score.left_out)}; gaps use the cases that both runs have"
        for measure, own in score.measures.items():
            if own.errors:
                yield f"errors of {name} in {measure}: {errors_text(own)}"
            if known := known_mean_text(own):
                yield f"{measure} of {name}: {known}"


def standings_csv(standings: Standings) -> bytes:
    """A row for each run and measure, with the numbers unrounded."""
    file = io.StringIO()
    file.write(_CSV_HEADER)
    writer = csv.writer(file, lineterminator="\n")
    for place, (name, score) in enumerate(zip(standings.names, standings.runs, strict=True)):
        for measure, own in score.measures.items():
            names = map(spreadsheet_text, (name, score.run, measure))
            standing = _csv_standing(standings.measures[measure], place)
            writer.writerow([*names, own.cases, own.errors, own.mean, *(own.interval or (None, None)), *standing])
    return file.getvalue().encode(errors="backslashreplace")


def _csv_standing(ranking: Ranking, place: int) -> list[float | str]:
    if gap := ranking.gaps[place]:
        return [gap.difference, *gap.interval, gap.direction]
    return ["", "", "", "best" if place == ranking.best and (any(ranking.gaps) or len(ranking.gaps) == 1) else ""]
