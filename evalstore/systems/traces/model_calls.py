"""Finds the model calls among a trace's spans, each once, however many instrumentations saw it."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import ValidationError

from evalstore.systems.calls import Response
from evalstore.systems.providers.openai import reported_usage
from evalstore.systems.surcharges import surcharges_in
from evalstore.systems.traces.messages import answered, asked
from evalstore.systems.traces.spans import SpanRecord, object_in, objects_in
from evalstore.systems.transcripts.events import is_amount
from evalstore.values import Row, without_none

_KINDS_OF_OPERATIONS = {
    "chat": "llm",
    "text_completion": "llm",
    "generate_content": "llm",
    "embeddings": "embedding",
    "retrieval": "retriever",
    "execute_tool": "tool",
    "invoke_agent": "agent",
    "create_agent": "agent",
    "invoke_workflow": "chain",
}
CALL_KINDS = ("llm", "embedding", "decision")
_MODELS = (
    *("llm.response.model_name", "llm.model_name", "embedding.model_name", "decision.model_name"),
    *("gen_ai.response.model", "gen_ai.request.model"),
)
_COUNTS = {
    "input_tokens": (
        *("llm.token_count.prompt", "decision.token_count.input"),
        *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    ),
    "output_tokens": (
        *("llm.token_count.completion", "decision.token_count.output"),
        *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
    ),
    "cached_tokens": (
        "llm.token_count.prompt_details.cache_read",
        *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
    ),
    "cache_write_tokens": (
        "llm.token_count.prompt_details.cache_write",
        "gen_ai.usage.cache_write.input_tokens",
        *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens"),
    ),
    "reasoning_tokens": ("llm.token_count.completion_details.reasoning", "gen_ai.usage.reasoning.output_tokens"),
}
_INPUT_COUNTS = ("input_tokens", "cached_tokens", "cache_write_tokens")
# OpenInference gives every request of an SDK the kind of a model call, also those that are free.
_SDK_SCOPES = ("openinference.instrumentation.openai", "openinference.instrumentation.anthropic")
_FREE_REQUEST = re.compile(r"^Moderation(?:Create)?Response$|\.count_tokens\b|TokenCountResponse$")
# A request that the server turned away, or that never left, is not billed.
_REJECTED = re.compile(
    r"Error code: [45]\d\d|\b(?:BadRequest|Authentication|PermissionDenied|NotFound|RateLimit|InternalServer)Error\b"
    r"|APIConnectionError|^Connection error"
)
_FREE = {"input_tokens": 0, "output_tokens": 0, "cost": 0, "model_calls": 0}
_TEXTS = ("messages", "output")
# Instrumentations read the clock with different precision.
SLACK_NANOSECONDS = 1_000_000


class SeenCall(NamedTuple):
    """One span's account of a call. `fields` are those of its event."""

    span: SpanRecord
    kind: str
    fields: Row
    # In and out, as the span counts them, by which it is paired with another of the same call.
    tokens: tuple[int | None, int | None]


def kind_of(span: SpanRecord) -> str | None:
    if (kind := span.first("openinference.span.kind")) and kind != "UNKNOWN":
        return str(kind).lower()
    if operation := span.first("gen_ai.operation.name", "llm.request.type"):
        return {"completion": "llm", **_KINDS_OF_OPERATIONS}.get(str(operation), str(operation))
    return "llm" if span.first(*_MODELS, *_COUNTS["input_tokens"]) is not None else None


def model_calls(spans: dict[str, SpanRecord]) -> dict[str, Row | None]:
    """The fields of each call's event, by the id of its outermost span. A span that only repeats a call has None."""
    seen = {span.id: call for span in spans.values() if (call := read_call(span))}
    if len(seen) < 2:
        return {key: call.fields for key, call in seen.items()}
    inside: dict[str, list[SeenCall]] = {key: [] for key in seen}
    outermost = []
    for call in seen.values():
        around = (seen[key] for key in _ancestors(call.span, spans) if key in seen and seen[key].kind == call.kind)
        if outer := next(around, None):
            inside[outer.span.id].append(call)
        else:
            outermost.append(call)
    _pair_siblings(outermost, list(seen.values()), inside)
    found: dict[str, Row | None] = {}
    for call in seen.values():
        same = [call]
        while len(inner := inside[same[-1].span.id]) == 1 and inner[0] not in same:
            same += inner
        # A span around several calls is a step, and its usage is theirs.
        if len(inner) < 2:
            best = max(reversed(same), key=lambda each: (None not in each.tokens, "messages" in each.fields))
            # The span that has the tokens may have no texts.
            texts = {name: each.fields[name] for each in same for name in _TEXTS if name in each.fields}
            found.setdefault(call.span.id, texts | best.fields)
            found.update(dict.fromkeys(each.span.id for each in same[1:]))
    return found


def _ancestors(span: SpanRecord, spans: dict[str, SpanRecord]) -> Iterator[str]:
    while span.parent is not None:
        yield span.parent
        span = spans[span.parent]


def _pair_siblings(outermost: list[SeenCall], seen: list[SeenCall], inside: dict[str, list[SeenCall]]) -> None:
    """Two spans of one call need not be parent and child, as LangChain's and the SDK's are not."""
    if len({call.span.scope for call in seen}) < 2:
        return
    # The first to end go first, so that none takes the only call that fits another.
    outermost.sort(key=_end)
    frameworks = [call for call in outermost if "langchain" in call.span.scope and not inside[call.span.id]]
    others = [call for call in outermost if "langchain" not in call.span.scope]
    sdks = [call for call in seen if call.span.scope in _SDK_SCOPES and not inside[call.span.id]]
    for outer in sdks:
        _take_inner(outer, [call for call in others if not inside[call.span.id]], others, inside)
    for outer in frameworks:
        _take_inner(outer, others, others, inside)


def _take_inner(
    outer: SeenCall, candidates: list[SeenCall], unpaired: list[SeenCall], inside: dict[str, list[SeenCall]]
) -> None:
    if fitting := [call for call in candidates if _is_same_call(call, outer)]:
        inner = max(fitting, key=lambda call: (_last_words(call) == _last_words(outer), -call.span.start))
        unpaired.remove(inner)
        inside[outer.span.id].append(inner)


def _end(call: SeenCall) -> float:
    return math.inf if call.span.end is None else call.span.end


def _is_same_call(inner: SeenCall, outer: SeenCall) -> bool:
    # By its start alone, since a stream that is left early may be closed later.
    is_within = outer.span.start - SLACK_NANOSECONDS <= inner.span.start <= _end(outer)
    if not is_within or inner.kind != outer.kind or inner.span.scope == outer.span.scope:
        return False
    if None not in (*inner.tokens, *outer.tokens):
        # Instrumentations differ on whether cached tokens are input.
        is_alike = inner.tokens[1] == outer.tokens[1] and _last_words(inner) == _last_words(outer)
        return inner.tokens == outer.tokens or is_alike
    # A reply names the version of the model that was asked for.
    shorter, longer = sorted((str(call.fields.get("model", "")) for call in (inner, outer)), key=len)
    return longer.startswith(shorter) or (_last_words(inner) or 0) == _last_words(outer)


def _last_words(call: SeenCall) -> Any:
    return call.fields["messages"][-1].get("content") if "messages" in call.fields else None


def read_call(span: SpanRecord) -> SeenCall | None:
    kind = kind_of(span)
    if kind not in CALL_KINDS or _FREE_REQUEST.search(span.name):
        return None
    fields: Row = {name: _count(span.first(*keys)) for name, keys in _COUNTS.items()}
    error, model = span.failure(), span.first(*_MODELS)
    if span.scope in _SDK_SCOPES or model is None:
        request = object_in(span.first("llm.invocation_parameters", "embedding.invocation_parameters", "input.value"))
        model = model or request.get("model")
        if span.scope in _SDK_SCOPES and not (request and (model or fields["input_tokens"])):
            return None
    reply = object_in(span.first("output.value")) if span.scope in _SDK_SCOPES and kind != "embedding" else {}
    billed = _billed(reply)
    if kind == "embedding":
        fields["output_tokens"] = None if fields["input_tokens"] is None else 0
    else:
        fields |= _billing_details(span, reply, billed.cost)
        fields["output"] = answered(span)
    if error and fields["input_tokens"] is None and _REJECTED.search(error):
        fields |= _FREE
    elif _is_from_cache(span):
        fields |= dict.fromkeys(_COUNTS) | _FREE
    elif fields["output_tokens"] and not any(fields[name] for name in _INPUT_COUNTS):
        # No prompt is empty. LangChain writes 0 where a stream's last chunk does not repeat the count.
        fields["input_tokens"] = None
    tokens = fields["input_tokens"], fields["output_tokens"]
    if (billed.output_tokens or 0) > (fields["output_tokens"] or 0):
        fields |= {"output_tokens": billed.output_tokens, "reasoning_tokens": billed.reasoning_tokens}
    fields |= {"model": model, "messages": asked(span) or None, "error": error}
    return SeenCall(span, str(kind), without_none(fields), tokens)


def _billed(reply: Row) -> Response:
    """Some servers that speak OpenAI's format bill more than the instrumentation reads."""
    try:
        return reported_usage(reply.get("usage") or {})
    except ValidationError:
        return Response(None)


def _billing_details(span: SpanRecord, reply: Row, reported_cost: float | None) -> Row:
    """What decides a price beside the tokens. The conventions lack most of it, but the server's reply is there."""
    usage = object_in(reply.get("usage"))
    tier = reply.get("service_tier") or ("fast" if usage.get("speed") == "fast" else usage.get("service_tier"))
    tier = tier or span.first("openai.response.service_tier", "gen_ai.openai.response.service_tier")
    cost = span.attributes.get("llm.cost.total", reported_cost)
    details = {
        "cost": cost if is_amount(cost) else None,
        "tier": tier if isinstance(tier, str) else None,
        "cache_write_1h_tokens": _count(object_in(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
        or None,
        "surcharges": surcharges_in(reply) or None,
    }
    # Anthropic counts a stream's output at its end. One that was left early has only the count that it began with.
    if reply.get("type") == "message" and reply.get("stop_reason", "") is None:
        details["output_tokens"] = None
    return details


def _is_from_cache(span: SpanRecord) -> bool:
    """LangChain's cache gives a reply again with its first usage, and marks it by a cost of zero."""
    result = span.first("output.value") if "langchain" in span.scope else None
    if not (isinstance(result, str) and '"total_cost"' in result):
        return False
    generations = object_in(result).get("generations")
    replies = objects_in(generations[0]) if isinstance(generations, list) and generations else []
    messages = (object_in(object_in(each.get("message")).get("kwargs")) for each in replies)
    return any(object_in(message.get("usage_metadata")).get("total_cost") == 0 for message in messages)


def _count(value: Any) -> int | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 13:
        return int(value)
    return int(value) if is_amount(value) else None
