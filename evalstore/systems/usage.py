"""A trial's tokens and cost, from the events of its transcript and from what the system says itself."""

from typing import Any, NamedTuple

from evalstore.systems.calls import Response
from evalstore.systems.pricing import MODEL_JOINER, Pricer
from evalstore.values import Row

_WHOLES = ("input_tokens", "output_tokens")
_PARTS = ("cached_tokens", "cache_write_tokens", "cache_write_1h_tokens", "reasoning_tokens")


class _Account(NamedTuple):
    """One telling of a trial's usage. `known_tokens` leaves out the calls whose tokens are unknown."""

    usage: Response
    known_tokens: int


def add_usage(response: Response, pricer: Pricer) -> None:
    """Prices each call in its events, and sets its totals. It changes nothing the second time.

    The traced calls, the `usage` events and the response's own fields all tell of the same calls. So they are not added
    up: the one that tells of the most is taken.
    """
    best = None
    for kind in ("model_call", "usage"):
        if rows := [row for row in response.events or () if row["type"] == kind]:
            account = _account_of(rows, response.model, pricer)
            best = _fuller(account, best) if best else account
    if best:
        usage = _fuller(_Account(response, _tokens(response)), best).usage
        for name in (*_WHOLES, *_PARTS, "cost", "model", "model_calls"):
            setattr(response, name, getattr(usage, name))


def usage_sum(calls: list[Response]) -> Response:
    """For calls that are priced. Tokens or a cost that any of them lacks are left unknown."""
    total = Response(None, model=MODEL_JOINER.join(sorted({call.model for call in calls if call.model})) or None)
    if all(map(_has_tokens, calls)):
        for name in (*_WHOLES, *_PARTS):
            counts = [count for call in calls if (count := getattr(call, name)) is not None]
            setattr(total, name, sum(counts) if counts else None)
    costs = [call.cost for call in calls if call.cost is not None]
    total.cost = round(sum(costs), 12) if len(costs) == len(calls) else None
    total.model_calls = sum(1 if call.model_calls is None else call.model_calls for call in calls)
    return total


def _account_of(rows: list[Row], model: str | None, pricer: Pricer) -> _Account:
    calls = [_call_in(row, model) for row in rows]
    for row, call in zip(rows, calls, strict=True):
        call.cost = pricer.cost_of_call(call)
        if call.cost is not None and row["type"] == "model_call":
            row["cost"] = call.cost
    total = usage_sum(calls)
    # Claude Code names each call as it is made, and gives their usage at the end.
    if rows[0]["type"] == "usage" and any(call.model_calls == 0 for call in calls):
        summed = usage_sum([call for call in calls if _has_tokens(call) or call.cost is not None] or calls)
        summed.model, summed.model_calls = total.model, total.model_calls
        total = summed
    return _Account(total, sum(map(_tokens, calls)))


def _call_in(row: Row, model: str | None) -> Response:
    """Users write events too, so a value of the wrong type counts as missing."""
    call = Response(None, model=_text(row.get("model")) or model, tier=_text(row.get("tier")))
    for name in (*_WHOLES, *_PARTS, "model_calls", "cost"):
        if type(value := row.get(name)) in (int, float) and 0 <= value < 1e12:  # type: ignore[operator]
            setattr(call, name, value if name == "cost" else int(value))  # type: ignore[arg-type]
    return call


def _fuller(stated: _Account, seen: _Account) -> _Account:
    own, found = stated.usage, seen.usage
    calls = max(own.model_calls or 0, found.model_calls or 0)
    if _has_tokens(own) and stated.known_tokens > seen.known_tokens:
        own.model, own.model_calls = own.model or found.model, calls
        return stated
    is_same = _has_tokens(own) and _has_tokens(found) and stated.known_tokens == seen.known_tokens
    if own.cost is not None and (is_same or not _has_tokens(own)):
        found.cost = own.cost
    if is_same:
        for name in _PARTS:
            setattr(found, name, getattr(found, name) if getattr(own, name) is None else getattr(own, name))
    # Under one model's name, the calls to another that has no price would get that one's.
    if own.model and (found.model is None or (is_same and found.cost is not None)):
        found.model = own.model
    found.model_calls = calls
    return seen


def _has_tokens(usage: Response) -> bool:
    return usage.input_tokens is not None and usage.output_tokens is not None


def _tokens(usage: Response) -> int:
    return (usage.input_tokens or 0) + (usage.output_tokens or 0)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None
