"""Figures as people read them, the same in the terminal and in reports."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from evalstore.analysis.confusion import OTHER, Confusion
from evalstore.analysis.figures import Corrected, MeasureDiff, MeasureScore
from evalstore.analysis.usage import Usage
from evalstore.scorers.measures import IMPORTED_SUFFIX
from evalstore.stats.figures import figure, interval_text, money
from evalstore.text import counted

if TYPE_CHECKING:
    from evalstore.analysis.case_view import Trial
    from evalstore.analysis.diff import Diff


MANY_SLICES = "A slice is called better or worse only if that holds when all the slices are allowed for."
SCORE_COLUMNS = ("passed", "mean", "95% interval", "errors")
DIFF_COLUMNS = ("baseline", "candidate", "difference", "95% interval", "better", "worse", "")


def total_text(score: MeasureScore) -> str:
    return figure(score.mean) if score.passed is None else f"{score.passed}/{score.cases}"


def plain_figure(score: MeasureScore) -> str:
    """A share as a percentage, for readers who skip the tables."""
    return figure(score.mean) if score.passed is None else f"{score.mean:.1%}"


def errors_text(score: MeasureScore) -> str:
    kinds = (
        (score.system_errors, "system error"),
        (score.network_errors, "network error"),
        (score.missing, "missing output"),
        (score.scorer_errors, "judge error" if score.found_by == "judge" else "scorer error"),
        (score.awaited, "open review" if score.found_by == "person" else "missing verdict"),
    )
    return ", ".join(counted(count, noun) for count, noun in kinds if count)


def corrected_text(corrected: Corrected, *, signed: bool = False) -> str:
    figures = f"{figure(corrected.value, signed=signed)} {interval_text(corrected.interval, signed=signed)}"
    return f"{figures}, by people's labels on {counted(corrected.cases, 'random case')}"


def grade_remarks(name: str, score: MeasureScore, side: str = "") -> list[str]:
    """What people have made of a measure."""
    subject = f"{name} of the {side}" if side else name
    remarks = [f"{subject}, corrected: {corrected_text(score.corrected)}"] if score.corrected else []
    return remarks + [
        f"{subject}, overruled in {each.case} from {'no value' if each.before is None else f'{each.before:g}'} to "
        f"{each.after:g} by {each.author} on {each.time[:10]}: {each.note}"
        for each in score.overruled
    ]


def diff_remarks(name: str, diff: MeasureDiff) -> list[str]:
    remarks = grade_remarks(name, diff.baseline_score, "baseline") + grade_remarks(
        name, diff.candidate_score, "candidate"
    )
    if diff.corrected:
        remarks.append(f"the difference in {name}, corrected: {corrected_text(diff.corrected, signed=True)}")
    return remarks


def measure_label(name: str, score: MeasureScore) -> str:
    label = name.removesuffix(IMPORTED_SUFFIX) + IMPORTED_SUFFIX if score.imported else name
    return label + " (lower is better)" * score.lower_is_better


def direction_text(measure: MeasureDiff) -> str:
    if not (measure.better or measure.worse):
        return "same"
    stands_out = not measure.interval[0] <= 0 <= measure.interval[1]
    return "may be chance" if measure.direction == "unclear" and stands_out else measure.direction


def score_rows(measures: Mapping[str, MeasureScore]) -> Iterator[tuple[str, ...]]:
    for name, score in measures.items():
        passed = "" if score.passed is None else total_text(score)
        yield (
            measure_label(name, score),
            passed,
            figure(score.mean),
            interval_text(score.interval),
            errors_text(score) or "0",
        )


def diff_rows(measures: Mapping[str, MeasureDiff]) -> Iterator[tuple[str, ...]]:
    for name, measure in measures.items():
        before, after = measure.baseline_score, measure.candidate_score
        yield (
            measure_label(name, before),
            total_text(before),
            total_text(after),
            figure(measure.difference, signed=True),
            interval_text(measure.interval, signed=True),
            str(len(measure.better)),
            str(len(measure.worse)),
            direction_text(measure),
        )
        if before.classification and after.classification:
            for label in ("precision", "recall", "f1"):
                old, new = getattr(before.classification, label), getattr(after.classification, label)
                yield f"  {label}", figure(old), figure(new), figure(new - old, signed=True), "", "", "", ""


def change_texts(diff: "Diff") -> list[str]:
    if diff.baseline == diff.candidate:
        return ["nothing: this is one and the same run"]
    if diff.changed:
        return [change.text() for change in diff.changed]
    if "import" in (diff.baseline_info.system, diff.candidate_info.system):
        return ["not known: an import has no record of its prompt, model or code"]
    return ["nothing that is recorded"]


def finding_text(value: float | None, passed: bool | None, is_awaited: bool = False) -> str:
    if value is None:
        return "missing" if is_awaited else "scorer error"
    if passed is None:
        return f"{value:g}"
    return "pass" if passed else "fail"


def confusion_rows(found: Confusion) -> list[list[str]]:
    """A header, then each expected class with its figures and what was given for it, then the totals."""
    given = [*found.classes, *[OTHER] * any(OTHER in row for row in found.table.values())]
    rows = [
        [
            name,
            *map(figure, (own.precision, own.recall, own.f1)),
            *(str(found.table[name].get(each, 0)) for each in given),
        ]
        for name, own in found.classes.items()
    ]
    total = [
        f"total ({found.positive or 'macro'})",
        *map(figure, (found.precision, found.recall, found.f1)),
        *[""] * len(given),
    ]
    return [["expected", "precision", "recall", "F1", *(f"as {name}" for name in given)], *rows, total]


def axis_text(axis: str, value: float | None) -> str:
    """A mean on one of the frontier's axes."""
    forms: dict[str, Callable[[float], str]] = {
        "cost": money,
        "latency": "{:.3f} s".format,
        "tokens": "{:,.0f}".format,
        "calls": "{:.1f}".format,
    }
    return "unknown" if value is None else forms.get(axis, figure)(value)


def usage_texts(usage: Usage) -> dict[str, str | None]:
    """By label, and None for what the run has no record of."""

    cost = "unknown" if usage.input_tokens is not None else None
    if usage.cost is not None:
        cost = money(usage.cost)
    elif usage.known_cost is not None:
        cost = f"{money(usage.known_cost)} for {usage.priced:,} of {usage.trials:,} trials, the rest unknown"
    return {
        "input tokens": _tokens(usage.input_tokens, usage.cached_tokens, "cached"),
        "output tokens": _tokens(usage.output_tokens, usage.reasoning_tokens, "reasoning"),
        "cost": cost,
        "p50 latency": _seconds(usage.p50_latency),
        "p95 latency": _seconds(usage.p95_latency),
        "truncated": f"{usage.truncated:,}" if usage.truncated else None,
        "refused": f"{usage.refused:,}" if usage.refused else None,
    }


def usage_rows(usages: Sequence[Usage]) -> list[list[str]]:
    """A label, then a text for each run. A row that no run has a record of is left out."""
    columns = list(map(usage_texts, usages))
    return [
        [label, *(texts[label] or ("0" if label in ("truncated", "refused") else "unknown") for texts in columns)]
        for label in columns[0]
        if any(texts[label] for texts in columns)
    ]


def truncation_text(trial: "Trial") -> str | None:
    if not trial.truncated:
        return None
    if trial.output:
        return "it reached its limit on tokens in mid-answer"
    if trial.reasoning or trial.reasoning_tokens:
        return "it reasoned up to its limit on tokens, and wrote nothing"
    return "it reached its limit on tokens, and wrote nothing"


def call_texts(trial: "Trial") -> dict[str, str]:
    """What is on record of one call, by label."""
    counts = {
        "in": _tokens(trial.input_tokens, trial.cached_tokens, "cached"),
        "out": _tokens(trial.output_tokens, trial.reasoning_tokens, "reasoning"),
    }
    tokens = ", ".join(f"{count} {way}" for way, count in counts.items() if count)
    texts = {
        "model": " ".join(filter(None, (trial.model, trial.fingerprint))),
        "finish": trial.finish_reason,
        "tokens": tokens,
        "cost": "unknown" * bool(tokens) if trial.cost is None else money(trial.cost),
        "latency": _seconds(trial.latency),
        "attempts": str(trial.attempts) * ((trial.attempts or 0) > 1),
        "reused": "from the run's parent" * trial.reused,
    }
    return {label: text for label, text in texts.items() if text}


def _tokens(total: int | None, part: int | None, noun: str) -> str | None:
    return None if total is None else f"{total:,}" + (f" ({part:,} {noun})" if part else "")


def _seconds(value: float | None) -> str | None:
    return None if value is None else f"{value:.3f} s"
