"""A report as Markdown. Nothing here may depend on the machine, the clock, the folder or the names of refs."""

from collections.abc import Iterator

from evalstore.analysis.diff import Diff
from evalstore.analysis.figures import MeasureDiff
from evalstore.analysis.scored import Scored
from evalstore.cases.slices import THIN_SLICE
from evalstore.gate.verdict import Gate
from evalstore.render import report as facts
from evalstore.render.markdown import bullets, plain, table
from evalstore.render.markdown_gate import groups, verdict_details, verdict_opening
from evalstore.render.report import SIDES
from evalstore.render.wording import MANY_SLICES, confusion_rows, direction_text, measure_label, total_text
from evalstore.stats.figures import figure, interval_text
from evalstore.text import counted, some
from evalstore_objects import Hash

_NAMED_IN_A_ROW = 5


def render_markdown(pair: Scored, gate: Gate, diff: Diff, inputs: Hash) -> str:
    sections = (
        ["# Evaluation report"],
        verdict_opening(gate),
        _runs(pair, diff),
        verdict_details(gate),
        _measures(pair, diff),
        _classes(diff),
        _slices(diff),
        groups(gate),
        _usage(pair, diff),
        _moved(pair, diff),
        _method(pair, inputs),
    )
    return "\n\n".join(block for section in sections for block in section) + "\n"


def _runs(pair: Scored, diff: Diff) -> Iterator[str]:
    yield table(["", *SIDES], facts.run_rows(pair.runs, (diff.baseline_info, diff.candidate_info)))
    changes = (f"Changed between the runs: {change.text()}" for change in diff.changed)
    yield bullets([*facts.case_facts(pair, diff), *changes])


_FIGURES = ("Baseline", "Candidate", "Difference", "95% interval", "Better", "Worse")


def _figures(measure: MeasureDiff, *, intervals: bool) -> list[str]:
    totals = [
        " ".join(
            [
                figure(score.mean),
                *[f"({total_text(score)})"] * (score.passed is not None),
                *[interval_text(score.interval)] * intervals,
            ]
        )
        for score in (measure.baseline_score, measure.candidate_score)
    ]
    moved = [f"{len(ids)} ({some(ids, _NAMED_IN_A_ROW)})" if ids else "0" for ids in (measure.better, measure.worse)]
    return [*totals, figure(measure.difference, signed=True), interval_text(measure.interval, signed=True), *moved]


def _measures(pair: Scored, diff: Diff) -> Iterator[str]:
    yield "## Measures"
    rows = [
        [
            measure_label(name, measure.baseline_score),
            *_figures(measure, intervals=True),
            direction_text(measure),
            measure.method,
        ]
        for name, measure in diff.measures.items()
    ]
    yield table(["Measure", *_FIGURES, "Candidate is", "Method"], rows) if rows else "There are no measures."
    if notes := facts.measure_notes(pair, diff):
        yield bullets(notes)


def _classes(diff: Diff) -> Iterator[str]:
    for name, measure in diff.measures.items():
        for side, score in zip(SIDES, (measure.baseline_score, measure.candidate_score), strict=True):
            if score.classification:
                header, *rows = confusion_rows(score.classification)
                yield from (f"### Classes in {plain(name)}: the {side.lower()}", table(header, rows))


def _slices(diff: Diff) -> Iterator[str]:
    if diff.slices and diff.measures:
        yield from ("## Slices", f"A slice of fewer than {THIN_SLICE} cases is marked thin. {MANY_SLICES}")
    for field, slices in diff.slices.items():
        for name in diff.measures:
            yield f"### Slices of {plain(name)} by {plain(field)}"
            found = ((label, part.measures[name]) for label, part in slices.items() if name in part.measures)
            rows = (
                [
                    label,
                    f"{(cases := own.candidate_score.cases)}{' (thin)' * (cases < THIN_SLICE)}",
                    *_figures(own, intervals=False),
                    direction_text(own),
                ]
                for label, own in found
            )
            yield table([field, "Cases", *_FIGURES, "Candidate is"], rows)


def _usage(pair: Scored, diff: Diff) -> Iterator[str]:
    yield "## Cost and time"
    yield "As recorded, for the cases compared."
    yield table(["", *SIDES], facts.cost_rows(pair, diff))


def _moved(pair: Scored, diff: Diff) -> Iterator[str]:
    yield "## Cases that moved"
    if not any(measure.better or measure.worse for measure in diff.measures.values()):
        yield "None."
    moved = facts.moved_cases(pair, {name: each.worse + each.better for name, each in diff.measures.items()})
    for name, measure in diff.measures.items():
        for direction, ids in (("Worse", measure.worse), ("Better", measure.better)):
            if ids:
                yield f"### {direction} in {plain(name)}: {counted(len(ids), 'case')}"
                rows = (
                    [
                        each.case + " (critical)" * each.is_critical,
                        *each.values,
                        each.input,
                        each.expected,
                        *each.answers,
                    ]
                    for each in map(moved[name].__getitem__, ids)
                )
                yield table(["Case", *SIDES, "Input", "Expected", "Baseline's answer", "Candidate's answer"], rows)


def _method(pair: Scored, inputs: Hash) -> Iterator[str]:
    yield "## How to check this"
    if scorers := facts.scorer_facts(pair):
        yield bullets(scorers)
    check = "`evalstore verify` with this file's name rebuilds it from the stored outputs."
    yield f"{plain(facts.method_text(pair))} {check}"
    yield f"Report inputs: `{inputs}`"
