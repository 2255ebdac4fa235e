"""One case: what was asked, what each run said, and why it scored as it did."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from evalstore.analysis.text_diff import Span, word_diff
from evalstore.runs.record import Origin, Run
from evalstore.scorers.alignment import same_input
from evalstore.scorers.batches import Answer
from evalstore.scorers.checks import Finding
from evalstore.scorers.tags import Annotation, StoredAnnotations, answer_key
from evalstore.systems.calls import Ending, FaultKind, TrialResult
from evalstore.systems.faults.finish_reasons import is_truncated
from evalstore.text import as_text
from evalstore.values import Row


class Trial(Struct, frozen=True, kw_only=True):
    """From `tool_calls` to `simulator_events`, the fields are those of a `TrialResult`."""

    trial: str
    output: Any = None
    error: str | None = None
    traceback: str | None = None
    fault: FaultKind | None = None
    tool_calls: list[Any] | None = None
    finish_reason: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    model: str | None = None
    fingerprint: str | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: float | None = None
    latency: float | None = None
    attempts: int | None = None
    events: list[Any] | None = None
    stream: str | None = None
    model_calls: int | None = None
    tier: str | None = None
    cache_write_1h_tokens: int | None = None
    time_to_first_token: float | None = None
    retry_cost: float | None = None
    unpriced_attempts: int | None = None
    ending: Ending | None = None
    simulator_input_tokens: int | None = None
    simulator_output_tokens: int | None = None
    simulator_model_calls: int | None = None
    simulator_cost: float | None = None
    simulator_latency: float | None = None
    simulator_unpriced_attempts: int | None = None
    simulator_events: list[Any] | None = None
    truncated: bool
    redacted: bool = False
    reused: bool = False
    checks: dict[str, Finding]
    annotation: Annotation | None = None


class RunAnswers(Struct, frozen=True, kw_only=True):
    """Where the case has changed, `input` is what the run was asked, and its trials are not scored."""

    name: str
    run: str
    origin: Origin
    state: Literal["asked", "not asked", "changed"]
    input: Any = None
    trials: list[Trial]


class CaseView(Struct, frozen=True, kw_only=True):
    case: str
    input: Any
    expected: Any
    fields: dict[str, Any]
    # False for a case that is gone from the case set, and is shown as a run recorded it.
    current: bool
    runs: list[RunAnswers]
    # Of two runs, the trials that show best how the case moved, and the difference between their outputs.
    compared_trials: tuple[str, str] | None = None
    word_diff: list[Span] | None


def run_answers(
    name: str, run: Run, case: Row, findings_in: Callable[[Sequence[TrialResult]], list[dict[str, Finding]]]
) -> RunAnswers:
    """What the run, which the user calls `name`, said to the case. `findings_in` scores its trials."""
    about = partial(RunAnswers, name=name, run=run.id, origin=run.settings.origin)
    results = run.trials_of(case["id"])
    if not results:
        return about(state="not asked", trials=[])
    asked = (run.dataset.case(case["id"]) or {}).get("input")
    if not same_input(run)(asked, case["input"]):
        return about(state="changed", input=asked, trials=list(map(_trial, run.trial_labels, results, repeat({}))))
    return about(state="asked", trials=list(map(_trial, run.trial_labels, results, findings_in(results))))


def _trial(label: str, result: TrialResult, findings: dict[str, Finding]) -> Trial:
    recorded = {
        name: value
        for name, value in asdict(result).items()
        if value is not None and name not in ("scores", "explanations")
    }
    return Trial(trial=label, checks=findings, truncated=is_truncated(result.finish_reason), **recorded)


def key_of_trial(run: Run, case: Row, trial: Trial) -> str:
    """That of its labels and tags."""
    steps = trial.events, trial.tool_calls, trial.ending, run.record.labels_cover_steps
    return answer_key(Answer(0, case, trial.output, None, *steps), trial.error)


def with_annotations(run: Run, answers: RunAnswers, case: Row, stored: StoredAnnotations) -> RunAnswers:
    if answers.state != "asked" or case["id"] not in stored.cases:
        return answers
    found = (stored.of(key_of_trial(run, case, trial)) or None for trial in answers.trials)
    trials = [replace(trial, annotation=own) for trial, own in zip(answers.trials, found, strict=True)]
    return replace(answers, trials=trials)


def with_word_diff(view: CaseView, before: Trial, after: Trial) -> CaseView:
    """There is one where both answered in words."""
    view = replace(view, compared_trials=(before.trial, after.trial))
    if before.error is not None or after.error is not None or before.stream is not None:
        return view
    return replace(view, word_diff=word_diff(as_text(before.output), as_text(after.output)))
