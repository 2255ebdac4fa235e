from typing import Any, ClassVar

from evalstore.scorers.comparing import comparable
from evalstore.scorers.protocol import Reading
from evalstore.scorers.rule_scorer import RuleScorer


class Fuzzy(RuleScorer, frozen=True, kw_only=True):
    """One less the edits that turn the answer into the expected text, as a share of the longer one's length."""

    ignore_case: bool = False

    reading: ClassVar[Reading] = "answer"

    def grade(self, answer: Any, label: Any) -> float:
        from rapidfuzz.distance import Levenshtein  # Slow to import.

        first, second = (" ".join(comparable(side, self.ignore_case).split()) for side in (answer, label))
        longer = max(len(first), len(second), 1)
        return (longer - Levenshtein.distance(first, second)) / longer
