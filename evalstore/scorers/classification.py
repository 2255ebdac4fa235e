from collections.abc import Sequence
from typing import Any, ClassVar

from msgspec.structs import replace

from evalstore.runs.record import Run
from evalstore.scorers.batches import Answers
from evalstore.scorers.checks import NO_MATCH, Unscorable
from evalstore.scorers.comparing import class_name
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.final_answer import stated_or_whole
from evalstore.scorers.measures import Classes, Measure, Values
from evalstore.scorers.protocol import Checker, Reading
from evalstore.scorers.rule_scorer import RuleChecker, RuleScorer
from evalstore.text import as_text, naturally, quoted
from evalstore_objects import InputError

MAX_CLASSES = 1000


class Classification(RuleScorer, frozen=True, kw_only=True):
    """The answer is the expected class, in any letter case and wrapping. It also gives precision, recall and F1.

    The classes are `classes`, or else those that are expected. With `positive`, the totals are that class's own.
    """

    classes: list[str] = []  # noqa: RUF012 (msgspec copies it)
    positive: str | None = None

    reading: ClassVar[Reading] = "answer"

    def answers(self, outputs: Sequence[Any], labels: Sequence[Any] | None = None) -> Sequence[Any]:
        parts = super().answers(outputs, labels)
        return [stated_or_whole(part) if type(part) is str and len(part) > 8 else part for part in parts]

    def checker(self, name: str, context: ScorerContext, run: Run) -> Checker:
        return _ClassificationChecker(name, self, context)

    def check_label(self, label: Any) -> None:
        if self.classes and class_name(label) not in map(class_name, self.classes):
            hint = f"correct the label, or add {quoted(as_text(label))} to classes"
            raise Unscorable(f"the expected value {quoted(label)} is not among the classes", hint)

    def grade(self, answer: Any, label: Any) -> bool:
        self.check_label(label)
        return answer == label or class_name(answer) == class_name(label)


class _ClassificationChecker(RuleChecker):
    """Also keeps the class that each case expects and each trial gave, for the confusion table."""

    scorer: Classification

    def __init__(self, name: str, scorer: Classification, context: ScorerContext) -> None:
        super().__init__(name, scorer, context)
        self._expected: list[str | None] = []
        self._given: list[str | None] = []

    def add_details(self, answers: Answers, labels: list[Any], values: Values) -> None:
        scope = answers.scope or [True] * len(labels)
        self._expected += (class_name(label) if applies else None for applies, label in zip(scope, labels, strict=True))
        self._given += answers.spread([None if part is NO_MATCH else class_name(part) for part in answers.parts])

    def with_totals(self, measure: Measure) -> Measure:
        scorer, name = self.scorer, measure.name
        names = list(dict.fromkeys(map(class_name, scorer.classes))) or naturally(set(filter(None, self._expected)))
        if len(names) > MAX_CLASSES:
            raise InputError(f"the scorer {name} has more than {MAX_CLASSES:,} classes", "use exact instead")
        if scorer.positive is not None and class_name(scorer.positive) not in names:
            raise InputError(
                f"the scorer {name}: no case expects its positive class {scorer.positive!r}",
                "name one of the expected values as positive",
            )
        places: dict[str | None, int] = {each: place for place, each in enumerate(names)}
        classes = Classes(names, list(map(places.get, self._expected)), list(map(places.get, self._given)))
        return replace(measure, classes=classes)
