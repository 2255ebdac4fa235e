"""Reports: their stored inputs, their bytes, and pins."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Annotated, Literal, NamedTuple, TypeAlias

from msgspec import Meta, Struct
from msgspec.structs import replace

from evalstore.analysis.comparison import Comparison, comparison
from evalstore.analysis.diff import Diff
from evalstore.analysis.figures import MeasureDiff
from evalstore.analysis.samples import sample
from evalstore.analysis.scored import Scored
from evalstore.analysis.standings import Standings
from evalstore.analysis.tag_counts import fields_and_kinds, kinds_in
from evalstore.cases.dataset import Dataset
from evalstore.cases.slices import slice_column
from evalstore.gate.decision import GateInputs, apply_gate
from evalstore.gate.verdict import GATE_VERSION, Verdict
from evalstore.render.comparison_report import comparison_blocks, comparison_doubts
from evalstore.render.diff import run_doubts
from evalstore.render.document import Code, Paragraph
from evalstore.render.markdown import markdown_of
from evalstore.render.markdown_report import render_markdown
from evalstore.runs.record import Run
from evalstore.scorers.alignment import NETWORK_ERROR
from evalstore.scorers.measures import Scores
from evalstore.scorers.tags import Annotation
from evalstore.stats.figures import earlier_rounding
from evalstore.stats.intervals import STATISTICS_VERSION, Method
from evalstore.store.store import Store
from evalstore_objects import Hash, InputError, ObjectStore, canonical, hash_of

# Also the kind of the object that holds a report's text.
Format: TypeAlias = Literal["markdown", "html"]

# Raise one with any change to its bytes: reports record it.
RENDERER_VERSIONS: dict[Format, int] = {"markdown": 3, "html": 2}
# These have the first layout, around version 1 of the gate. Their pins are still rebuilt.
_EARLIER_RENDERERS: dict[Format, int] = {"markdown": 2, "html": 1}
INPUTS_LINE = re.compile(rb"^Report inputs: (?:`|<code>)([0-9a-f]{64})", re.MULTILINE)


class ReportInputs(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Each of `scores` names its run, its dataset and its scorers: of two, the baseline's first."""

    scores: Annotated[tuple[Hash, ...], Meta(min_length=2)]
    splits: list[str]
    by: list[str]
    method: Method
    cluster: str | None
    terms: GateInputs
    statistics: int
    renderer: int
    format: Format = "markdown"
    # For each run, the tags, classes and notes that its trials had then.
    annotations: list[list[tuple[int, Annotation]]] = []

    @property
    def has_earlier_renderer(self) -> bool:
        return self.renderer == _EARLIER_RENDERERS[self.format]

    @property
    def has_known_renderer(self) -> bool:
        return self.has_earlier_renderer or self.renderer == RENDERER_VERSIONS[self.format]


class ReportRecord(Struct, frozen=True):
    inputs: Hash
    text: Hash


class Rendering(NamedTuple):
    text: bytes
    verdict: Verdict | None
    reasons: list[str]
    doubts: list[str]
    diff: Diff | None = None
    comparison: Comparison | None = None


class Report(Struct, frozen=True, kw_only=True):
    """On two runs, it has a `verdict` and a `diff`. On more, it has `standings` and `differences` instead."""

    hash: Hash
    inputs: Hash
    pin: str | None
    # A report on logs is stored only if it is pinned.
    is_stored: bool
    verdict: Verdict | None
    reasons: list[str]
    # The one that was not asked for is empty.
    markdown: str
    html: str
    diff: Diff | None
    standings: Standings | None
    # By measure, by run, and by the run that it is held against.
    differences: dict[str, dict[str, dict[str, MeasureDiff]]]

    @property
    def content(self) -> bytes:
        return (self.html or self.markdown).encode()


def stored_text(objects: ObjectStore, record: ReportRecord) -> bytes:
    return objects.get(record.text, objects.load(record.inputs, "report-inputs", ReportInputs).format)


def stored_pair(objects: ObjectStore, inputs: ReportInputs) -> Scored:
    scores = [objects.load(name, "scores", Scores) for name in inputs.scores]
    runs, dataset = [Run(objects, own.run) for own in scores], Dataset(objects, scores[0].dataset)
    by_run = {run.hash: dict(own) for run, own in zip(runs, inputs.annotations, strict=False)}

    def annotate(chosen: Sequence[Run], _: Dataset) -> list[dict[int, Annotation]]:
        return [by_run.get(run.hash, {}) for run in chosen]

    return Scored(runs, scores, dataset, set(inputs.splits), inputs.method, inputs.cluster, annotate)


def statistics_version(pair: Scored) -> int:
    """The oldest that gives today's figures for these runs, so that a pin is rebuilt for as long as it can be.

    Version 2 changed what unknowns count as, and the corrected figures of clustered cases.
    """
    for scores in pair.scores:
        if NETWORK_ERROR in scores.states:
            return STATISTICS_VERSION
        for measure in scores.measures:
            was_unknown = measure.labels and any(each.before is None for each in measure.overruled)
            if sample(scores, measure, pair.rows).unknown or was_unknown or (measure.labels and pair.cluster):
                return STATISTICS_VERSION
    return 1


def render(pair: Scored, inputs: ReportInputs) -> Rendering:
    encoded = canonical.encode(inputs)
    # As they read back from the store, where keys are sorted.
    terms = canonical.decode_as(encoded, ReportInputs).terms
    if len(pair.runs) > 2:
        return _render_comparison(pair, inputs, terms, hash_of("report-inputs", encoded))
    with earlier_rounding() if inputs.has_earlier_renderer else nullcontext():
        return _render_pair(pair, inputs, terms, hash_of("report-inputs", encoded))


def _render_pair(pair: Scored, inputs: ReportInputs, terms: GateInputs, name: Hash) -> Rendering:
    version = 1 if inputs.has_earlier_renderer else GATE_VERSION
    by = [*inputs.by, *(f"failure.{kind}" for kind in kinds_in(pair))]
    gate = apply_gate(pair, terms, [run.id for run in pair.runs], by, version)
    assert gate.diff
    write = render_markdown
    if inputs.format == "html":
        from evalstore.render.html import render_html as write  # Brings Jinja, which is slow to import.
    shown = _as_earlier(gate.diff) if inputs.has_earlier_renderer else gate.diff
    text = write(pair, gate, shown, name, is_earlier=inputs.has_earlier_renderer)
    return Rendering(text.encode(), gate.verdict, gate.reasons, list(run_doubts(gate.diff)), diff=gate.diff)


def _render_comparison(scored: Scored, inputs: ReportInputs, terms: GateInputs, name: Hash) -> Rendering:
    found = comparison(scored, inputs.by)
    blocks = list(comparison_blocks(scored, found, terms))
    if inputs.format == "html":
        from evalstore.render.html import templates  # Brings Jinja, which is slow to import.

        text = templates().get_template("comparison.html").render(blocks=blocks, inputs=name, links=None)
    else:
        text = markdown_of([*blocks, Paragraph(["Report inputs: ", Code(name)])])
    return Rendering(text.encode(), None, [], comparison_doubts(found.standings, terms), comparison=found)


def _as_earlier(diff: Diff) -> Diff:
    """The earlier renderer's reports do not say that a total of tokens lacks some trials."""
    before, after = (replace(usage, uncounted=0) for usage in (diff.baseline_usage, diff.candidate_usage))
    return replace(diff, baseline_usage=before, candidate_usage=after)


def make_report(store: Store, pair: Scored, terms: GateInputs, by: Sequence[str], form: Format) -> Report:
    # Only `min_kappa` reads the labels' keys, so they are no part of any other report's inputs.
    scores = pair.scores if terms.rules.min_kappa else map(_without_label_keys, pair.scores)
    with store.objects.writing() as writer:
        inputs = ReportInputs(
            scores=tuple(writer.save("scores", own) for own in scores),
            splits=sorted(pair.splits),
            by=[slice_column(pair.dataset, field) for field in fields_and_kinds(pair, by)[0]],
            method=pair.method,
            cluster=pair.cluster,
            terms=terms,
            statistics=statistics_version(pair),
            renderer=RENDERER_VERSIONS[form],
            format=form,
            annotations=[sorted(own.items()) for own in pair.annotations] if any(pair.annotations) else [],
        )
    return save_report(store, pair, inputs)


def _without_label_keys(scores: Scores) -> Scores:
    return replace(scores, measures=[replace(measure, label_keys=[]) for measure in scores.measures])


def save_report(store: Store, pair: Scored, inputs: ReportInputs) -> Report:
    rendering = render(pair, inputs)
    text = rendering.text
    with store.objects.writing() as writer:
        record = ReportRecord(writer.save("report-inputs", inputs), writer.put(inputs.format, text))
        name = writer.save("report", record)
        writer.flush()
        store.reports.bind(record.inputs, name, "report")
    return Report(
        hash=name,
        inputs=record.inputs,
        pin=None,
        is_stored=not store.is_scratch,
        verdict=rendering.verdict,
        reasons=rendering.reasons,
        markdown=text.decode() if inputs.format == "markdown" else "",
        html=text.decode() if inputs.format == "html" else "",
        diff=rendering.diff,
        standings=rendering.comparison.standings if rendering.comparison else None,
        differences=rendering.comparison.by_run() if rendering.comparison else {},
    )


def pinned_inputs(store: Store, pin: Hash) -> ReportInputs:
    return store.objects.load(store.objects.load(pin, "report", ReportRecord).inputs, "report-inputs", ReportInputs)


def in_format(objects: ObjectStore, inputs: ReportInputs, form: Format) -> ReportInputs:
    """The same report in either form. A pin keeps its words and its verdict, as long as its renderer is known."""
    renderers = _EARLIER_RENDERERS if inputs.has_earlier_renderer else RENDERER_VERSIONS
    statistics = statistics_version(stored_pair(objects, inputs))
    return replace(inputs, format=form, renderer=renderers[form], statistics=statistics)


def pin_report(store: Store, name: str, report: Report) -> None:
    if (bound := store.pins.bind(name, report.hash, "pin")) != report.hash:
        ours, theirs = (in_format(store.objects, pinned_inputs(store, each), "html") for each in (report.hash, bound))
        theirs = replace(theirs, renderer=ours.renderer)
        hint = f"it is this one in another form; write any form with: evalstore report {name} --out FILE"
        raise InputError(
            f"the pin {name} already names another report, and a pin never moves",
            hint if ours == theirs else "choose a new name",
        )
