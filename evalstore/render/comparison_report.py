"""A report on three or more runs. Nothing here may depend on the machine, the clock, the folder or refs' names."""

from collections.abc import Iterator

from evalstore.analysis.comparison import Comparison
from evalstore.analysis.scored import Scored
from evalstore.analysis.standings import Standings
from evalstore.cases.slices import THIN_SLICE
from evalstore.gate.decision import GateInputs
from evalstore.render.diff_tables import diff_cells
from evalstore.render.document import Bullets, Code, Grid, Heading, PageBlock, Paragraph
from evalstore.render.gate import holdout_text
from evalstore.render.measures import score_cells
from evalstore.render.report import scorer_facts
from evalstore.render.runs import in_split, origin_text, settings_grid
from evalstore.render.standings import BRACKETS, leaders, shared_grid, standings_remarks
from evalstore.render.usage import compared_usage_rows
from evalstore.stats.figures import figure, interval_text
from evalstore.text import counted, some


def comparison_blocks(scored: Scored, comparison: Comparison, terms: GateInputs) -> Iterator[PageBlock]:
    """All but the last line, which names the report's inputs."""
    table = comparison.standings
    yield Heading(f"Comparison of {len(table.runs)} runs", level=1)
    yield from leaders(table)
    yield shared_grid(table)
    yield BRACKETS
    if terms.holdout:
        yield f"Holdout: {holdout_text(terms.holdout)}."
    if doubts := comparison_doubts(table, terms):
        yield Bullets(doubts)
    yield from _pairs(comparison)
    yield from _slices(table)
    if rows := compared_usage_rows([score.usage for score in table.runs]):
        yield Heading("Cost and time")
        yield Grid([[label.capitalize(), *texts] for label, *texts in rows], ("", *table.names))
    yield from _method(scored, table)


def comparison_doubts(table: Standings, terms: GateInputs) -> list[str]:
    """What a reader should know of the runs before relying on the table."""
    doubts = [*(f"verify finds a fault: {fault}" for fault in terms.faults), *standings_remarks(table)]
    for name, score in zip(table.names, table.runs, strict=True):
        if score.info.origin == "amended":
            doubts.append(f"{name} was {origin_text(score.info)}")
        if score.usage.truncated:
            doubts.append(f"{counted(score.usage.truncated, 'answer')} of {name} reached the limit on tokens")
        if score.info.edited_while_running:
            doubts.append(f"edited while {name} was running: {some(score.info.edited_while_running)}")
        for measure, own in score.measures.items():
            if own.overruled:
                doubts.append(f"people overruled {counted(len(own.overruled), 'grade')} of {name} in {measure}")
            if own.corrected:
                value = f"{figure(own.corrected.value)} {interval_text(own.corrected.interval)}"
                doubts.append(f"{measure} of {name} is {value}, as people's labels correct the judge")
    return doubts


def _pairs(comparison: Comparison) -> Iterator[PageBlock]:
    if not any(comparison.pairs.values()):
        return
    yield Heading("Differences")
    yield (
        "Each interval is for its own pair. A run is called better or worse only after correcting for multiple "
        "comparisons."
    )
    header = ("Run", "Against", "Difference", "95% interval", "Cases better", "Cases worse", "Run is", "Method")
    for measure, pairs in comparison.pairs.items():
        rows = []
        for pair in pairs:
            cells = diff_cells(measure, pair.diff)
            figures = cells.difference, cells.interval, cells.better.grouped_number, cells.worse.grouped_number
            rows.append((pair.run, pair.against, *figures, cells.direction, cells.method))
        if rows:
            yield Heading(f"Differences in {measure}", level=3)
            yield Grid(rows, header)


def _slices(table: Standings) -> Iterator[PageBlock]:
    fields = table.runs[0].slices
    if fields and table.measures:
        yield Heading("Slices")
        yield f"A slice of fewer than {THIN_SLICE} cases is marked thin."
    for field in fields:
        for measure in table.measures:
            labels = dict.fromkeys(label for score in table.runs for label in score.slices[field])
            if rows := list(filter(None, (_slice_row(table, field, label, measure) for label in labels))):
                yield Heading(f"Slices of {measure} by {field}", level=3)
                yield Grid(rows, (field, "Cases", *table.names))


def _slice_row(table: Standings, field: str, label: str, measure: str) -> list[str]:
    """Empty where the measure applies to none of the slice's cases."""
    parts = [score.slices[field].get(label) for score in table.runs]
    scores = [part.measures.get(measure) if part else None for part in parts]
    sizes = [own.cases for own in scores if own]
    if not sizes:
        return []
    fewest, most = min(sizes), max(sizes)
    size = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    cells = [score_cells(measure, own).mean_with_interval if own else "" for own in scores]
    return [label, f"{size} (thin)" if fewest < THIN_SLICE else size, *cells]


def _method(scored: Scored, table: Standings) -> Iterator[PageBlock]:
    yield Heading("How to check this")
    yield Grid(settings_grid(scored.runs, [score.info for score in table.runs]).rows, ("", *table.names))
    cases = f"{counted(scored.cases, 'case')}{in_split(scored.split)}"
    yield Bullets([f"The runs share {cases}", f"Dataset version now: {scored.dataset.version}", *scorer_facts(scored)])
    clusters = f" Cases with the same {scored.cluster} count as one cluster." if scored.cluster else ""
    yield f"Differences are paired by case, with a case's trials averaged first.{clusters}"
    yield Paragraph(
        [
            "With this report's bundle, ",
            Code("evalstore verify BUNDLE FILE"),
            " rebuilds this file from the stored outputs, and ",
            Code("evalstore clone BUNDLE FOLDER"),
            " gives every answer to read.",
        ]
    )
