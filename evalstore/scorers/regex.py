import re
from typing import Any

from evalstore.scorers.checks import Unscorable
from evalstore.scorers.comparing import compile_pattern, is_blank
from evalstore.scorers.own_answer import reply_for
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, quoted


class Regex(RuleScorer, frozen=True, kw_only=True):
    """`pattern` matches somewhere in the answer. Without one, each case's expected value is its pattern."""

    pattern: str | None = None
    ignore_case: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pattern == "":
            raise ValueError("an empty pattern would pass every output")
        if self.pattern is not None:
            compile_pattern(self.pattern, "pattern")

    def lacks_label(self, expected: Any) -> bool:
        return self.pattern is None and is_blank(expected)

    def check_label(self, label: Any) -> None:
        self._compiled(label)

    def _compiled(self, expected: Any) -> re.Pattern[str]:
        try:
            return compile_pattern(
                self.pattern or as_text(expected), "expected", re.IGNORECASE if self.ignore_case else 0
            )
        except ValueError as error:
            raise Unscorable(
                str(error), 'correct the pattern; or, to look for it as plain text, write type = "contains"'
            ) from None

    def grade(self, answer: Any, expected: Any) -> bool:
        return _search(self._compiled(expected), answer) is not None

    def evidence(self, answer: Any, expected: Any) -> str:
        pattern = self._compiled(expected)
        match = _search(pattern, answer)
        return f"{quoted(match[0]) if match else 'nothing'} matches {pattern.pattern}"


def _search(pattern: re.Pattern[str], answer: Any) -> re.Match[str] | None:
    return pattern.search(reply_for(pattern.pattern, answer) if type(answer) is str else as_text(answer))
