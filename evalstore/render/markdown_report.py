"""A report's sections in Markdown. Nothing here may depend on the machine, the clock, the folder or refs' names."""

from collections.abc import Iterable, Iterator

from evalstore.analysis.diff import Diff
from evalstore.analysis.scored import Scored
from evalstore.cases.slices import THIN_SLICE
from evalstore.gate.verdict import Gate
from evalstore.render.answers import MovedCase, moved_cases
from evalstore.render.changes import change_text
from evalstore.render.diff import side_scores
from evalstore.render.diff_tables import report_grid, report_slices_grid
from evalstore.render.document import Bullets, Code, Grid, Heading, PageBlock, Paragraph
from evalstore.render.gate import group_grid
from evalstore.render.markdown import markdown_of
from evalstore.render.markdown_gate import verdict_details, verdict_opening
from evalstore.render.measures import confusion_grid
from evalstore.render.report import case_facts, cost_grid, measure_remarks, method_text, scorer_facts
from evalstore.render.runs import SIDES, settings_grid
from evalstore.render.slices import MANY_SLICES
from evalstore.render.tags import report_tags
from evalstore.text import counted
from evalstore_objects import Hash


def render_markdown(pair: Scored, gate: Gate, diff: Diff, inputs: Hash, *, is_earlier: bool) -> str:
    """The whole report. `verify` builds a pinned one again and compares the bytes, so its text must not change."""
    return markdown_of(_report(pair, gate, diff, inputs))


def _report(pair: Scored, gate: Gate, diff: Diff, inputs: Hash) -> Iterator[PageBlock]:
    yield Heading("Evaluation report", level=1)
    yield from verdict_opening(gate)
    yield from _runs(pair, diff)
    yield from verdict_details(gate)
    yield from _measures(pair, diff)
    yield from _classes(diff)
    yield from _slices(diff)
    yield from _groups(gate)
    yield from _usage(pair, diff)
    yield from _moved(pair, diff)
    yield from report_tags(pair, diff)
    yield from _method(pair, inputs)


def _runs(pair: Scored, diff: Diff) -> Iterator[PageBlock]:
    yield settings_grid(pair.runs, (diff.baseline_info, diff.candidate_info))
    changes = [f"Changed between the runs: {change_text(change)}" for change in diff.changed]
    yield Bullets(case_facts(pair, diff) + changes)


def _measures(pair: Scored, diff: Diff) -> Iterator[PageBlock]:
    yield Heading("Measures")
    yield report_grid(diff) if diff.measures else "There are no measures."
    if remarks := measure_remarks(pair, diff):
        yield Bullets(remarks)


def _classes(diff: Diff) -> Iterator[PageBlock]:
    for name, measure in diff.measures.items():
        for side, score in side_scores(measure):
            if score.classification:
                yield Heading(f"Classes in {name}: the {side}", level=3)
                yield confusion_grid(score.classification)


def _slices(diff: Diff) -> Iterator[PageBlock]:
    if diff.slices and diff.measures:
        yield Heading("Slices")
        yield f"A slice of fewer than {THIN_SLICE} cases is marked thin. {MANY_SLICES}"
    for field in diff.slices:
        for name in diff.measures:
            yield Heading(f"Slices of {name} by {field}", level=3)
            yield report_slices_grid(diff, name, field)


def _groups(gate: Gate) -> Iterator[PageBlock]:
    for group in gate.groups:
        yield Heading(f"Trials of the {group.name} cases")
        yield group_grid(group)


def _usage(pair: Scored, diff: Diff) -> Iterator[PageBlock]:
    yield Heading("Cost and time")
    yield "As recorded, for the cases compared."
    yield cost_grid(pair, diff)


def _moved(pair: Scored, diff: Diff) -> Iterator[PageBlock]:
    yield Heading("Cases that moved")
    if not any(measure.better or measure.worse for measure in diff.measures.values()):
        yield "None."
    moved = moved_cases(pair, {name: measure.worse + measure.better for name, measure in diff.measures.items()})
    for name, measure in diff.measures.items():
        for direction, ids in (("Worse", measure.worse), ("Better", measure.better)):
            if ids:
                yield Heading(f"{direction} in {name}: {counted(len(ids), 'case')}", level=3)
                yield _moved_grid(moved[name][case] for case in ids)


def _moved_grid(cases: Iterable[MovedCase]) -> Grid:
    rows = []
    for each in cases:
        label = f"{each.case} (critical)" if each.is_critical else each.case
        rows.append((label, *each.values, each.input, each.expected, *each.answers))
    return Grid(rows, ("Case", *SIDES, "Input", "Expected", "Baseline's answer", "Candidate's answer"))


def _method(pair: Scored, inputs: Hash) -> Iterator[PageBlock]:
    yield Heading("How to check this")
    if scorers := scorer_facts(pair):
        yield Bullets(scorers)
    rebuilds = " with this file's name rebuilds it from the stored outputs."
    yield Paragraph([f"{method_text(pair)} ", Code("evalstore verify"), rebuilds])
    yield Paragraph(["Report inputs: ", Code(inputs)])
