"""The tokens, cost, time and model that a logged row, or its messages, state under any usual name."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from evalstore.cases.column_names import words
from evalstore.formats.paths import parts_at
from evalstore.importers.output_files import parse_number
from evalstore.systems.calls import TrialResult
from evalstore.systems.transcripts.chat_forms import usual_item
from evalstore.text import as_text
from evalstore.values import Row

_PLACES = ("", "usage.", "metadata.", "metadata.usage.", "response.", "response.usage.", "request.")
_CACHE_READ, _CACHE_WRITE = "cache_read_input_tokens", "cache_creation_input_tokens"
_AMOUNTS = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
    "cached_tokens": (
        *("cached_tokens", "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),
        _CACHE_READ,
    ),
    "cache_write_tokens": (_CACHE_WRITE,),
    "cache_write_1h_tokens": ("cache_creation.ephemeral_1h_input_tokens",),
    "cost": ("cost", "cost_usd", "total_cost"),
}
_SECONDS = {"latency": 1, "latency_s": 1, "duration_s": 1, "latency_ms": 0.001, "duration_ms": 0.001}
_READ = frozenset(("model", "error", *_SECONDS, *(name for each in _AMOUNTS.values() for name in each)))
# As in "Latency (ms)" and `inputTokens`. Every row has the same few names.
_spelling = lru_cache(1024)(lambda name: words(re.sub(r"[().]", " ", name)))


def is_usage(name: str) -> bool:
    return _spelling(name) in _READ


class LoggedRow:
    """A row or a message, whose fields are found in any spelling, also under `usage` or `response`."""

    def __init__(self, row: Row) -> None:
        self._row = {_spelling(name): value for name, value in row.items()}
        self._places = [place for place in _PLACES[1:] if place.partition(".")[0] in self._row]

    def get(self, path: str) -> Any:
        places = ["", *self._places] if path.partition(".")[0] in self._row else self._places
        for place in places:
            [value] = parts_at([self._row], place + path)
            if value not in (None, ""):
                return value
        return None


def add_logged_usage(result: TrialResult, row: Row, chat: list[Row]) -> None:
    """A figure is that of the row, or else the sum of its messages'."""
    whole, messages = LoggedRow(row), list(map(LoggedRow, chat))
    replies = sum((usual_item(each) or {}).get("role") == "assistant" for each in chat)

    def total(units: Mapping[str, float]) -> float | None:
        own = _sum([whole], units, 1)
        return _sum(messages, units, max(1, replies)) if own is None else own

    for field, spellings in _AMOUNTS.items():
        amount = total(dict.fromkeys(spellings, 1))
        setattr(result, field, amount if amount is None or field == "cost" else int(amount))
    # Anthropic's `input_tokens` leave out those of its cache. A gateway's `prompt_tokens` have them.
    if result.input_tokens is not None and total({"prompt_tokens": 1}) is None:
        result.input_tokens += int((total({_CACHE_READ: 1}) or 0) + (total({_CACHE_WRITE: 1}) or 0))
    result.latency = total(_SECONDS)
    model = next(filter(None, (each.get("model") for each in (whole, *reversed(messages)))), None)
    # No model answered a request that failed, and its name there may be an alias of the one that answered the rest.
    result.model = model if type(model) is str and not result.error else None
    tier = whole.get("service_tier")
    result.tier = tier if tier in ("flex", "priority", "batch") else None


def _sum(parts: list[LoggedRow], units: Mapping[str, float], fewest: int) -> float | None:
    """A sum that lacks a reply's figure would be too low."""
    for name, unit in units.items():
        amounts = [_amount(found, name) for each in parts if (found := each.get(name)) is not None]
        if len(amounts) >= fewest and all(0 <= amount < 1e12 for amount in amounts):
            return round(math.fsum(amounts) * unit, 12)
    return None


def _amount(value: Any, name: str) -> float:
    """NaN for what is none. "1.400" tokens may be 1400."""
    if name.endswith("tokens") and not re.fullmatch(r"\d+(\.0)?", as_text(value).strip()):
        return math.nan
    try:
        return parse_number(value)
    except ValueError:
        return math.nan
