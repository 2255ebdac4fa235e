"""One case: what was asked, what each run said, and why it scored as it did."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from evalstore.analysis.evidence import Finding, findings
from evalstore.analysis.holdout import note_look
from evalstore.analysis.text_diff import Span, word_diff
from evalstore.analysis.usage import is_truncated
from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import HOLDOUT
from evalstore.project.workspace import Pinned, Workspace
from evalstore.runs.record import Origin, Run
from evalstore.scorers.alignment import same_input
from evalstore.scorers.engine import scorers_in
from evalstore.scorers.measures import Scores
from evalstore.systems.calls import FaultKind
from evalstore.text import as_text, quoted, suggestion, tidy
from evalstore.values import Row
from evalstore_objects import InputError

_MAX_IDS_TO_SUGGEST_FROM = 20_000


class Trial(Struct, frozen=True, kw_only=True):
    """From `tool_calls` to `model_calls`, the fields are those of a `Response`."""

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
    truncated: bool
    redacted: bool = False
    reused: bool = False
    checks: dict[str, Finding]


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
    # Between the first trials of two runs.
    word_diff: list[Span] | None


def show(
    space: Workspace, case_id: str, named: Sequence[tuple[str, Run]], *, compare: bool = True, is_glance: bool = False
) -> CaseView:
    case_id = tidy(case_id)
    is_own = bool(named) and (not space.has_cases or all(run.has_own_cases for _, run in named))
    current = None if is_own else space.dataset().case(case_id)
    pinned = space.pinned_for(run.hash for _, run in named) if named else None
    if pinned:
        current = Dataset(space.store.objects, pinned.scores[named[0][1].hash].dataset).case(case_id)
    case = current or next(filter(None, (run.dataset.case(case_id) for _, run in reversed(named))), None)
    if case is None:
        dataset = named[-1][1].dataset if is_own else space.dataset()
        known = dataset.ids if len(dataset) <= _MAX_IDS_TO_SUGGEST_FROM else dataset.table.read("id", 0)
        raise InputError(f"there is no case {quoted(case_id)}", suggestion(case_id, known, "cases"))
    answers = [_answer(space, name, run, case, is_glance) for name, run in named]
    firsts = [answer.trials[0] for answer in answers if answer.trials and answer.trials[0].error is None]
    comparable = compare and len(answers) == len(firsts) == 2 and firsts[0].stream is None
    return CaseView(
        case=case_id,
        input=case["input"],
        expected=case.get("expected"),
        fields={name: value for name, value in case.items() if name not in ("id", "input", "expected")},
        current=current is not None or is_own,
        runs=answers,
        word_diff=word_diff(as_text(firsts[0].output), as_text(firsts[1].output)) if comparable else None,
    )


def _answer(space: Workspace, name: str, run: Run, case: Row, is_glance: bool) -> RunAnswers:
    rows = run.outputs.find(case["id"])
    asked = (run.dataset.case(case["id"]) or {}).get("input") if rows else None
    changed = bool(rows) and not same_input(run)(asked, case["input"])
    dataset = run.cases_in(space)
    if rows and case.get("split") == HOLDOUT:
        note_look(space.store, run, dataset, once=is_glance)
    scorers = scorers_in(space, run, dataset)
    checks = [{} for _ in rows] if changed or not rows else findings(space, run, scorers, case, rows)
    if rows and not changed and (pinned := space.pinned_for([run.hash])):
        checks = [found | own for own, found in zip(_as_pinned(space, pinned, run, case["id"]), checks, strict=True)]
    trials = []
    for label, row, found in zip(run.trial_labels, rows, checks, strict=False):
        recorded = {key: value for key, value in row.items() if value is not None and key in Trial.__struct_fields__}
        trials.append(Trial(trial=label, checks=found, truncated=is_truncated(row.get("finish_reason")), **recorded))
    return RunAnswers(
        name=name,
        run=run.id,
        origin=run.settings.origin,
        state="changed" if changed else "asked" if rows else "not asked",
        input=asked if changed else None,
        trials=trials,
    )


def _as_pinned(space: Workspace, pinned: Pinned, run: Run, case: str) -> list[dict[str, Finding]]:
    """For each trial, the values of the scorers that cannot be applied here, or that a person has overruled."""
    scores: Scores = pinned.scores[run.hash]
    ids = Dataset(space.store.objects, scores.dataset).ids
    first = ids.index(case) * run.repeats if case in ids else len(scores.states)
    return [
        {
            each.name: Finding(value, f"as the pin {pinned.name} records it", None)
            for each in scores.measures
            for value in each.values[trial : trial + 1]
            if value is not None
            and (each.name not in pinned.scorers or any(own.trial == trial for own in each.overruled))
        }
        for trial in range(first, first + run.repeats)
    ]
