"""Costs that are worked out before any call is made."""

from collections.abc import Iterable, Iterator, Sequence

from evalstore.stats.figures import money
from evalstore.systems.estimates import CostEstimate, total_cost
from evalstore.text import counted, some


def total_text(estimates: Sequence[CostEstimate]) -> str:
    """An unknown part is named, and never counted as free."""
    if (total := total_cost(estimates)) is not None:
        return f"about {money(total)}" if total else money(0)
    known = sum(each.cost or 0 for each in estimates)
    unknown = list(dict.fromkeys(each.name for each in estimates if each.cost is None))
    return f"unknown for {some(unknown)}, and about {money(known)} for the rest" if known else "unknown"


def calls_text(fewest: int, most: int) -> str:
    return f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"


def budget_notices(estimates: Iterable[CostEstimate], max_cost: float | None) -> Iterator[str]:
    known = sum(each.cost or 0 for each in estimates)
    if max_cost is not None and known > max_cost:
        yield f"about {money(known)} is more than the limit of {money(max_cost)}, so expect it to stop before the end"


def estimate_text(estimate: CostEstimate) -> str:
    if not estimate.calls:
        return money(0)
    text = f"{total_text([estimate])} for {counted(estimate.calls, estimate.unit)}: {estimate.basis}"
    if estimate.cost_at_limit:
        text += f"; {money(estimate.cost_at_limit)} if every answer reaches its token limit"
    return text
