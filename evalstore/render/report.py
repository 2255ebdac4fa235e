"""What a report says, as rows and lines of plain text, in whichever form it is written."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import compress
from typing import Any, NamedTuple

from evalstore.analysis.diff import Diff, Reply, replies
from evalstore.analysis.run_info import RunInfo
from evalstore.analysis.score import error_cases
from evalstore.analysis.scored import Scored
from evalstore.gate.wording import coverage_text
from evalstore.render.wording import diff_remarks, errors_text, usage_rows
from evalstore.runs.record import Run
from evalstore.scorers.checks import NO_MATCH
from evalstore.scorers.measures import Measure
from evalstore.scorers.protocol import Scorer
from evalstore.store.attachments import MARK
from evalstore.store.trees import fixture_of
from evalstore.text import as_text, counted, excerpt, some

SIDES = ("Baseline", "Candidate")


class MovedCase(NamedTuple):
    """The values and the answers are the baseline's, then the candidate's."""

    case: str
    is_critical: bool
    input: str
    expected: str
    values: tuple[str, str]
    answers: tuple[str, str]


def run_rows(runs: Iterable[Run], infos: Iterable[RunInfo]) -> list[list[str]]:
    """A label, then a text for each run."""
    columns = list(map(_about, runs, infos))
    return [[key, *(column[key] or "none" for column in columns)] for key in columns[0]]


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


def case_facts(pair: Scored, diff: Diff) -> list[str]:
    return [
        f"Split: {diff.split}, {counted(diff.cases, 'case')} compared",
        f"Dataset version now: {diff.dataset_version}",
        f"Inputs version now, of the cases compared: {pair.dataset.inputs_version_of(pair.shared)}",
    ]


def run_doubts(diff: Diff) -> Iterator[str]:
    gaps, infos = (diff.baseline_left_out, diff.candidate_left_out), (diff.baseline_info, diff.candidate_info)
    for side, gap, info, usage in zip(SIDES, gaps, infos, (diff.baseline_usage, diff.candidate_usage), strict=True):
        if gap:
            yield f"Incomplete: the {side.lower()} leaves out {coverage_text(gap)}"
        if info.origin == "amended":
            yield f"The {side.lower()} was {info.origin_text()}"
        if usage.truncated:
            yield f"{counted(usage.truncated, 'answer')} of the {side.lower()} reached the limit on tokens"
        if info.edited_while_running:
            yield f"Edited while the {side.lower()} was running: {some(info.edited_while_running)}"


def measure_notes(pair: Scored, diff: Diff) -> list[str]:
    notes = [
        f"Errors of the {side.lower()} in {name}, each counted as the worst value: {errors_text(score)}"
        for name, measure in diff.measures.items()
        for side, score in zip(SIDES, (measure.baseline_score, measure.candidate_score), strict=True)
        if score.errors
    ]
    for place, side in enumerate(SIDES) if notes else ():
        if cases := error_cases(pair, place):
            notes.append(f"Cases with errors in the {side.lower()}: {some(cases, 50)}")
    notes += (remark for name, measure in diff.measures.items() for remark in diff_remarks(name, measure))
    notes += (f"To get what is missing: {command}" for command in diff.awaited)
    if diff.unpaired_measures:
        notes.append(f"Not compared, because only one run has them: {some(diff.unpaired_measures, 20)}")
    return notes


def cost_rows(pair: Scored, diff: Diff) -> list[list[str]]:
    usages = diff.baseline_usage, diff.candidate_usage
    rows = {label.capitalize(): texts for label, *texts in usage_rows(usages)}
    rows.setdefault("Cost", ["unknown"] * 2)
    rows["Time in the system"] = ["unknown" if each.seconds is None else f"{each.seconds:.3f} s" for each in usages]
    for label, times in (
        ("Started", [diff.baseline_info.started, diff.candidate_info.started]),
        ("Finished", [run.settings.log.finished if run.settings.log else run.record.finished for run in pair.runs]),
    ):
        rows[label] = [re.sub(r"\.\d+", "", time or "unknown").replace("T", " ") for time in times]
    return [[label, *texts] for label, texts in rows.items()]


def moved_cases(pair: Scored, cases: Mapping[str, Collection[str]]) -> dict[str, dict[str, MovedCase]]:
    """For these cases of each measure, in one pass over the texts."""
    ids, values = pair.dataset.ids, {}
    for name, own in cases.items():
        rows = list(compress(range(len(ids)), map(set(own).__contains__, ids)))
        values[name] = dict(
            zip(
                map(ids.__getitem__, rows),
                zip(*(taken.per_case() for taken in pair.samples(name, rows)), strict=True),
                strict=True,
            )
        )
    wanted, extractors = (
        set[str]().union(*cases.values()),
        {name: extractor_of(pair.measures[0][name]) for name in cases},
    )
    chunks = pair.dataset.select(list(map(wanted.__contains__, ids)), ("input", "expected", "critical"))
    labels = (row for chunk in chunks for row in zip(*chunk.values(), strict=True))
    moved: dict[str, dict[str, MovedCase]] = {name: {} for name in cases}
    for both, (given, expected, critical) in zip(replies(pair, wanted), labels, strict=True):
        about = both.case, bool(critical), gist(given), "" if expected is None else gist(expected)
        for name in (name for name in cases if both.case in values[name]):
            old, new = values[name].pop(both.case)
            first, second = (answer_text(side, extractors[name]) for side in (both.baseline, both.candidate))
            moved[name][both.case] = MovedCase(*about, (f"{old:.3g}", f"{new:.3g}"), (first, second))
    return moved


def extractor_of(measure: Measure) -> Scorer:
    definition = measure.scorer or {}
    return Scorer(field=definition.get("field"), extract=definition.get("extract"))


def answer_text(trials: list[Reply], extractor: Scorer) -> str:
    """The different answers among a case's trials."""
    answers = (f"error: {reply.error}" if reply.error else extractor.answers([reply.output])[0] for reply in trials)
    texts = ("(no match)" if answer is NO_MATCH else gist(answer) for answer in answers)
    return some(list(dict.fromkeys(texts)), 3, " / ")


def gist(value: Any) -> str:
    """One line, with what a reader looks for first in a chat, a task or an agent's output."""
    return excerpt(_words_of(value), 160)


def _words_of(value: Any) -> str:
    match value:
        case [*_, {"role": _, "content": said}]:
            return _words_of(said)
        case {"changes": dict(changes), "diff": _}:
            return (
                f"changed {some(list(changes), 3) or 'nothing'}; {_words_of(value.get('message') or '')}".removesuffix(
                    "; "
                )
            )
        case {"prompt": prompt} if fixture_of(value):
            return _words_of(prompt)
        case dict() if MARK in value:
            return as_text(value[MARK])
        case dict() if value:
            return "; ".join(f"{key}: {_words_of(inner)}" for key, inner in value.items())
    return as_text(value)


def scorer_facts(pair: Scored) -> list[str]:
    return [
        f"Scorer {measure.name}: {as_text(measure.scorer or 'imported, not recomputed')}"
        for measure in pair.scores[0].measures
    ]


def method_text(pair: Scored) -> str:
    clusters = f" Cases with the same {pair.cluster} count as one cluster." if pair.cluster else ""
    return f"The difference is candidate − baseline, paired by case, with a case's trials averaged first.{clusters}"
