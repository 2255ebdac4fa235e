"""What a report says beside its tables of figures, in whichever form it is written."""

import re

from evalstore.analysis.diff import Diff
from evalstore.analysis.score import error_cases
from evalstore.analysis.scored import Scored
from evalstore.render.diff import diff_grade_remarks, side_scores
from evalstore.render.document import Grid
from evalstore.render.measures import counting_text, errors_text
from evalstore.render.runs import SIDES
from evalstore.render.usage import compared_usage_rows, usage_rows
from evalstore.text import as_text, counted, some
from evalstore_objects import hash_of


def case_facts(pair: Scored, diff: Diff) -> list[str]:
    """Which cases were compared."""
    return [
        f"Split: {diff.split}, {counted(diff.cases, 'case')} compared",
        f"Dataset version now: {diff.dataset_version}",
        f"Inputs version now, of the cases compared: {_inputs_version(pair)}",
    ]


def measure_remarks(pair: Scored, diff: Diff) -> list[str]:
    """The remarks under the table of measures: errors, people's grades, and what is missing or not compared."""
    remarks = []
    for name, measure in diff.measures.items():
        for side, score in side_scores(measure):
            if score.errors:
                counting = counting_text(score, "each counted as the worst value")
                remarks.append(f"Errors of the {side} in {name}, {counting}: {errors_text(score)}")
    if remarks:
        for place, side in enumerate(SIDES):
            if cases := error_cases(pair, place):
                remarks.append(f"Cases with errors in the {side.lower()}: {some(cases, 50)}")
    for name, measure in diff.measures.items():
        remarks += diff_grade_remarks(name, measure)
    remarks += [f"To get what is missing: {command}" for command in diff.awaited]
    if diff.unpaired_measures:
        remarks.append(f"Not compared, because only one run has them: {some(diff.unpaired_measures, 20)}")
    return remarks


def cost_grid(pair: Scored, diff: Diff, *, is_earlier: bool = False) -> Grid:
    """Both runs' tokens, cost and times."""
    usages = diff.baseline_usage, diff.candidate_usage
    recorded = usage_rows(usages) if is_earlier else compared_usage_rows(usages)
    rows = {label.capitalize(): texts for label, *texts in recorded}
    rows.setdefault("Cost", ["unknown", "unknown"])
    rows["Time in the system"] = ["unknown" if each.seconds is None else f"{each.seconds:.3f} s" for each in usages]
    rows["Started"] = [_time_text(info.started) for info in (diff.baseline_info, diff.candidate_info)]
    rows["Finished"] = [
        _time_text(run.settings.log.finished if run.settings.log else run.record.finished) for run in pair.runs
    ]
    return Grid([[label, *texts] for label, texts in rows.items()], ("", *SIDES))


def _time_text(time: str | None) -> str:
    """To the second."""
    return re.sub(r"\.\d+", "", time).replace("T", " ") if time else "unknown"


def scorer_facts(pair: Scored) -> list[str]:
    return [
        f"Scorer {measure.name}: {as_text(measure.scorer or 'imported, not recomputed')}"
        for measure in pair.scores[0].measures
    ]


def method_text(pair: Scored) -> str:
    clusters = f" Cases with the same {pair.cluster} count as one cluster." if pair.cluster else ""
    return f"The difference is candidate − baseline, paired by case, with a case's trials averaged first.{clusters}"


def _inputs_version(pair: Scored) -> str:
    dataset, shared = pair.dataset, pair.shared
    return dataset.remembered(
        lambda: ["inputs", hash_of("flags", bytes(shared))], str, lambda: dataset.inputs_version_of(shared)
    )
