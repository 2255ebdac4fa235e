"""The candidate against the baseline, in one measure."""

import math

from evalstore.analysis.basis import Basis
from evalstore.analysis.figures import MeasureDiff, gain_interval
from evalstore.gate.verdict import GATE_VERSION, ROUNDING, RuleResult, Verdict
from evalstore.stats.figures import figure, interval_text
from evalstore.stats.intervals import Interval
from evalstore.text import counted

# Without a margin, a drop of more than this share of the range is not let through as noise.
TOLERATED_DROP = 0.03


def paired_verdict(gain: float, interval: Interval, margin: float | None, span: float) -> Verdict:
    """`gain` and `interval` are turned so that better is positive."""
    if margin is not None and interval[0] > -margin:
        return "ship"
    if interval[1] < 0:
        return "do-not-ship"
    return "inconclusive" if margin is not None or gain < -span * (TOLERATED_DROP + ROUNDING) else "ship"


def paired_rule(label: str, margin: float | None, version: int = GATE_VERSION) -> str:
    """Only a margin can be shown to hold. Without one, the cases merely show no drop."""
    if margin is not None:
        return f"{label} is no worse than the baseline, within {margin:g}"
    return f"{label} is no worse than the baseline" if version == 1 else f"{label} shows no drop from the baseline"


def paired_result(label: str, diff: MeasureDiff, margin: float | None, basis: Basis, version: int) -> RuleResult:
    rule = paired_rule(label, margin, version)
    if diff.baseline is None or diff.difference is None or diff.interval is None:
        return RuleResult("measures", rule, "inconclusive", "no case is known in both runs")
    score = diff.candidate_score
    gain = -diff.difference if score.lower_is_better else diff.difference
    low, high = gain_interval(diff.interval, score.lower_is_better)
    span = basis.span(score.range, diff.baseline)
    verdict = paired_verdict(gain, (low, high), margin, span)
    figures = f"{figure(diff.difference, signed=True)} {interval_text(diff.interval, signed=True)}"
    if verdict == "inconclusive":
        doubt = (
            "so it may be worse than the margin allows"
            if margin is not None
            else f"a drop of over {TOLERATED_DROP:.0%} that may be chance"
        )
        step = _what_would_settle(gain, (low, high), margin, basis.units_in(score.cases), basis.unit)
        return RuleResult("measures", rule, verdict, f"{figures}, {doubt}", diff.worse, [f"{label}: {step}"])
    if verdict == "do-not-ship":
        return RuleResult("measures", rule, verdict, f"{figures}, worse", diff.worse)
    if diff.unknown and diff.direction != "better":
        remark = f"and {counted(len(diff.unknown), 'unknown case')} cannot change the result"
        if margin is None and low <= 0 and version > 1:
            remark += f", though even the known {basis.unit}s could miss a drop of {figure(abs(low))}"
    elif low > 0:
        remark = "better"
    elif margin is None:
        remark = f"though these {basis.unit}s could miss a drop of {figure(abs(low))}"
    else:
        remark = "worse, within the margin" if high < 0 else "within the margin"
    return RuleResult("measures", rule, verdict, f"{figures}, {remark}")


def _what_would_settle(gain: float, interval: Interval, margin: float | None, count: int, unit: str) -> str:
    """An interval narrows with the root of the count, and the nearer of the two verdicts is reached first."""
    factors = [(interval[1] - gain) / -gain] if gain < 0 else []
    if margin is not None and gain + margin > 0:
        factors.append((gain - interval[0]) / (gain + margin))
    if not factors:
        return f"no number of {unit}s can settle a tie while the margin is 0; allow a margin"
    more = max(1, math.ceil(count * (min(factors) ** 2 - 1)))
    step = 10 ** max(0, len(str(more)) - 2)
    return f"about {counted(math.ceil(more / step) * step, f'more {unit}')}, if the difference stays as it is"


def max_worse_rule(label: str, most: int) -> str:
    return f"{label} is worse in at most {counted(most, 'case')}"


def max_worse_result(label: str, diff: MeasureDiff, most: int) -> RuleResult:
    holds = len(diff.worse) <= most
    rule = max_worse_rule(label, most)
    return RuleResult(
        "measures",
        rule,
        "ship" if holds else "do-not-ship",
        f"it is worse in {len(diff.worse):,}",
        [] if holds else diff.worse,
    )
