from typing import Any

from evalstore.scorers.comparing import comparable, is_blank
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import quoted, some


class Contains(RuleScorer, frozen=True, kw_only=True):
    """The answer holds the expected text, or every text in an expected list."""

    ignore_case: bool = False

    def lacks_label(self, expected: Any) -> bool:
        return expected == [] or any(map(is_blank, _phrases(expected)))

    def _absent(self, answer: Any, expected: Any) -> list[Any]:
        text = comparable(answer, self.ignore_case)
        return [phrase for phrase in _phrases(expected) if comparable(phrase, self.ignore_case) not in text]

    def grade(self, answer: Any, expected: Any) -> bool:
        return not self._absent(answer, expected)

    def evidence(self, answer: Any, expected: Any) -> str:
        absent = self._absent(answer, expected)
        return f"{'lacks' if absent else 'holds'} {some([quoted(phrase) for phrase in absent or _phrases(expected)])}"


def _phrases(expected: Any) -> list[Any]:
    return expected if isinstance(expected, list) else [expected]
