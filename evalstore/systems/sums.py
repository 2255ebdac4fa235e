"""What the calls of one trial come to together."""

from msgspec.structs import astuple

from evalstore.systems.calls import Response, TrialResult

# None is "not known", so one call without it leaves the sum unknown.
_WHOLES = ("input_tokens", "output_tokens", "cost")
# None is "none".
_PARTS = (
    "cached_tokens",
    "cache_write_tokens",
    "cache_write_1h_tokens",
    "reasoning_tokens",
    "model_calls",
    "latency",
    "retry_cost",
    "unpriced_attempts",
)


def added(earlier: TrialResult, latest: Response) -> TrialResult:
    """The latest call's output or error, with the tokens, cost, time and retries of both. Each has its price."""
    total = TrialResult(*astuple(latest))
    for name in _PARTS:
        if (amount := getattr(earlier, name)) is not None:
            setattr(total, name, amount + (getattr(total, name) or 0))
    is_turned_down = latest.cost == 0 and latest.input_tokens is None
    for name in _WHOLES:
        before, now = getattr(earlier, name), getattr(total, name)
        if now is None and (total.error is not None or is_turned_down):
            setattr(total, name, before)
        else:
            setattr(total, name, None if before is None or now is None else round(before + now, 12))
    total.time_to_first_token = earlier.time_to_first_token
    total.attempts = (earlier.attempts or 1) + (total.attempts or 1) - 1
    total.model, total.fingerprint = total.model or earlier.model, total.fingerprint or earlier.fingerprint
    return total
