"""What all scorers share."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import msgspec

from evalstore.text import as_text, excerpt, tidy

# Raise this with any change to what a built-in scorer decides: stored scores and reports record it.
SCORERS_VERSION = 1


class Check(NamedTuple):
    """A scorer's finding on one output. A value of None is a scorer error, and the evidence is its cause."""

    value: float | None
    evidence: str = ""


class Unscorable(Exception):
    """The case cannot be scored, whatever the output says."""


class Scorer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="type", tag=str.lower):
    """With `extract`, the answer is the group of the pattern's last match, and no match fails the case."""

    extract: str | None = None

    # Whether the definition alone decides the scores, so that they can be stored and checked.
    reproducible: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.extract is not None:
            compile_pattern(self.extract, "extract")

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def definition(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def lacks_label(self, expected: Any) -> bool:
        return is_blank(expected)

    def answers(self, outputs: Sequence[Any]) -> Sequence[Any]:
        """The part of each output that is scored; NO_MATCH where `extract` finds none."""
        if self.extract is None:
            return outputs
        pattern = re.compile(self.extract)
        matches = map(pattern.findall, [output if type(output) is str else as_text(output) for output in outputs])
        answers: list[Any] = [found[-1] if found else NO_MATCH for found in matches]
        if pattern.groups > 1:
            return [groups if groups is NO_MATCH else next(filter(None, groups), "") for groups in answers]
        return answers

    def no_match(self) -> Check:
        return Check(self.bounds[0], f"nothing in the output matches {self.extract}")


class _NoMatch:
    pass


NO_MATCH = _NoMatch()


class RuleScorer(Scorer, frozen=True, kw_only=True):
    """A pass or a fail, by a rule. Its evidence is worked out only for the cases that someone looks at."""

    def passes(self, answer: Any, expected: Any) -> bool:
        raise NotImplementedError

    def evidence(self, answer: Any, expected: Any) -> str:
        raise NotImplementedError

    def values(self, outputs: Sequence[Any], labels: Sequence[Any]) -> list[float | None]:
        values: list[float | None] = []
        passes, append = self.passes, values.append
        for answer, expected in zip(self.answers(outputs), labels, strict=True):
            try:
                append(1 if answer is not NO_MATCH and passes(answer, expected) else 0)
            except Unscorable:
                append(None)
        return values

    def check(self, output: Any, expected: Any) -> Check:
        [answer] = self.answers([output])
        try:
            if answer is NO_MATCH:
                return self.no_match()
            return Check(int(self.passes(answer, expected)), self.evidence(answer, expected))
        except Unscorable as error:
            return Check(None, str(error))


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
