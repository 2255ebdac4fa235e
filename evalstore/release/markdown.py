"""A report as Markdown. Nothing here may depend on the machine, the clock, the folder or the names of refs."""

import re
from collections.abc import Iterator
from itertools import compress

from evalstore.cases.slices import THIN_SLICE
from evalstore.gate.rulings import Gate
from evalstore.release.text import bullets, plain, table
from evalstore.release.verdict import groups, verdict_details, verdict_opening
from evalstore.results.about import RunInfo
from evalstore.results.diff import Diff, Reply, replies
from evalstore.results.figures import MeasureDiff
from evalstore.results.score import error_cases
from evalstore.results.scored import Scored
from evalstore.results.wording import (
    MANY_SLICES,
    confusion_rows,
    coverage_text,
    diff_remarks,
    direction_text,
    errors_text,
    figure,
    interval_text,
    measure_label,
    total_text,
    usage_rows,
)
from evalstore.runs.record import Run
from evalstore.scorers.base import NO_MATCH, Scorer
from evalstore.text import as_text, counted, excerpt, some
from evalstore_objects import Hash

# Raise this with any change to the bytes: reports record it.
RENDERER_VERSION = 1
INPUTS_LINE = re.compile(rb"^Report inputs: `([0-9a-f]{64})`", re.MULTILINE)
_SIDES = ("Baseline", "Candidate")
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
    columns = [
        _about(run, info) for run, info in zip(pair.runs, (diff.baseline_info, diff.candidate_info), strict=True)
    ]
    rows = [[key, columns[0][key] or "none", columns[1][key] or "none"] for key in columns[0]]
    yield table(["", *_SIDES], rows)
    facts = [
        f"Split: {diff.split}, {counted(diff.cases, 'case')} compared",
        f"Dataset version now: {diff.dataset_version}",
        f"Inputs version now, of the cases compared: {pair.dataset.inputs_version_of(pair.shared)}",
    ]
    for side, gap, info in zip(
        _SIDES,
        (diff.baseline_left_out, diff.candidate_left_out),
        (diff.baseline_info, diff.candidate_info),
        strict=True,
    ):
        if gap:
            facts.append(f"Incomplete: the {side.lower()} leaves out {coverage_text(gap)}")
        if info.edited_while_running:
            facts.append(f"Edited while the {side.lower()} was running: {some(info.edited_while_running)}")
    facts += (f"Changed between the runs: {change.text()}" for change in diff.changed)
    yield bullets(facts)


def _about(run: Run, info: RunInfo) -> dict[str, str | None]:
    unknown = None if run.settings.definition else "not recorded"
    git = info.commit and f"{info.commit[:12]}{', with changes' * bool(info.dirty)}"
    return {
        "Run": info.id,
        "Origin": info.origin_text(),
        "Prompt": unknown or ", ".join(f"{path} ({name[:12]})" for path, name in sorted(run.prompt.files.items())),
        "Model": info.model_text() or unknown,
        "Code": unknown or (info.code and info.code[:12]),
        "Git commit": unknown or git,
        "Asked": f"{counted(info.cases, 'case')} in {info.split}, {counted(info.repeats, 'trial')} each",
        "Inputs version": info.inputs_version,
        "Dataset version when recorded": run.dataset.version,
        "Note": info.note,
    }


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
    moved = [f"{len(ids)}: {some(ids, _NAMED_IN_A_ROW)}" if ids else "0" for ids in (measure.better, measure.worse)]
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
    notes = [
        f"Errors of the {side.lower()} in {name}, each counted as the worst value: {errors_text(score)}"
        for name, measure in diff.measures.items()
        for side, score in zip(_SIDES, (measure.baseline_score, measure.candidate_score), strict=True)
        if score.errors
    ]
    for place, side in enumerate(_SIDES) if notes else ():
        if cases := error_cases(pair, place):
            notes.append(f"Cases with errors in the {side.lower()}: {some(cases, 50)}")
    notes += (remark for name, measure in diff.measures.items() for remark in diff_remarks(name, measure))
    notes += (f"To get what is missing: {command}" for command in diff.awaited)
    if diff.unpaired_measures:
        notes.append(f"Not compared, because only one run has them: {some(diff.unpaired_measures, 20)}")
    if notes:
        yield bullets(notes)


def _classes(diff: Diff) -> Iterator[str]:
    for name, measure in diff.measures.items():
        for side, score in zip(_SIDES, (measure.baseline_score, measure.candidate_score), strict=True):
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
    usages = diff.baseline_usage, diff.candidate_usage
    rows = {label.capitalize(): texts for label, *texts in usage_rows(usages)}
    rows.setdefault("Cost", ["unknown"] * 2)
    rows["Time in the system"] = ["unknown" if each.seconds is None else f"{each.seconds:.3f} s" for each in usages]
    for label, times in (
        ("Started", [diff.baseline_info.started, diff.candidate_info.started]),
        ("Finished", [run.settings.log.finished if run.settings.log else run.record.finished for run in pair.runs]),
    ):
        rows[label] = [re.sub(r"\.\d+", "", time or "unknown").replace("T", " ") for time in times]
    yield table(["", *_SIDES], ([label, *texts] for label, texts in rows.items()))


def _moved(pair: Scored, diff: Diff) -> Iterator[str]:
    yield "## Cases that moved"
    if not any(measure.better or measure.worse for measure in diff.measures.values()):
        yield "None."
    for name, measure in diff.measures.items():
        rows = _moved_rows(pair, name, measure)
        for direction, ids in (("Worse", measure.worse), ("Better", measure.better)):
            if ids:
                yield f"### {direction} in {plain(name)}: {counted(len(ids), 'case')}"
                yield table(
                    ["Case", *_SIDES, "Expected", "Baseline's answer", "Candidate's answer"], map(rows.__getitem__, ids)
                )


def _moved_rows(pair: Scored, name: str, diff: MeasureDiff) -> dict[str, list[str]]:
    moved = {*diff.better, *diff.worse}
    flags = [case in moved for case in pair.dataset.ids]
    before, after = (taken.per_case() for taken in pair.samples(name, list(compress(range(len(flags)), flags))))
    labels = (
        row
        for chunk in pair.dataset.select(flags, ("expected", "critical"))
        for row in zip(*chunk.values(), strict=True)
    )
    definition = pair.measures[0][name].scorer or {}
    extractor = Scorer(field=definition.get("field"), extract=definition.get("extract"))
    return {
        both.case: [
            both.case + " (critical)" * bool(critical),
            f"{old:.3g}",
            f"{new:.3g}",
            "" if expected is None else excerpt(expected),
            _answer(both.baseline, extractor),
            _answer(both.candidate, extractor),
        ]
        for both, old, new, (expected, critical) in zip(replies(pair, moved), before, after, labels, strict=True)
    }


def _answer(trials: list[Reply], extractor: Scorer) -> str:
    """The different answers among a case's trials."""
    answers = (f"error: {reply.error}" if reply.error else extractor.answers([reply.output])[0] for reply in trials)
    return some(
        list(dict.fromkeys("(no match)" if answer is NO_MATCH else excerpt(answer) for answer in answers)), 3, " / "
    )


def _method(pair: Scored, inputs: Hash) -> Iterator[str]:
    yield "## How to check this"
    definitions = [
        "- " + plain(f"Scorer {measure.name}: {as_text(measure.scorer or 'imported, not recomputed')}")
        for measure in pair.scores[0].measures
    ]
    if definitions:
        yield "\n".join(definitions)
    yield (
        "The difference is candidate − baseline, paired by case, with a case's trials averaged first. "
        + (f"Cases with the same {plain(pair.cluster)} count as one cluster. " if pair.cluster else "")
        + "`evalstore verify` with this file's name rebuilds it from the stored outputs."
    )
    yield f"Report inputs: `{inputs}`"
