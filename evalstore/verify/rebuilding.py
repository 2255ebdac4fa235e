"""Do the saved outputs give the stored scores and reports again? Only built-in code is run."""

from itertools import zip_longest

from evalstore.analysis.scored import Scored
from evalstore.cases.dataset import Dataset
from evalstore.reports.report import (
    ReportInputs,
    ReportRecord,
    render,
    statistics_version,
    stored_pair,
)
from evalstore.runs.record import Run
from evalstore.scorers.measures import Measure, Scores
from evalstore.scorers.protocol import SCORERS_VERSION
from evalstore.scorers.registry import pure_scorer_of
from evalstore.scorers.stored import rescored
from evalstore.store.store import Store
from evalstore.text import naturally, quoted, some
from evalstore.verify.findings import Findings, Rebuilt
from evalstore_objects import Hash, InputError, ObjectStore

_RESCORE = (
    "delete the store's cache folder, so that runs are scored afresh; do not trust a report built on these scores"
)


def check_scores(store: Store, name: Hash, findings: Findings) -> None:
    stored = store.objects.load(name, "scores", Scores)
    run = Run(store.objects, stored.run)
    if stored.version > SCORERS_VERSION:
        findings.skip(run.id, f"its stored scores {name[:12]} are from a later version of the scorers")
        return
    findings.count("scores", name)
    fresh = rescored(store, stored)
    if (fresh.states, fresh.repeats) != (stored.states, stored.repeats):
        problem = f"its stored scores {name[:12]} disagree with its outputs on which cases were answered"
        findings.fault(run.id, problem, _RESCORE)
        return
    # In the cache, a scorer's measure and an imported one may have the same name.
    recomputed = {(measure.name, measure.scorer is None): measure for measure in fresh.measures}
    for measure in stored.measures:
        if measure.is_imported:
            findings.skip(run.id, f"the scores {measure.name} were imported, and cannot be recomputed")
        if (again := recomputed.get((measure.name, measure.scorer is None))) is None:
            findings.skip(run.id, _why_not_recomputed(measure))
        elif again != measure:
            ids, pairs = Dataset(store.objects, stored.dataset).ids, zip(measure.values, again.values, strict=False)
            cases = naturally({ids[trial // run.repeats] for trial, (old, new) in enumerate(pairs) if old != new})
            where = f", in {some(cases)}" if cases else ""
            scores = f"its stored scores {name[:12]} for {measure.name}"
            if stored.version < SCORERS_VERSION and _reads_outputs(measure):
                findings.skip(run.id, f"{scores} are from an earlier version of the scorers; this one differs{where}")
            else:
                findings.fault(run.id, f"its outputs do not reproduce {scores}{where}", _RESCORE)


def _reads_outputs(measure: Measure) -> bool:
    return not measure.is_imported and not measure.option("of")


def _why_not_recomputed(measure: Measure) -> str:
    if library := measure.option("library"):
        return f"the values of the scorer {measure.name} were not recomputed: that needs {library}"
    if measure.found_by == "code":
        return f"the values of the scorer {measure.name} were not recomputed: verify runs none of a project's code"
    return f"the grades in {measure.name} are a {measure.found_by}'s, and verify does not ask for them again"


def check_report(objects: ObjectStore, name: Hash, subject: str, findings: Findings) -> None:
    record = objects.load(name, "report", ReportRecord)
    inputs = objects.load(record.inputs, "report-inputs", ReportInputs)
    pair = stored_pair(objects, inputs)
    if inputs.statistics != statistics_version(pair) or not inputs.has_known_renderer:
        findings.skip(
            subject, "it was written by another version of the statistics or the layout, so it was not rebuilt"
        )
        return
    try:
        rendering = render(pair, inputs)
    except InputError as error:
        if not _has_other_scorers(pair):
            raise
        findings.skip(subject, f"another version wrote it, and it was not rebuilt: {error.message}")
        return
    rebuilt, stored = rendering.text, objects.get(record.text, inputs.format)
    if rebuilt != stored and _has_other_scorers(pair):
        difference = first_difference(rebuilt, stored)
        findings.skip(subject, f"it quotes another version of the scorers, and was not rebuilt exactly: {difference}")
        return
    findings.count("reports", name)
    if rebuilt != stored:
        problem = f"its stored inputs do not reproduce this report: {first_difference(rebuilt, stored)}"
        findings.fault(subject, problem, "do not trust it; make the report again with `evalstore report`")
    elif not subject.startswith("report ") and subject != name:
        findings.reports.append(Rebuilt(subject, name, rendering.verdict, rendering.doubts))


def _has_other_scorers(pair: Scored) -> bool:
    """A report's answers and evidence are not stored, but worked out by the scorers that are installed."""
    return any(
        scores.version != SCORERS_VERSION
        or any(measure.option("library") and not pure_scorer_of(measure) for measure in scores.measures)
        for scores in pair.scores
    )


def first_difference(expected: bytes, found: bytes) -> str:
    wanted, lines = expected.splitlines(), found.splitlines()
    if wanted == lines:
        return "only the line endings differ"
    pairs = enumerate(zip_longest(wanted, lines, fillvalue=b""), 1)
    differing = [(line, true, other) for line, (true, other) in pairs if true != other] or [(len(wanted) + 1, b"", b"")]
    line, true, other = differing[0]
    start = next((at for at, pair in enumerate(zip(true, other, strict=False)) if pair[0] != pair[1]), 0)
    was, now = (quoted(each[max(0, start - 20) : start + 40].decode(errors="ignore")) for each in (true, other))
    first = f"line {line} differs, with {now} for {was}"
    return f"{first}, and so do {len(differing) - 1:,} more" if len(differing) > 1 else first
