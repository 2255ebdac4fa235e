"""Figures as people read them, the same in the terminal and in reports."""

from evalstore.results.figures import Coverage, MeasureScore
from evalstore.stats.intervals import Interval
from evalstore.text import counted


def figure(value: float, *, signed: bool = False) -> str:
    """Three decimals, or up to six where three would make a small figure look like zero."""
    decimals = next((count for count in range(3, 7) if round(value, count)), 0)
    text = f"{value:{'+' * signed}.{decimals}f}" if decimals else "0.000"
    return text.replace("-", "−")


def interval_text(interval: Interval, *, signed: bool = False) -> str:
    return f"[{figure(interval[0], signed=signed)}, {figure(interval[1], signed=signed)}]"


def total_text(score: MeasureScore, cases: int) -> str:
    return figure(score.mean) if score.passed is None else f"{score.passed}/{cases}"


def errors_text(score: MeasureScore) -> str:
    kinds = (
        (score.system_errors, "system error"),
        (score.missing, "missing output"),
        (score.scorer_errors, "scorer error"),
    )
    return ", ".join(counted(count, noun) for count, noun in kinds if count)


def measure_label(name: str, score: MeasureScore) -> str:
    return f"{name} (imported)" if score.imported and not name.endswith(" (imported)") else name


def coverage_text(left_out: Coverage) -> str:
    parts = ((left_out.not_asked, "it was not asked"), (left_out.changed, "changed since it ran"))
    return " and ".join(f"{counted(count, 'case')} that {why}" for count, why in parts if count)


def finding_text(value: float | None, passed: bool | None) -> str:
    return "scorer error" if value is None else f"{value:g}" if passed is None else "pass" if passed else "fail"
