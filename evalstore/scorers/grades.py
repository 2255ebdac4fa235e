"""Grades, as a judge or a person gives them. A grade is 1 for a pass and 0 for a fail, or a number on a scale."""

import re
from functools import lru_cache

from evalstore.scorers.checks import whole_if_possible
from evalstore.scorers.protocol import Grades, Mode, Scorer

_WORDS = dict.fromkeys(("pass", "passed", "yes", "true", "1"), 1) | dict.fromkeys(
    ("fail", "failed", "no", "false", "0"), 0
)


class Graded(Scorer, frozen=True, kw_only=True):
    range: Grades = None

    @property
    def bounds(self) -> tuple[float, float]:
        return self.range or (0, 1)

    @property
    def grades(self) -> Grades:
        return self.range

    @property
    def mode(self) -> Mode:
        return "recorded"


def grades_text(grades: Grades) -> str:
    return f"a whole number from {grades[0]} to {grades[1]}" if grades else "pass or fail"


@lru_cache(256)
def read_grade(text: str, grades: Grades) -> int | None:
    """None for what is off the scale."""
    word = re.sub(r"[.,]0+$", "", text.strip().lower().replace("−", "-"))
    if grades is None:
        return _WORDS.get(word)
    found = re.fullmatch(rf"(-?[0-9]{{1,9}})(?:\s*(?:/|out of)\s*{grades[1]})?", word)
    return int(found[1]) if found and grades[0] <= int(found[1]) <= grades[1] else None


def value_of(scorer: Scorer, grade: int) -> float:
    """On the measure's scale."""
    if scorer.grades:
        return scorer.settled(grade) or 0
    return whole_if_possible(scorer.scale.best if grade else scorer.scale.worst)
