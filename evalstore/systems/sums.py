"""What the calls of one trial come to together."""

from msgspec.structs import astuple

from evalstore.systems.calls import MODEL_JOINER, Response, TrialResult

# None is "not known", so one call without it leaves the sum unknown.
WHOLES = ("input_tokens", "output_tokens", "cost")
# None is "none".
TOKEN_PARTS = ("cached_tokens", "cache_write_tokens", "cache_write_1h_tokens", "reasoning_tokens")
_TOKENS = ("input_tokens", "output_tokens", *TOKEN_PARTS)
_PARTS = (*TOKEN_PARTS, "model_calls", "latency", "retry_cost", "unpriced_attempts")


def added(earlier: TrialResult, latest: Response) -> TrialResult:
    """The latest call's output or error, with the tokens, cost, time and retries of both. Each has its price."""
    total = TrialResult(*astuple(latest))
    for name in _PARTS:
        if (amount := getattr(earlier, name)) is not None:
            setattr(total, name, amount + (getattr(total, name) or 0))
    is_turned_down = latest.cost == 0 and latest.input_tokens is None
    for name in WHOLES:
        before, now = getattr(earlier, name), getattr(total, name)
        if now is None and (total.error is not None or is_turned_down):
            setattr(total, name, before)
        else:
            setattr(total, name, None if before is None or now is None else round(before + now, 12))
    total.time_to_first_token = earlier.time_to_first_token
    total.attempts = (earlier.attempts or 1) + (total.attempts or 1) - 1
    total.model, total.fingerprint = total.model or earlier.model, total.fingerprint or earlier.fingerprint
    return total


def usage_sum(calls: list[Response]) -> Response:
    """For calls that are priced. Tokens or a cost that any of them lacks are left unknown."""
    total = Response(None, model=MODEL_JOINER.join(sorted({call.model for call in calls if call.model})) or None)
    if all(map(has_tokens, calls)):
        for name in _TOKENS:
            counts = [count for call in calls if (count := getattr(call, name)) is not None]
            setattr(total, name, sum(counts) if counts else None)
    costs = [call.cost for call in calls if call.cost is not None]
    total.cost = round(sum(costs), 12) if len(costs) == len(calls) else None
    total.model_calls = sum(1 if call.model_calls is None else call.model_calls for call in calls)
    return total


def has_tokens(usage: Response) -> bool:
    return usage.input_tokens is not None and usage.output_tokens is not None
