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
def grade_text(grade: int, grades: Grades) -> str:
    return str(grade) if grades else "pass" if grade else "fail"


def grades_meaning(scorer: Scorer) -> str:
    """For a person who grades in its place."""
    is_judged = scorer.found_by == "judge"
    if not scorer.grades:
        if is_judged:
            return "Pass: the answer meets the rubric. Fail: it does not."
        return "Pass: the answer is acceptable. Fail: it is not."
    low, high = scorer.grades
    worst, best = (high, low) if scorer.lower_is_better else (low, high)
    text = f"{worst} is the worst grade, and {best} is the best."
    if is_judged:
        text = f"The higher the grade, the more of what the rubric asks about: {text}"
    if scorer.threshold is not None:
        text += f" {scorer.threshold:g} or {'less' if scorer.lower_is_better else 'more'} is a pass."
    return text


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
