from typing import Any

from evalstore.scorers.base import RuleScorer, Unscorable
from evalstore.scorers.choice import bare
from evalstore.text import quoted


class Classification(RuleScorer, frozen=True, kw_only=True):
    """The answer is the expected class, in any letter case and wrapping. It also gives precision, recall and F1.

    The classes are `classes`, or else those that are expected. With `positive`, the totals are that class's own.
    """

    classes: list[str] = []  # noqa: RUF012 (msgspec copies it)
    positive: str | None = None

    def grade(self, answer: Any, label: Any) -> bool:
        if self.classes and bare(label) not in map(bare, self.classes):
            raise Unscorable(f"the expected value {quoted(label)} is not among the classes")
        return answer == label or bare(answer) == bare(label)

    def evidence(self, answer: Any, label: Any) -> str:
        return f"found {quoted(answer)}, expected {quoted(label)}"
