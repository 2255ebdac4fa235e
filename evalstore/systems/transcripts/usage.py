"""A trial's tokens and cost, from the events of its transcript and from what the system says itself."""

from typing import Any, NamedTuple

from evalstore.systems.calls import Response
from evalstore.systems.pricing import Pricer
from evalstore.systems.sums import TOKEN_PARTS, WHOLES, has_tokens, usage_sum
from evalstore.systems.surcharges import counts_in
from evalstore.systems.transcripts.events import is_amount
from evalstore.values import Row

_AMOUNTS = (*WHOLES, *TOKEN_PARTS, "model_calls")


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
        for name in (*_AMOUNTS, "model"):
            setattr(response, name, getattr(usage, name))


def unseen_call(reason: str) -> Row:
    """An event for calls that may have been made. It has no tokens, which leaves the trial's unknown."""
    return {"type": "model_call", "error": reason, "model_calls": 0}


def reason_unseen(events: list[Row] | None) -> str | None:
    """That of the first `unseen_call`."""
    unseen = (row for row in events or () if row["type"] == "model_call" and row.get("model_calls") == 0)
    return next((_text(row.get("error")) for row in unseen), None)


def _account_of(rows: list[Row], model: str | None, pricer: Pricer) -> _Account:
    calls = [_call_in(row, model) for row in rows]
    for row, call in zip(rows, calls, strict=True):
        call.cost = pricer.cost_of_call(call, counts_in(row.get("surcharges")))
        if call.cost is not None and row["type"] == "model_call":
            row["cost"] = call.cost
    total = usage_sum(calls)
    # Claude Code names each call as it is made, and gives their usage at the end.
    if rows[0]["type"] == "usage" and any(call.model_calls == 0 for call in calls):
        summed = usage_sum([call for call in calls if has_tokens(call) or call.cost is not None] or calls)
        summed.model, summed.model_calls = total.model, total.model_calls
        total = summed
    return _Account(total, sum(map(_tokens, calls)))


def _call_in(row: Row, model: str | None) -> Response:
    """Users write events too, so a value of the wrong type counts as missing."""
    call = Response(None, model=_text(row.get("model")) or model, tier=_text(row.get("tier")))
    for name in _AMOUNTS:
        if is_amount(value := row.get(name)):
            setattr(call, name, value if name == "cost" else int(value))
    return call


def _fuller(stated: _Account, seen: _Account) -> _Account:
    own, found = stated.usage, seen.usage
    calls = max(own.model_calls or 0, found.model_calls or 0)
    if has_tokens(own) and stated.known_tokens > seen.known_tokens:
        own.model, own.model_calls = own.model or found.model, calls
        return stated
    is_same = has_tokens(own) and has_tokens(found) and stated.known_tokens == seen.known_tokens
    if own.cost is not None and (is_same or not has_tokens(own)):
        found.cost = own.cost
    if is_same:
        for name in TOKEN_PARTS:
            setattr(found, name, getattr(found, name) if getattr(own, name) is None else getattr(own, name))
    # Under one model's name, the calls to another that has no price would get that one's.
    if own.model and (found.model is None or (is_same and found.cost is not None)):
        found.model = own.model
    found.model_calls = calls
    return seen


def _tokens(usage: Response) -> int:
    return (usage.input_tokens or 0) + (usage.output_tokens or 0)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None
