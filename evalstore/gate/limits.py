"""Limits on cost and latency."""

from collections.abc import Callable, Iterator, Sequence

from evalstore.analysis.usage import Usage
from evalstore.gate.rules import GateRules
from evalstore.gate.verdict import ROUNDING, RuleResult
from evalstore.stats.figures import money

# With more of the answers untimed, the slowest twentieth may well be among them.
_MOST_UNTIMED = 0.01


def limit_results(rules: GateRules, usages: Sequence[Usage], version: int) -> Iterator[RuleResult]:
    """The last usage is the candidate's."""
    costs = [None if usage.mean_cost is None else usage.mean_cost * 1000 for usage in usages]
    remedy = "give the system its prices, or have it report a cost, and run it again"
    yield from _limited("cost per 1,000 calls", costs, rules.max_cost_per_1000, rules.max_cost_ratio, money, remedy)
    latencies = [
        None if version > 1 and usage.untimed > _MOST_UNTIMED * usage.trials else usage.p95_latency for usage in usages
    ]
    limits = rules.max_p95_latency, rules.max_p95_latency_ratio
    yield from _limited("p95 latency", latencies, *limits, "{:.3f} s".format, "import the outputs with their latency")


def _limited(
    what: str,
    values: Sequence[float | None],
    most: float | None,
    ratio: float | None,
    text: Callable[[float], str],
    remedy: str,
) -> Iterator[RuleResult]:
    limits = [] if most is None else [(f"{what} ≤ {text(most)}", most)]
    own, baseline = values[-1], values[0]
    if ratio is not None and len(values) > 1:
        rule = f"{what} ≤ {ratio:g} × the baseline's"
        if baseline is None:
            yield RuleResult("cost", rule, "inconclusive", "the baseline's is unknown", [], [remedy])
        else:
            limits.append((f"{rule} {text(baseline)}", ratio * baseline))
    for rule, limit in limits:
        if own is None:
            yield RuleResult("cost", rule, "inconclusive", "it is unknown", [], [remedy])
        else:
            yield RuleResult(
                "cost", rule, "ship" if own <= limit * (1 + ROUNDING) else "do-not-ship", f"it is {text(own)}"
            )
