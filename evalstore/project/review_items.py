"""What a person is shown of an answer that they grade: all that its scorer saw, and nothing that tells its run."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from msgspec import Struct, to_builtins

from evalstore.cases.fields import ROLES
from evalstore.formats.source import fold
from evalstore.formats.spool import Spool
from evalstore.render.values.plain import plain_text
from evalstore.render.values.traces import transcript_parts
from evalstore.scorers.batches import Answer
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.protocol import Scorer
from evalstore.scorers.steps import steps_of
from evalstore.text import as_text
from evalstore.values import Row

SHOWN = ("input", "context", "expected", "fields", "events", "output")
_ANOTHER_WAY = "\n\nAnother trial came to the same output, and your grade holds for it too:\n\n"


class ReviewItem(Struct, frozen=True):
    """`context` is the case's field of that name. `question` is what the person is asked.

    For a judge, that is its rubric, filled in. No other scorer says what it reads, so there are the case's other
    `fields`, and the `transcripts` of the trials that gave this output: messages, tool calls and retrievals.
    """

    key: str
    case: str
    input: Any
    expected: Any
    context: Any
    output: Any
    question: str
    fields: dict[str, Any]
    transcripts: list[list[Row]]

    def texts(self) -> dict[str, str]:
        """Each of SHOWN, for a terminal or a sheet."""
        fields = "\n".join(f"{name}: {as_text(value)}" for name, value in self.fields.items())
        events = "\n\n".join(map(_transcript_text, self.transcripts))
        values = (self.input, self.context, self.expected, fields, events, self.output)
        return {name: "" if value is None else as_text(value) for name, value in zip(SHOWN, values, strict=True)}


def _transcript_text(events: list[Row]) -> str:
    return plain_text(transcript_parts(events), has_notes=False)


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
        fields, transcripts = {}, {}
        if self._scorer.found_by != "judge":
            others = {name: value for name, value in case.items() if fold(name) not in (*ROLES, "context")}
            fields = {name: value for name, value in others.items() if value is not None}
            steps = (to_builtins(steps_of(None, answer.events, None)) for answer in answers)
            transcripts = {_transcript_text(events): events for events in steps if events}
        return ReviewItem(
            key=key,
            case=case["id"],
            input=case["input"],
            expected=case.get("expected"),
            context=case.get("context"),
            output=output,
            question=_ANOTHER_WAY.join(questions),
            fields=fields,
            transcripts=list(transcripts.values()),
        )
