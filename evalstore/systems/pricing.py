"""What a call cost: by the user's own prices, or by the genai-prices table as it stands when the run starts."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

from msgspec.structs import astuple

from evalstore.systems.calls import MODEL_JOINER, Response
from evalstore.systems.providers.registry import provider_name, provider_of
from evalstore.systems.system import System

BATCH_TIER = "batch"
# The share of the usual price that OpenAI and Anthropic ask in a batch.
BATCH_SHARE = 0.5


class _Rates(NamedTuple):
    """Dollars for a million tokens. Where one is None, the tokens cost as much as those of the plainer kind."""

    input: float
    output: float
    cached_input: float | None
    cache_write: float | None
    cache_write_1h: float | None = None


class _Listing(NamedTuple):
    """A model's prices. An input longer than the nth of `starts` is priced whole by the `rates` after the nth."""

    starts: list[int]
    rates: list[_Rates]
    fee: float
    # Dollars for each unit of `surcharges_in`. For a token of audio, it is what that costs more than one of text.
    surcharges: dict[str, float]


class Pricer:
    """Prices one system's responses, and looks each model up once."""

    def __init__(self, system: System) -> None:
        self._own = _Rates(*astuple(system.prices)) if system.prices else None
        self._provider, self._requested = provider_of(system.model or "")
        # The table lacks the batch price of many of their models.
        self._halves_batches = bool(self._own) or provider_name(system.model or "") in ("openai", "anthropic")
        tiers = (system.params.get(name) for name in ("speed", "service_tier"))
        self._requested_tier = next((tier for tier in tiers if isinstance(tier, str)), None)
        self._started = datetime.now(UTC)
        self._listed: dict[tuple[str | None, str | None], _Listing | None] = {}

    def knows_price(self) -> bool:
        return bool(self._own or (self._provider and self._provider.reports_cost) or self._listing(None, None))

    def cost(self, response: Response, surcharges: Mapping[str, int] = {}) -> float | None:
        """A response's cost, or None if its tokens or their price are unknown.

        The system's own `prices` come first, then a cost that the response reports, and then the table, at the
        tier that the response reports, or else the one that was asked for.
        """
        # Where several models answered, the table can price only each call.
        if not self._own and MODEL_JOINER in (response.model or ""):
            return response.cost
        return self._cost(response, self._listing_or_requested, surcharges)

    def cost_of_call(self, call: Response, surcharges: Mapping[str, int] = {}) -> float | None:
        """The same for one of an app's calls, which need not be to the system's `model`."""
        return self._cost(call, self._listing_of_call, surcharges)

    def _listing_or_requested(self, model: str | None, tier: str | None) -> _Listing | None:
        return self._listing(model, tier) or self._listing(None, tier)

    def _listing_of_call(self, model: str | None, tier: str | None) -> _Listing | None:
        if not model or not self._requested or model.startswith(self._requested):
            return self._listing_or_requested(model, tier)
        return self._listing(model, tier) or self._any_provider._listing(model, tier)

    @cached_property
    def _any_provider(self) -> "Pricer":
        return Pricer(System(python=""))

    def _cost(
        self,
        response: Response,
        listing_of: Callable[[str | None, str | None], _Listing | None],
        surcharges: Mapping[str, int],
    ) -> float | None:
        given, written = response.input_tokens, response.output_tokens
        if given is None or written is None or (response.cost is not None and not self._own):
            return response.cost
        rates, fee = self._own, 0.0
        is_discounted = response.tier == BATCH_TIER and self._halves_batches
        if rates is None:
            tier = "default" if is_discounted else response.tier
            listing = listing_of(response.model, tier)
            if listing is None:
                return None
            rates, fee = listing.rates[bisect_left(listing.starts, given)], listing.fee
            if surcharges:
                fee += _surcharge(listing, surcharges, is_batch=is_discounted)
        cached = min(response.cached_tokens or 0, given)
        stored = min(response.cache_write_tokens or 0, given - cached)
        stored_longer = min(response.cache_write_1h_tokens or 0, stored)
        to_store = rates.input if rates.cache_write is None else rates.cache_write
        per_million = (
            (given - cached - stored) * rates.input
            + cached * (rates.input if rates.cached_input is None else rates.cached_input)
            + (stored - stored_longer) * to_store
            + stored_longer * (to_store if rates.cache_write_1h is None else rates.cache_write_1h)
            + written * rates.output
        )
        if is_discounted:
            per_million *= BATCH_SHARE
        return round(per_million / 1e6 + fee, 12)

    def _listing(self, resolved: str | None, tier: str | None) -> _Listing | None:
        if (resolved, tier) not in self._listed:
            self._listed[resolved, tier] = self._look_up(resolved or self._requested, tier or self._requested_tier)
        return self._listed[resolved, tier]

    def _look_up(self, model: str, tier: str | None) -> _Listing | None:
        provider = self._provider
        # A model on one's own server has no price, whatever a host asks for the same weights.
        if not model or (provider and not provider.price_list) or (not provider and "/" in self._requested):
            return None
        import genai_prices  # Slow to import.

        # The table does not tell whose these are by their names.
        vendor = "openai" if model.startswith(("text-embedding-3", "text-embedding-ada")) else None
        try:
            found = genai_prices.calc_price(
                genai_prices.Usage(),
                model,
                provider_id=provider.price_list if provider else vendor,
                genai_request_timestamp=self._started,
                # Each provider has its own name for the setting.
                price_context=dict.fromkeys(("service_tier", "speed", "processing"), tier) if tier else None,
            )
        except LookupError:
            return None
        listed = found.model_price
        rates: list[Any] = [listed.input_mtok, listed.output_mtok, listed.cache_read_mtok, listed.cache_write_mtok]
        rates.append(listed.cache_write_1h_mtok)
        # An embedding model writes no tokens.
        if rates[1] is None and "embed" in model:
            rates[1] = 0
        if None in rates[:2]:
            return None
        starts = sorted({step.start for rate in rates for step in getattr(rate, "tiers", ())})
        by_length = [_Rates(*(_rate_above(rate, start) for rate in rates)) for start in (-1, *starts)]
        fee = (_rate_above(listed.requests_kcount, -1) or 0) / 1000
        return _Listing(starts, by_length, fee, _listed_surcharges(listed, by_length[0]))


def _listed_surcharges(listed: Any, text: _Rates) -> dict[str, float]:
    return {
        "input_audio_tokens": ((_rate_above(listed.input_audio_mtok, -1) or text.input) - text.input) / 1e6,
        "output_audio_tokens": ((_rate_above(listed.output_audio_mtok, -1) or text.output) - text.output) / 1e6,
        "web_searches": (_rate_above(listed.web_searches_kcount, -1) or 0) / 1000,
        "file_searches": (_rate_above(listed.storage_searches_kcount, -1) or 0) / 1000,
    }


def _surcharge(listing: _Listing, counts: Mapping[str, int], *, is_batch: bool) -> float:
    """A batch's discount is on tokens alone."""
    total = 0.0
    for unit, count in counts.items():
        share = BATCH_SHARE if is_batch and unit.endswith("_tokens") else 1
        total += count * listing.surcharges.get(unit, 0) * share
    return total


def _rate_above(rate: Any, tokens: int) -> Any:
    """A rate of the table's as a float, for an input of just over this many tokens."""
    if hasattr(rate, "tiers"):
        rate = next((tier.price for tier in reversed(rate.tiers) if tier.start <= tokens), rate.base)
    return None if rate is None else float(rate)
