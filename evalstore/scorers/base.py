"""What all scorers share."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, ClassVar, NamedTuple

import msgspec

from evalstore.cases.conditions import fields_of, has_rules, matching
from evalstore.text import as_text, excerpt, tidy
from evalstore.values import json_in, pick
from evalstore_objects import Columns, canonical

# Raise this with any change to what a built-in scorer decides: stored scores and reports record it.
SCORERS_VERSION = 1


class Check(NamedTuple):
    """A scorer's finding on one output. A value of None is a scorer error, and the evidence is its cause."""

    value: float | None
    evidence: str = ""


class Scale(msgspec.Struct, frozen=True, omit_defaults=True):
    low: float = 0.0
    high: float = 1.0
    lower_is_better: bool = False

    @property
    def best(self) -> float:
        return self.low if self.lower_is_better else self.high

    @property
    def worst(self) -> float:
        return self.high if self.lower_is_better else self.low

    @property
    def sign(self) -> int:
        """What a difference is multiplied by, so that a gain is positive."""
        return -1 if self.lower_is_better else 1


PASS_OR_FAIL = Scale()


class Unscorable(Exception):
    """The case cannot be scored, whatever the output says."""


class _NoMatch:
    pass


NO_MATCH = _NoMatch()


class Scorer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="type", tag=str.lower):
    """The answer is the output's `field`, and in that the group of `extract`'s last match. Without one, the case fails.

    It applies to the cases that `when` matches. With a `threshold`, a value that good or better is a pass.
    """

    field: str | None = None
    extract: str | None = None
    when: dict[str, Any] | None = None
    threshold: float | None = None
    lower_is_better: bool | None = None

    found_by: ClassVar[str] = "code"

    def __post_init__(self) -> None:
        if self.extract is not None:
            compile_pattern(self.extract, "extract")
        low, high = self.bounds
        if not -math.inf < low < high < math.inf:
            raise ValueError("the range must be [lowest, highest]")
        if self.threshold is not None and not (
            low <= self.threshold <= high and self.threshold != self.raw_scale.worst
        ):
            raise ValueError(f"the threshold must be between {low:g} and {high:g}, and must fail something")

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, 1

    @property
    def raw_scale(self) -> Scale:
        return Scale(float(self.bounds[0]), float(self.bounds[1]), bool(self.lower_is_better))

    @property
    def scale(self) -> Scale:
        return self.raw_scale if self.threshold is None else PASS_OR_FAIL

    def settled(self, value: float | None) -> float | None:
        """A value on the raw scale as one on the scale."""
        if value is None or self.threshold is None:
            return value
        return int(value <= self.threshold if self.raw_scale.lower_is_better else value >= self.threshold)

    def settled_check(self, check: Check) -> Check:
        if check.value is None or self.threshold is None:
            return check
        evidence = f"{check.value:.3g} against a threshold of {self.threshold:g}; {check.evidence}"
        return Check(self.settled(check.value), evidence.removesuffix("; "))

    def definition(self) -> dict[str, Any]:
        """As it reads back from the store."""
        definition: dict[str, Any] = canonical.decode(canonical.encode(self))
        return definition

    def case_fields(self) -> list[str]:
        """Those that decide whether it applies to a case."""
        return fields_of(self.when or {})

    def scope(self, cases: Columns) -> list[bool] | None:
        """A flag for each case that it applies to, or None for all of them."""
        return matching(self.when, cases) if self.when else None

    def unlabelled(self, cases: Columns) -> Iterator[int]:
        """The cases that it applies to, but that lack what it needs."""
        return iter(())

    def answers(self, outputs: Sequence[Any]) -> Sequence[Any]:
        """The part of each output that is scored, or NO_MATCH."""
        if self.field is not None:
            outputs = [_field_of(output, self.field, NO_MATCH) for output in outputs]
        if self.extract is None:
            return outputs
        pattern = re.compile(self.extract)
        find = pattern.findall
        matches = [
            find(each) if type(each) is str else each is not NO_MATCH and find(as_text(each)) for each in outputs
        ]
        answers: list[Any] = [found[-1] if found else NO_MATCH for found in matches]
        if pattern.groups > 1:
            return [groups if groups is NO_MATCH else next(filter(None, groups), "") for groups in answers]
        return answers

    def no_match(self) -> Check:
        parts = [f"no field {self.field}"] * bool(self.field) + [f"no match for {self.extract}"] * bool(self.extract)
        return Check(_whole(self.raw_scale.worst), f"the output has {' or '.join(parts)}")


class RuleScorer(Scorer, frozen=True, kw_only=True):
    """Its definition alone decides its scores. Its evidence is worked out only for the cases that someone looks at.

    The label is the case's `expected`, or the field that `against` names. Where the scorer has a `field` and the label
    has that field too, the label is that part.
    """

    against: str = "expected"

    run_columns: ClassVar[tuple[str, ...]] = ("output",)

    def grade(self, answer: Any, label: Any) -> float:
        raise NotImplementedError

    def evidence(self, answer: Any, label: Any) -> str:
        raise NotImplementedError

    def lacks_label(self, label: Any) -> bool:
        return is_blank(label)

    def case_fields(self) -> list[str]:
        return [*super().case_fields(), *fields_of({self.against: None})]

    def outputs(self, trials: Columns) -> list[Any]:
        return trials["output"]

    def labels(self, cases: Columns) -> list[Any]:
        labels = cases.get(self.against.strip().casefold()) or [None] * len(cases["id"])
        return labels if self.field is None else [_field_of(label, self.field, label) for label in labels]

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

    def values(self, outputs: Sequence[Any], labels: Sequence[Any]) -> list[float | None]:
        values: list[float | None] = []
        grade, append, worst = self.grade, values.append, self.no_match().value
        for answer, label in zip(self.answers(outputs), labels, strict=True):
            try:
                append(worst if answer is NO_MATCH else +grade(answer, label))
            except Unscorable:
                append(None)
        return values if self.threshold is None else list(map(self.settled, values))

    def check(self, output: Any, label: Any) -> Check:
        [answer] = self.answers([output])
        try:
            found = (
                self.no_match()
                if answer is NO_MATCH
                else Check(+self.grade(answer, label), self.evidence(answer, label))
            )
        except Unscorable as error:
            return Check(None, str(error))
        return self.settled_check(found)


def _whole(value: float) -> float:
    return int(value) if value.is_integer() else value


def _field_of(value: Any, path: str, otherwise: Any) -> Any:
    try:
        return pick(json_in(value), path)
    except (ValueError, LookupError):
        return otherwise


def compile_pattern(pattern: str, option: str, flags: int = 0) -> re.Pattern[str]:
    try:
        return re.compile(pattern, flags)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"the {option} '{excerpt(pattern)}' is not a regular expression: {error}") from None


def is_blank(value: Any) -> bool:
    return value is None or (type(value) is str and not value.strip())


def comparable(value: Any, ignore_case: bool) -> str:
    text = tidy(as_text(value))
    return text.casefold() if ignore_case else text
