"""What a system's calls will cost, going by their requests and by its earlier runs."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.runs.conversation_estimates import estimate_conversations
from evalstore.runs.record import Run, newest_runs
from evalstore.runs.reuse import reason_not_to_reuse
from evalstore.store.store import Store
from evalstore.systems.call_counts import trial_noun
from evalstore.systems.calls import Question, TrialResult
from evalstore.systems.estimates import (
    ASSUMED_OUTPUT_TOKENS,
    CostEstimate,
    RecordedUsage,
    estimate_requests,
    expected_output_tokens,
    mean_of,
    output_limit,
    tokens_in,
)
from evalstore.systems.loading import LoadedSystem
from evalstore_objects import canonical

SAMPLE_SIZE = 1000
# A run's first rows tell a mean well enough.
_ROWS_READ = 10_000
# With fewer answers, a stopped run tells less than an earlier one.
_FEWEST_SAVED = 10


class SystemEstimate(NamedTuple):
    cost: CostEstimate
    # How long an answer will be, for those who are to judge it.
    answer_tokens: float


def estimate_system(
    store: Store,
    loaded: LoadedSystem,
    questions: Iterable[Question],
    count: int,
    calls: int,
    *,
    is_batch: bool = False,
    saved: Iterable[TrialResult] = (),
) -> SystemEstimate:
    """For this many `calls`, which are like the `count` `questions`. `saved` are the results of a stopped run."""
    sample = list(islice(questions, 0, None, count // SAMPLE_SIZE + 1)) if calls else []
    if loaded.system.user:
        cost = estimate_conversations(loaded, sample, calls, _costs_of_conversation(store, loaded))
        return SystemEstimate(replace(cost, unit=trial_noun(loaded.system)), ASSUMED_OUTPUT_TOKENS)
    bodies = request_bodies(loaded, sample)
    recorded = _with_saved(_recorded_usage(store, loaded), saved)
    estimate = estimate_requests(loaded.name, loaded.system, calls, bodies, recorded, is_batch=is_batch)
    estimate = replace(estimate, unit=trial_noun(loaded.system))
    return SystemEstimate(estimate, expected_output_tokens(recorded, output_limit(bodies[0]) if bodies else None))


def with_attachments_noted(estimate: CostEstimate, dataset: Dataset) -> CostEstimate:
    if not dataset.record.attachments or not estimate.cost or "assumed" not in estimate.basis:
        return estimate
    return replace(estimate, basis=f"{estimate.basis}, and images and PDFs are not counted", cost_at_limit=None)


def first_trials(dataset: Dataset, asked: list[bool]) -> Iterator[Question]:
    for chunk in dataset.select(asked, ("id", "input")):
        for case, value in zip(chunk["id"], chunk["input"], strict=True):
            yield Question(case, 1, value, "")


def request_bodies(loaded: LoadedSystem, questions: Iterable[Question]) -> list[Any]:
    if loaded.system.kind != "model":
        return []
    return [loaded.caller.preview(question)["body"] for question in questions]


def _recorded_usage(store: Store, loaded: LoadedSystem) -> RecordedUsage:
    """Of the newest run with the same settings. Its prompt or its code may have been edited since."""
    for run, _ in newest_runs(store):
        if canonical.same(run.settings.definition, loaded.definition):
            cost, written = (mean_of(_column(run, name)) for name in ("cost", "output_tokens"))
            if cost is not None or written is not None:
                return RecordedUsage(cost, written, _input_ratio(run, loaded))
    return RecordedUsage()


def _with_saved(recorded: RecordedUsage, saved: Iterable[TrialResult]) -> RecordedUsage:
    answers = [(each.cost, each.output_tokens) for each in islice(saved, _ROWS_READ) if not each.fault]
    own = RecordedUsage(*(mean_of(each[at] for each in answers) for at in (0, 1)))
    if own == RecordedUsage() or (len(answers) < _FEWEST_SAVED and recorded != RecordedUsage()):
        return recorded
    return own._replace(input_ratio=recorded.input_ratio)


def _costs_of_conversation(store: Store, loaded: LoadedSystem) -> tuple[float | None, float | None]:
    """The system's and its simulator's mean, in the newest run with the same settings."""
    for run, _ in newest_runs(store):
        if canonical.same(run.settings.definition, loaded.definition):
            return mean_of(_column(run, "cost")), mean_of(_column(run, "simulator_cost"))
    return None, None


def _column(run: Run, name: str) -> Iterator[Any]:
    chunks = run.outputs.chunks([name]) if name in run.outputs else ()
    return islice(chain.from_iterable(chunk[name] for chunk in chunks), _ROWS_READ)


def _input_ratio(run: Run, loaded: LoadedSystem) -> float | None:
    """Only a run of the very same system was sent the requests that are made today."""
    if loaded.system.kind != "model" or reason_not_to_reuse(run, loaded, needs_version=False):
        return None
    billed = islice(_column(run, "input_tokens"), 0, SAMPLE_SIZE * run.repeats, run.repeats)
    pairs = [each for each in zip(first_trials(run.dataset, run.asked()), billed, strict=False) if each[1]]
    counted = sum(map(tokens_in, request_bodies(loaded, (question for question, _ in pairs))))
    return sum(tokens for _, tokens in pairs) / counted if pairs else None
