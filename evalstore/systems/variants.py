"""The systems that a sweep's factors make of its base."""

import itertools
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from evalstore.systems.pricing import Pricer
from evalstore.systems.system import System
from evalstore.text import as_text, quoted, suggestion
from evalstore_objects import InputError, canonical, hash_of

MAX_VARIANTS = 256
# Variants share one pool, so these cannot differ among them.
_SHARED = ("type", "concurrency", "timeout")


class Variant(NamedTuple):
    """One system of a sweep. `levels` has its value of each factor, and `places` that value's index."""

    name: str
    places: tuple[int, ...]
    levels: dict[str, Any]
    system: System
    # It has the prices of its base, though it is another model or is at another server.
    borrows_prices: bool


def variants_of(
    name: str,
    base: System,
    factors: Mapping[str, Sequence[Any]],
    *,
    one_at_a_time: bool,
    others: Collection[System] = (),
) -> list[Variant]:
    """A system for each combination of levels. The first has each factor's first level, and is the reference.

    `others` are the project's systems, which may have the prices of a variant's model.
    """
    options = [key for key in System.__struct_fields__ if key not in _SHARED]
    if not factors:
        raise InputError("a sweep needs a factor", "add one, such as --factor params.temperature=0,1")
    for key, levels in factors.items():
        if key.partition(".")[0] not in options:
            hint = f"{suggestion(key, options, 'options')} (a setting of the system's own is params.{key})"
            raise InputError(f"a system has no option {quoted(key)} that a sweep can vary", hint)
        if isinstance(levels, str) or len(levels) < 2 or len(set(map(canonical.encode, levels))) < len(levels):
            raise InputError(f"the factor {key} needs two or more different levels", "separate them with commas")
    sizes = [len(levels) for levels in factors.values()]
    count = sum(sizes) - len(sizes) + 1 if one_at_a_time else math.prod(sizes)
    if count > MAX_VARIANTS:
        raise InputError(
            f"that makes {count:,} variants, past the limit of {MAX_VARIANTS}", "vary one factor at a time"
        )
    first = (0,) * len(sizes)
    singles = ((*first[:at], level, *first[at + 1 :]) for at, size in enumerate(sizes) for level in range(1, size))
    found = []
    for places in (first, *singles) if one_at_a_time else itertools.product(*map(range, sizes)):
        chosen = {key: levels[place] for (key, levels), place in zip(factors.items(), places, strict=True)}
        system, borrows_prices = _with_levels(base, chosen), False
        if not any(key.partition(".")[0] == "prices" for key in factors):
            system, borrows_prices = _with_own_prices(system, [base, *others])
        found.append(Variant(_name(name, chosen), places, chosen, system, borrows_prices))
    return found


def _with_own_prices(variant: System, systems: Sequence[System]) -> tuple[System, bool]:
    """Prices are those of one model at one server. A variant borrows its base's only where no others are known.

    Also gives whether it does.
    """
    alike = [each for each in systems if (each.model, each.base_url) == (variant.model, variant.base_url)]
    if not variant.model and alike:
        return variant, False
    own = msgspec.structs.replace(variant, prices=next((each.prices for each in alike if each.prices), None))
    has_one_price = {each.prices for each in systems} <= {variant.prices, None}
    if variant.prices and has_one_price and not Pricer(own).knows_price():
        return variant, True
    return own, False


def _name(base: str, levels: dict[str, Any]) -> str:
    """A variant's name, which is the same in every sweep with these levels, so that it can be resumed."""
    words = "-".join(
        re.sub(r"[^a-z0-9]+", "", as_text(level).rpartition("/")[2].lower())[:16] or "none" for level in levels.values()
    )
    return f"{f'{base}-{words}'[:56].rstrip('-')}-{hash_of('levels', canonical.encode([base, levels]))[:6]}"


def _with_levels(base: System, levels: dict[str, Any]) -> System:
    def put(table: Any, path: list[str], value: Any) -> Any:
        if not path:
            return value
        table = msgspec.structs.asdict(table) if isinstance(table, msgspec.Struct) else dict(table or {})
        return table | {path[0]: put(table.get(path[0]), path[1:], value)}

    try:
        options: Any = base
        for key, level in levels.items():
            options = put(options, key.split("."), level)
        return msgspec.convert(options, System)
    except (msgspec.ValidationError, TypeError, ValueError) as error:
        raise InputError(
            f"the variant {quoted(levels)} is not a valid system: {str(error).replace('`$.', '`')}", "change that level"
        ) from None
