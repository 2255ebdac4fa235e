from pathlib import Path
from typing import ClassVar, Literal

from evalstore.runs.notes import Label
from evalstore.runs.record import Run
from evalstore.scorers.batches import ANSWER_COLUMNS, Answer
from evalstore.scorers.checks import Check
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.grades import Graded, value_of
from evalstore.scorers.labels import label_text
from evalstore.scorers.protocol import Checker
from evalstore.scorers.recorded import RecordedChecker
from evalstore.scorers.verdicts import LabelTopic, OnRecord


class Human(Graded, frozen=True, kw_only=True):
    """A person grades each answer, in `review`. `reason` says why one must look, and is what they are asked."""

    reason: str
    risk: Literal["low", "medium", "high"]

    found_by: ClassVar[str] = "person"
    run_columns: ClassVar[tuple[str, ...]] = ANSWER_COLUMNS

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.reason.strip():
            raise ValueError("it needs a reason")

    @property
    def reads_project_files(self) -> bool:
        return False

    def review_question(self, name: str, root: Path) -> str:
        return self.reason

    def checker(self, name: str, context: ScorerContext, run: Run) -> Checker:
        return _LabelChecker(name, self, context.store, run, LabelTopic(name, self.grades))


class _LabelChecker(RecordedChecker[Label]):
    scorer: Human

    def key_of(self, answer: Answer) -> str:
        return answer.label_key

    def check_of(self, found: OnRecord[Label]) -> Check:
        label = found.verdict
        return Check(value_of(self.scorer, label.grade), label_text(found.author, found.time, label.note))

    def awaiting(self) -> str:
        return f"awaits review ({self.scorer.risk} risk): {self.scorer.reason}"
