"""Numbers as people read them, the same everywhere."""

import math

from evalstore.stats.intervals import Interval


def figure(value: float | None, *, signed: bool = False) -> str:
    """Three decimals, or up to six where three would make a small figure look like zero."""
    if value is None:
        return "unknown"
    decimals = next((count for count in range(3, 7) if round(value, count)), 0)
    sign = "+" if signed else ""
    text = f"{value:{sign}.{decimals}f}" if decimals else "0.000"
    return text.replace("-", "−")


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
