"""What a call cost: by the user's own prices, or by the genai-prices table as it stands when the run starts."""

from bisect import bisect_left
from datetime import UTC, datetime
from typing import Any, NamedTuple

from evalstore.systems.calls import Response
from evalstore.systems.providers.registry import provider_of
from evalstore.systems.system import Prices, System


class _Listing(NamedTuple):
    """A model's prices. An input longer than the nth of `starts` puts the whole call in the tier after the nth."""

    starts: list[int]
    tiers: list[Prices]
    fee: float


class Pricer:
    """Prices one system's responses, and looks each model up once."""

    def __init__(self, system: System) -> None:
        self._own = system.prices
        self._provider, self._requested = provider_of(system.model or "")
        tier = system.params.get("service_tier")
        self._context = {"service_tier": tier} if isinstance(tier, str) else None
        self._started = datetime.now(UTC)
        self._listed: dict[str | None, _Listing | None] = {}

    def knows_price(self) -> bool:
        return bool(self._own or (self._provider and self._provider.reports_cost) or self._listing(None))

    def cost(self, response: Response) -> float | None:
        """A response's cost, or None if its tokens or their price are unknown.

        The system's own `prices` come first, then a cost that the response reports, and then the table.
        """
        given, written = response.input_tokens, response.output_tokens
        if given is None or written is None or (response.cost is not None and not self._own):
            return response.cost
        prices, fee = self._own, 0.0
        if prices is None:
            listing = self._listing(response.model) or self._listing(None)
            if listing is None:
                return None
            prices, fee = listing.tiers[bisect_left(listing.starts, given)], listing.fee
        cached = min(response.cached_tokens or 0, given)
        stored = min(response.cache_write_tokens or 0, given - cached)
        per_million = (
            (given - cached - stored) * prices.input
            + cached * (prices.input if prices.cached_input is None else prices.cached_input)
            + stored * (prices.input if prices.cache_write is None else prices.cache_write)
            + written * prices.output
        )
        return round(per_million / 1e6 + fee, 12)

    def _listing(self, resolved: str | None) -> _Listing | None:
        if resolved not in self._listed:
            self._listed[resolved] = self._look_up(resolved or self._requested)
        return self._listed[resolved]

    def _look_up(self, model: str) -> _Listing | None:
        provider = self._provider
        # A model on one's own server has no price, whatever a host asks for the same weights.
        if not model or (provider and not provider.price_list) or (not provider and "/" in self._requested):
            return None
        import genai_prices  # Slow to import.

        try:
            found = genai_prices.calc_price(
                genai_prices.Usage(),
                model,
                provider_id=provider.price_list if provider else None,
                genai_request_timestamp=self._started,
                price_context=self._context,
            )
        except LookupError:
            return None
        listed = found.model_price
        rates: list[Any] = [listed.input_mtok, listed.output_mtok, listed.cache_read_mtok, listed.cache_write_mtok]
        if None in rates[:2]:
            return None
        starts = sorted({tier.start for rate in rates for tier in getattr(rate, "tiers", ())})
        tiers = [Prices(*(_rate_above(rate, start) for rate in rates)) for start in (-1, *starts)]
        return _Listing(starts, tiers, (_rate_above(listed.requests_kcount, -1) or 0) / 1000)


def _rate_above(rate: Any, tokens: int) -> Any:
    """A rate of the table's as a float, for an input of just over this many tokens."""
    if hasattr(rate, "tiers"):
        rate = next((tier.price for tier in reversed(rate.tiers) if tier.start <= tokens), rate.base)
    return None if rate is None else float(rate)
