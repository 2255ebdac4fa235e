"""The protocol of those who are asked for verdicts: judges, verifiers and programs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from evalstore.runner.control import Control
from evalstore.runs.record import Run
from evalstore.scorers.batches import Answer
from evalstore.store.store import Store
from evalstore.systems.estimates import CostEstimate


class JudgePlan(Struct, frozen=True):
    """What getting a scorer's verdicts would take. `calls` is the least, and `prompt` is a judge's first."""

    calls: int
    reused: int
    prompt: str | None
    # None for a verifier or a program, which nobody is paid for.
    estimate: CostEstimate | None = None


class Judging(Struct, frozen=True):
    """What getting a scorer's verdicts took. `reused` were on record already."""

    calls: int
    reused: int
    errors: int
    cost: float | None
    first_error: str | None

    @classmethod
    def of(cls, calls: int, reused: int, errors: list[str], cost: float = 0) -> "Judging":
        return cls(calls, reused, len(errors), cost or None, next(iter(errors), None))


class Grader(Protocol):
    """With `retry_errors`, a reply that could not be read as a verdict is asked for again."""

    def prepare(self, control: Control) -> None:
        """Raises InputError for a missing key, price, rubric or sandbox. It asks nothing."""

    def plan(self, run: Run, answers: Iterable[Answer], *, retry_errors: bool, is_batch: bool = False) -> JudgePlan: ...

    def estimate(
        self, sample: Iterable[Answer], answers: int, *, other_calls: int, is_batch: bool
    ) -> CostEstimate | None:
        """The cost of grading this many `answers` that are like the `sample`, and of `other_calls` like theirs."""

    def ask(
        self,
        run: Run,
        answers: Iterable[Answer],
        control: Control,
        *,
        resume_command: str,
        retry_errors: bool,
    ) -> Judging:
        """Gets the verdicts that these answers lack, and notes them on the run."""


def grader_journal(store: Store, run: Run, grader: str) -> Path:
    """Where the replies of the grader with this hash wait until they are noted on the run."""
    return store.journals / "judges" / f"{grader[:16]}-{run.hash[:16]}.jsonl"


def is_being_graded(store: Store, run: Run) -> bool:
    """Whether a grader has begun on the run, and has not finished."""
    pattern = grader_journal(store, run, "*")
    return any(pattern.parent.glob(pattern.name))
