"""Scorers that ask a model or a person. A grade is 1 for a pass and 0 for a fail, or a number on a scale."""

import re
from typing import Any, ClassVar, Literal, TypeAlias

import msgspec

from evalstore.scorers.base import Scorer
from evalstore.text import function_name

# The ends of a scale, or None for pass or fail.
Grades: TypeAlias = tuple[int, int] | None

_WORDS = dict.fromkeys(("pass", "passed", "yes", "true", "1"), 1) | dict.fromkeys(
    ("fail", "failed", "no", "false", "0"), 0
)


class Graded(Scorer, frozen=True, kw_only=True):
    range: Grades = None

    @property
    def bounds(self) -> tuple[float, float]:
        return self.range or (0, 1)


class Judge(Graded, frozen=True, kw_only=True):
    """`judge` is a system's name, a system or a function. `rubric` is a file, or the name of one that is built in."""

    judge: Any
    rubric: str
    # Only the first verdict counts. The others show how far the judge agrees with itself.
    repeats: int = 1

    found_by: ClassVar[str] = "judge"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.repeats <= 100:
            raise ValueError("repeats must be from 1 to 100")

    @property
    def judge_name(self) -> str:
        judge = self.judge
        if isinstance(judge, str):
            return judge
        return function_name(judge) if callable(judge) else str(getattr(judge, "model", None) or "judge")

    def definition(self) -> dict[str, Any]:
        return Scorer.definition(msgspec.structs.replace(self, judge=self.judge_name))


class Human(Graded, frozen=True, kw_only=True):
    """`reason` says why a person must look, and is what the reviewer is asked."""

    reason: str
    risk: Literal["low", "medium", "high"]

    found_by: ClassVar[str] = "person"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.reason.strip():
            raise ValueError("it needs a reason")


def grades_of(scorer: Scorer) -> Grades:
    return scorer.range if isinstance(scorer, Graded) else None


def grades_text(grades: Grades) -> str:
    return f"a whole number from {grades[0]} to {grades[1]}" if grades else "pass or fail"


def read_grade(text: str, grades: Grades) -> int | None:
    """None for what is off the scale."""
    word = re.sub(r"[.,]0+$", "", text.strip().lower().replace("−", "-"))
    if grades is None:
        return _WORDS.get(word)
    found = re.fullmatch(rf"(-?[0-9]{{1,9}})(?:\s*(?:/|out of)\s*{grades[1]})?", word)
    return int(found[1]) if found and grades[0] <= int(found[1]) <= grades[1] else None


def value_of(scorer: Scorer, grade: int) -> float:
    """On the measure's scale."""
    if grades_of(scorer):
        return scorer.settled(grade) or 0
    value = scorer.scale.best if grade else scorer.scale.worst
    return int(value) if value.is_integer() else value
