"""Numbers as people read them, the same everywhere."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from evalstore.stats.intervals import Interval

# A figure is not rounded onto these, which read as "none" and as "all".
_EXACT_VALUES: ContextVar[tuple[int, ...]] = ContextVar("exact_values", default=(0, 1))


@contextmanager
def earlier_rounding() -> Iterator[None]:
    """For a pin in the first layout of a report, in whose tables and findings 0.9997 is 1.000."""
    token = _EXACT_VALUES.set((0,))
    try:
        yield
    finally:
        _EXACT_VALUES.reset(token)


def figure(value: float | None, *, signed: bool = False) -> str:
    """Three decimals, or up to six where three would make a figure look like exactly 0 or 1."""
    if value is None:
        return "unknown"
    if not round(value, 6):
        return "0.000"
    decimals = next((count for count in range(3, 7) if abs(round(value, count)) not in _EXACT_VALUES.get()), 3)
    sign = "+" if signed else ""
    return f"{value:{sign}.{decimals}f}".replace("-", "−")


def percentage(share: float) -> str:
    """With the digits of its `figure`."""
    decimals = len(figure(share).partition(".")[2])
    return f"{share:.{decimals - 2}%}"


def value_texts(*values: float) -> list[str]:
    """A case's values, with as many digits as tell them from each other and from a whole number."""
    in_full = [f"{value:.14g}" for value in values]
    for digits in range(3, 14):
        texts = [f"{value:.{digits}g}" for value in values]
        rounded = [text for text, full in zip(texts, in_full, strict=True) if text != full]
        if len(set(texts)) == len(set(in_full)) and all("." in text and "e+" not in text for text in rounded):
            return texts
    return in_full


def interval_text(interval: Interval | None, *, signed: bool = False) -> str:
    if interval is None:
        return ""
    return f"[{figure(interval[0], signed=signed)}, {figure(interval[1], signed=signed)}]"


def money(amount: float) -> str:
    """Dollars and cents, or three significant digits for a small amount."""
    return f"${amount:,.{max(2, 2 - math.floor(math.log10(amount))) if amount else 2}f}"


def signed_money(amount: float) -> str:
    """A difference in dollars. What only rounding leaves of it is none."""
    if abs(amount) < 1e-12:
        return money(0)
    return f"{'+' if amount > 0 else '−'}{money(abs(amount)) if math.isfinite(amount) else '∞'}"
