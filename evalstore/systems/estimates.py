"""What calls will cost, worked out without making one."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from evalstore.stats.figures import money
from evalstore.systems.calls import Response
from evalstore.systems.system import System

# For a model that has no answers on record.
ASSUMED_OUTPUT_TOKENS = 300
BYTES_PER_TOKEN = 4
_TOKENS_AROUND_A_REQUEST = 7
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# A model reads none of these parts of a request.
_NO_TEXT = ("model", "role", "type")


class CostEstimate(Struct, frozen=True):
    """Of the calls to one system or judge, in dollars. `basis` says what it goes by, or why it is unknown."""

    name: str
    calls: int
    cost: float | None
    basis: str
    # Where the length of the answers is assumed: the cost if each were as long as the request allows.
    cost_at_limit: float | None = None
    # What each of the `calls` is: a "call", a "conversation" or a "tool loop".
    unit: str = "call"


class RecordedUsage(NamedTuple):
    """Means for one call of earlier runs, and None for what they do not tell."""

    cost: float | None = None
    output_tokens: float | None = None
    # The input tokens that were billed for each one that `tokens_in` counts.
    input_ratio: float | None = None


def total_cost(estimates: Iterable[CostEstimate]) -> float | None:
    """None if any part is unknown."""
    costs = [each.cost for each in estimates]
    return None if None in costs else math.fsum(filter(None, costs))


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None


def tokens_in(body: Any) -> float:
    """Roughly, for the body of a request to a model."""
    return _TOKENS_AROUND_A_REQUEST + _text_bytes(body) / BYTES_PER_TOKEN


def _text_bytes(value: Any) -> int:
    if isinstance(value, dict):
        return sum(_text_bytes(part) for key, part in value.items() if key not in _NO_TEXT)
    if isinstance(value, list):
        return sum(map(_text_bytes, value))
    return len(value.encode(errors="replace")) if isinstance(value, str) else 0


def output_limit(body: Any) -> int | None:
    return next((body[key] for key in _OUTPUT_LIMITS if isinstance(body.get(key), int)), None)


def expected_output_tokens(recorded: RecordedUsage, limit: int | None) -> float:
    tokens = ASSUMED_OUTPUT_TOKENS if recorded.output_tokens is None else recorded.output_tokens
    return min(tokens, limit or math.inf)


def estimate_requests(
    name: str, system: System, calls: int, bodies: Sequence[Any], recorded: RecordedUsage, *, is_batch: bool = False
) -> CostEstimate:
    """`bodies` are a sample of the requests, where the system is a model."""
    if not calls:
        return CostEstimate(name, 0, 0.0, "nothing is asked")
    priced = _by_tokens(name, system, calls, bodies, recorded, "batch" if is_batch else None) if bodies else None
    if priced and not system.runs_tools:
        return priced
    if recorded.cost is not None:
        return CostEstimate(name, calls, calls * recorded.cost, "based on the cost of earlier calls")
    if priced and priced.cost is not None:
        first = f"the first steps alone cost about {money(priced.cost)}"
        return CostEstimate(
            name, calls, None, f"a run with --limit will show how many steps its tool loops take; {first}"
        )
    reason = (
        "the model's price is not known; set `prices` in a system that has it"
        if bodies
        else "no earlier call has a recorded cost"
    )
    return CostEstimate(name, calls, None, reason)


def _by_tokens(
    name: str, system: System, calls: int, bodies: Sequence[Any], recorded: RecordedUsage, tier: str | None
) -> CostEstimate | None:
    from evalstore.systems.pricing import Pricer  # Brings the providers, which scoring has no need of.

    pricer, limit = Pricer(system), output_limit(bodies[0])
    given = [round(tokens_in(body) * (recorded.input_ratio or 1)) for body in bodies]

    def cost_with(written: float) -> float | None:
        responses = (Response(None, input_tokens=each, output_tokens=round(written), tier=tier) for each in given)
        cost = mean_of(map(pricer.cost, responses))
        return None if cost is None else calls * cost

    written = expected_output_tokens(recorded, limit)
    if (cost := cost_with(written)) is None:
        return None
    tokens = f"about {sum(given) / len(given):,.0f} tokens in and {written:,.0f} out for each"
    if recorded.output_tokens is not None:
        return CostEstimate(name, calls, cost, f"{tokens}, based on earlier answers")
    at_limit = cost_with(limit) if limit and limit > written else None
    return CostEstimate(name, calls, cost, f"{tokens}; the length of an answer is assumed", at_limit)
