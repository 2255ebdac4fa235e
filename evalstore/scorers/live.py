"""What the scorers that run the user's own function or command share."""

import marshal
from collections.abc import Sequence
from typing import Any

from evalstore.scorers.batches import Answers
from evalstore.scorers.checks import NO_MATCH, Check
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.protocol import Checker, Scorer
from evalstore.values import Row


class LiveChecker(Checker):
    """A subclass has `check_all`."""

    def __init__(self, name: str, scorer: Scorer, context: ScorerContext) -> None:
        super().__init__(name, scorer)
        self._redactor = context.redactor
        self._checks: list[Check] = []

    def check_all(self, items: Sequence[tuple[Any, Row]]) -> list[Check]:
        """Takes answers with their cases, and gives values on the scorer's raw scale."""
        raise NotImplementedError

    def add(self, answers: Answers) -> None:
        each = list(answers)
        # A scorer may sort or pop what it is given, and the next must not see that.
        found = iter(self.check_all([_copy((own.part, own.case)) for own in each if own.part is not NO_MATCH]))
        self._checks = []
        for answer in each:
            value, evidence = self.scorer.no_match() if answer.part is NO_MATCH else next(found)
            check = self.scorer.settled_check(Check(value, self._redactor.redact(evidence)))
            self._checks.append(check)
            if answer.case.get("critical"):
                self.keep_evidence(answer.trial, check)
        self.measure.values.extend(answers.spread([check.value for check in self._checks]))

    def explain(self, answers: Answers) -> list[str]:
        return [check.evidence for check in self._checks]


def _copy(value: Any) -> Any:
    return marshal.loads(marshal.dumps(value))
