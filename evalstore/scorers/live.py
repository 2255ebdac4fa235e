"""What the scorers that run the user's own function or command share."""

import marshal
from collections.abc import Sequence
from typing import Any, TypeAlias

from evalstore.scorers.batches import Answer, Answers
from evalstore.scorers.checks import NO_MATCH, Check
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.protocol import Checker, Scorer
from evalstore.values import Row

# What is scored of an output, its case, and those fields of its trial that the checker asks for.
LiveAnswer: TypeAlias = tuple[Any, Row, dict[str, Any]]


class LiveChecker(Checker):
    """A subclass has `check_all`."""

    # The fields of a trial that it reads, beside the output.
    trial_fields: tuple[str, ...] = ()

    def __init__(self, name: str, scorer: Scorer, context: ScorerContext) -> None:
        super().__init__(name, scorer)
        self._redactor = context.redactor
        self._checks: list[Check] = []

    def check_all(self, items: Sequence[LiveAnswer]) -> list[Check]:
        """Gives values on the scorer's raw scale."""
        raise NotImplementedError

    def add(self, answers: Answers) -> None:
        each, batch = list(answers), answers.batch

        def trial_of(answer: Answer) -> dict[str, Any]:
            return {field: batch.trials[field][answer.trial - batch.first_trial] for field in self.trial_fields}

        items = [(own.part, own.case, trial_of(own)) for own in each if own.part is not NO_MATCH]
        # A scorer may sort or pop what it is given, and the next must not see that.
        found = iter(self.check_all(list(map(_copy, items))))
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
