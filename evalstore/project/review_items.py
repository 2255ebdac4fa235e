"""What a person is shown of an answer that they grade: all that its scorer saw, and nothing that tells its run."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from msgspec import Struct

from evalstore.cases.fields import ROLES
from evalstore.formats.source import fold
from evalstore.formats.spool import Spool
from evalstore.scorers.batches import Answer
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.protocol import Scorer


class ReviewItem(Struct, frozen=True):
    """`context` is the case's field of that name. `question` is what the person is asked.

    For a judge, that is its rubric, filled in. No other scorer says what it reads, so there are the case's `fields`.
    """

    key: str
    case: str
    input: Any
    expected: Any
    context: Any
    output: Any
    question: str
    fields: dict[str, Any]


class ReviewItems(Sequence[ReviewItem]):
    """Each is read when it is asked for."""

    def __init__(self, keys: list[str], read: Callable[[str], ReviewItem]) -> None:
        self.keys, self._read = keys, read

    def __len__(self) -> int:
        return len(self.keys)

    @overload
    def __getitem__(self, place: int) -> ReviewItem: ...
    @overload
    def __getitem__(self, place: slice) -> "ReviewItems": ...
    def __getitem__(self, place: int | slice) -> "ReviewItem | ReviewItems":
        return ReviewItems(self.keys[place], self._read) if isinstance(place, slice) else self._read(self.keys[place])


class SpooledAnswers:
    """The answers of a review, which wait on disk. All must be added before any is read."""

    def __init__(self, name: str, scorer: Scorer, context: ScorerContext) -> None:
        self._scorer, self._spool = scorer, Spool()
        self._question_for = scorer.review_questions(name, context)

    def add(self, answer: Answer) -> int:
        """Gives its place."""
        return self._spool.append(tuple(answer._replace(part=None)))

    def item(self, key: str, places: Sequence[int]) -> ReviewItem:
        """Of trials that gave one output for one case."""
        answers = [Answer._make(self._spool[place]) for place in places]
        case, output = answers[0].case, answers[0].output
        [part] = self._scorer.answers([output])
        questions = dict.fromkeys(self._question_for(answer._replace(part=part)) for answer in answers)
        fields = {}
        if self._scorer.found_by != "judge":
            others = {name: value for name, value in case.items() if fold(name) not in (*ROLES, "context")}
            fields = {name: value for name, value in others.items() if value is not None}
        question = "\n\nThe same output was also reached in another way, and your grade holds for both:\n\n".join(
            questions
        )
        return ReviewItem(
            key, case["id"], case["input"], case.get("expected"), case.get("context"), output, question, fields
        )
