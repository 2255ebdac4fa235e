"""Scorers that grade an answer against its case's label, by a rule."""

import copy
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, ClassVar

from evalstore.cases.conditions import fields_of, has_rules
from evalstore.formats.paths import values_at
from evalstore.runs.record import Run
from evalstore.scorers.batches import Answers
from evalstore.scorers.checks import NO_MATCH, Check, Unscorable, UnusableLabel, as_check, raised
from evalstore.scorers.comparing import is_blank
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.measures import Values
from evalstore.scorers.own_parts import own_replies
from evalstore.scorers.protocol import Checker, Mode, Scorer, field_of
from evalstore.text import function_name, quoted
from evalstore_objects import Columns


class RuleScorer(Scorer, frozen=True, kw_only=True):
    """A subclass has `grade`, and may have `evidence`, `lacks_label` and `check_label`. Its fields are its options.

    The label is the case's `expected`, or the field that `against` names. Where the scorer has a `field` and the label
    has that field too, the label is that part.

    The built-in ones are pure. Any other is live, since no definition can show that its code is unchanged.
    """

    against: str = "expected"

    # Otherwise a built-in one reads the system's own reply, where an output has more than that.
    reads_whole_output: ClassVar[bool] = False

    def grade(self, answer: Any, label: Any) -> float:
        """A bool, or a number from 0 to 1. It raises Unscorable for a label that it cannot use."""
        raise NotImplementedError

    def evidence(self, answer: Any, label: Any) -> str:
        """Why the answer got its grade."""
        return f"found {quoted(answer)}, expected {quoted(label)}"

    def lacks_label(self, label: Any) -> bool:
        return is_blank(label)

    def check_label(self, label: Any) -> None:
        """Raises Unscorable for a label that it cannot use. It is called before any answer is paid for."""

    def case_fields(self) -> list[str]:
        return [*super().case_fields(), *fields_of({self.against: None})]

    @property
    def mode(self) -> Mode:
        return "live" if self.is_custom else "pure"

    def definition(self) -> dict[str, Any]:
        if not self.is_custom:
            return super().definition()
        # Its tag may be a built-in one's, which `verify` would take it for.
        return super().definition() | {"type": "custom", "class": function_name(type(self))}

    def checker(self, name: str, context: ScorerContext, run: Run) -> Checker:
        return RuleChecker(name, self, context)

    def blocking_evidence(self, output: Any, label: Any) -> str:
        """Why an output that broke a must-never rule blocks a release."""
        return self.check(output, label).evidence

    def evidence_of_value(self, output: Any, label: Any) -> str:
        """Why an output got the value that is stored for it."""
        return self.check(output, label).evidence

    def labels(self, cases: Columns) -> list[Any]:
        labels = values_at(cases, self.against)
        return labels if self.field is None else [field_of(label, self.field, label) for label in labels]

    def scope(self, cases: Columns) -> list[bool] | None:
        """A case that has rules of its own and no label is left to its rules."""
        flags, ruled = super().scope(cases), has_rules(cases)
        if not any(ruled):
            return flags
        rest = (not (own and self.lacks_label(label)) for own, label in zip(ruled, self.labels(cases), strict=True))
        return [applies and flag for applies, flag in zip(rest, flags or [True] * len(ruled), strict=True)]

    def unlabelled(self, cases: Columns) -> Iterator[int]:
        lacking = list(compress(range(len(cases["id"])), map(self.lacks_label, self.labels(cases))))
        scope = self.scope(cases) if lacking else None
        return (index for index in lacking if scope is None or scope[index])

    def unusable_labels(self, cases: Columns) -> Iterator[UnusableLabel]:
        if type(self).check_label is RuleScorer.check_label:
            return
        scope = self.scope(cases)
        for row, label in enumerate(self.labels(cases)):
            if (scope is None or scope[row]) and not self.lacks_label(label):
                try:
                    self.check_label(label)
                except Unscorable as error:
                    yield UnusableLabel(row, str(error), error.hint or f"correct the case's {self.against}")

    def answers(self, outputs: Sequence[Any], labels: Sequence[Any] | None = None) -> Sequence[Any]:
        if not (self.reads_whole_output or self.field or self.extract or self.is_custom):
            outputs = own_replies(outputs, labels)
        return super().answers(outputs, labels)

    def values(self, outputs: Sequence[Any], labels: Sequence[Any]) -> list[float | None]:
        values: list[float | None] = []
        grade, append, worst = self.grade, values.append, self.no_match().value
        for answer, label in zip(self.answers(outputs, labels), labels, strict=True):
            try:
                append(worst if answer is NO_MATCH else +grade(answer, label))
            except Unscorable:
                append(None)
        return values if self.threshold is None else list(map(self.settled, values))

    def check(self, output: Any, label: Any) -> Check:
        [answer] = self.answers([output], [label])
        try:
            found = (
                self.no_match()
                if answer is NO_MATCH
                else Check(+self.grade(answer, label), self.evidence(answer, label))
            )
        except Unscorable as error:
            return Check(None, str(error))
        return self.settled_check(found)


class RuleChecker(Checker):
    scorer: RuleScorer

    def __init__(self, name: str, scorer: RuleScorer, context: ScorerContext) -> None:
        super().__init__(name, scorer)
        self._redactor = context.redactor if scorer.is_custom else None
        self._checks: list[Check] = []

    def add(self, answers: Answers) -> None:
        labels = self.scorer.labels(answers.batch.cases)
        values = self._values(answers, answers.for_each(labels))
        self.measure.values.extend(answers.spread(values))
        self.add_details(answers, labels, values)

    def add_details(self, answers: Answers, labels: list[Any], values: Values) -> None:
        """For a subclass whose measure holds more than values. There is a label for each case of the batch."""

    def explain(self, answers: Answers) -> list[str]:
        if self.scorer.is_custom:
            return [check.evidence for check in self._checks]
        labels = answers.for_each(self.scorer.labels(answers.batch.cases))
        return [check.evidence for check in map(self.scorer.check, answers.outputs, labels)]

    def _values(self, answers: Answers, labels: list[Any]) -> Values:
        if not self.scorer.is_custom:
            return self.scorer.values(answers.outputs, labels)
        self._checks = list(map(self._custom_check, answers.parts, labels))
        for answer, check in zip(answers, self._checks, strict=True):
            if answer.case.get("critical"):
                self.keep_evidence(answer.trial, check)
        return [check.value for check in self._checks]

    def _custom_check(self, answer: Any, label: Any) -> Check:
        """The user's code may raise, give anything, or change what it is given."""
        scorer = self.scorer
        assert self._redactor is not None
        try:
            if answer is NO_MATCH:
                check = scorer.no_match()
            elif scorer.lacks_label(label):
                check = Check(None, f"the case has no {scorer.against}")
            else:
                value = scorer.grade(*copy.deepcopy((answer, label)))
                check = as_check((value, scorer.evidence(*copy.deepcopy((answer, label)))), *scorer.bounds)
        except Unscorable as error:
            check = Check(None, str(error))
        except (Exception, SystemExit) as error:
            check = raised(error)
        return scorer.settled_check(Check(check.value, self._redactor.redact(check.evidence)))
