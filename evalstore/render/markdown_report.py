"""A report's sections in Markdown. Nothing here may depend on the machine, the clock, the folder or refs' names."""

from collections.abc import Iterator

from evalstore.analysis.diff import Diff
from evalstore.analysis.moves import most_explained, moved_lists
from evalstore.analysis.scored import Scored
from evalstore.cases.slices import THIN_SLICE
from evalstore.gate.verdict import Gate
from evalstore.render.changes import change_text
from evalstore.render.diff import diff_scope_remarks, side_scores
from evalstore.render.diff_tables import report_grid, report_slices_grid
from evalstore.render.document import Bullets, Code, Grid, Heading, PageBlock, Paragraph
from evalstore.render.earlier_rows import MovedCase, moved_cases
from evalstore.render.gate import group_grid
from evalstore.render.markdown import markdown_of
from evalstore.render.markdown_gate import verdict_details, verdict_opening
from evalstore.render.measures import confusion_grid
from evalstore.render.moved_rows import MovedRow, moved_rows
from evalstore.render.report import case_facts, cost_grid, measure_remarks, method_text, scorer_facts
from evalstore.render.runs import SIDES, settings_grid
from evalstore.render.slices import EARLIER_MANY_SLICES, MANY_SLICES
from evalstore.render.tags import report_tags
from evalstore.text import counted
from evalstore_objects import Hash

_MOVED_HEADER = ("Case", *SIDES, "Input", "Expected", "Baseline's answer", "Candidate's answer")
_CELL_WIDTH = 160
_MOST_ROWS = 2000


def render_markdown(pair: Scored, gate: Gate, diff: Diff, inputs: Hash, *, is_earlier: bool) -> str:
    """The whole report. `verify` builds a pinned one again and compares the bytes, so its text must not change."""
    return markdown_of(_report(pair, gate, diff, inputs, is_earlier))


def _report(pair: Scored, gate: Gate, diff: Diff, inputs: Hash, is_earlier: bool) -> Iterator[PageBlock]:
    yield Heading("Evaluation report", level=1)
    yield from verdict_opening(gate)
    yield from _runs(pair, diff, is_earlier)
    yield from verdict_details(gate)
    yield from _measures(pair, diff, is_earlier)
    yield from _classes(diff)
    yield from _slices(diff, EARLIER_MANY_SLICES if is_earlier else MANY_SLICES)
    yield from _groups(gate)
    yield from _usage(pair, diff, is_earlier)
    yield Heading("Cases that moved")
    if not any(measure.better or measure.worse for measure in diff.measures.values()):
        yield "None."
    yield from _earlier_moved(pair, diff) if is_earlier else _moved(pair, diff)
    yield from report_tags(pair, diff)
    yield from _method(pair, inputs)


def _runs(pair: Scored, diff: Diff, is_earlier: bool) -> Iterator[PageBlock]:
    yield settings_grid(pair.runs, (diff.baseline_info, diff.candidate_info), is_earlier=is_earlier)
    changes = [f"Changed between the runs: {change_text(change)}" for change in diff.changed]
    yield Bullets(case_facts(pair, diff) + changes)


def _measures(pair: Scored, diff: Diff, is_earlier: bool) -> Iterator[PageBlock]:
    yield Heading("Measures")
    yield report_grid(diff) if diff.measures else "There are no measures."
    scopes = [] if is_earlier else list(diff_scope_remarks(diff))
    if remarks := scopes + measure_remarks(pair, diff):
        yield Bullets(remarks)


def _classes(diff: Diff) -> Iterator[PageBlock]:
    for name, measure in diff.measures.items():
        for side, score in side_scores(measure):
            if score.classification:
                yield Heading(f"Classes in {name}: the {side}", level=3)
                yield confusion_grid(score.classification)


def _slices(diff: Diff, correction: str) -> Iterator[PageBlock]:
    if diff.slices and diff.measures:
        yield Heading("Slices")
        yield f"A slice of fewer than {THIN_SLICE} cases is marked thin. {correction}"
    for field in diff.slices:
        for name in diff.measures:
            yield Heading(f"Slices of {name} by {field}", level=3)
            yield report_slices_grid(diff, name, field)


def _groups(gate: Gate) -> Iterator[PageBlock]:
    for group in gate.groups:
        yield Heading(f"Trials of the {group.name} cases")
        yield group_grid(group)


def _usage(pair: Scored, diff: Diff, is_earlier: bool) -> Iterator[PageBlock]:
    yield Heading("Cost and time")
    yield "As recorded, for the cases compared."
    yield cost_grid(pair, diff, is_earlier=is_earlier)


def _moved(pair: Scored, diff: Diff) -> Iterator[PageBlock]:
    lists, most = moved_lists(pair, diff.measures, _MOST_ROWS), most_explained(diff.measures)
    rows = {(row.measure, row.case): row._replace(trials=None) for row in moved_rows(pair, lists, _CELL_WIDTH, most)}
    for name, direction, moves in lists:
        ids = diff.measures[name].worse if direction == "worse" else diff.measures[name].better
        yield Heading(f"{direction.capitalize()} in {name}: {counted(len(ids), 'case')}", level=3)
        listed = [rows[name, move.case] for move in moves]
        cells = [(*_cells(row), *_named_answers(row), row.evidence[1]) for row in listed]
        yield Grid(cells, (*_MOVED_HEADER, "Evidence for the candidate's score"))
        if len(moves) > most:
            yield Paragraph([f"The first {most:,} have their evidence. ", Code("evalstore show"), " gives it for any."])
        if rest := ids[len(moves) :]:
            yield f"And {len(rest):,} more: {', '.join(rest)}"


def _earlier_moved(pair: Scored, diff: Diff) -> Iterator[PageBlock]:
    moved = moved_cases(pair, {name: measure.worse + measure.better for name, measure in diff.measures.items()})
    for name, measure in diff.measures.items():
        for direction, ids in (("Worse", measure.worse), ("Better", measure.better)):
            if ids:
                yield Heading(f"{direction} in {name}: {counted(len(ids), 'case')}", level=3)
                yield Grid([(*_cells(moved[name][case]), *moved[name][case].answers) for case in ids], _MOVED_HEADER)


def _cells(row: MovedCase | MovedRow) -> tuple[str, ...]:
    label = f"{row.case} (critical)" if row.is_critical else row.case
    return label, *row.values, row.input, row.expected


def _named_answers(row: MovedRow) -> list[str]:
    return [
        f"trial {label}: {text}" if label else text for label, text in zip(row.trial_labels, row.answers, strict=True)
    ]


def _method(pair: Scored, inputs: Hash) -> Iterator[PageBlock]:
    yield Heading("How to check this")
    if scorers := scorer_facts(pair):
        yield Bullets(scorers)
    rebuilds = " with this file's name rebuilds it from the stored outputs."
    yield Paragraph([f"{method_text(pair)} ", Code("evalstore verify"), rebuilds])
    yield Paragraph(["Report inputs: ", Code(inputs)])
