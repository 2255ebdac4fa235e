"""Each case's value before and after, counted and searched at the speed of bytes where the values are few."""

from collections import Counter
from collections.abc import Sequence, Set
from itertools import compress, repeat
from typing import TypeAlias

Pair: TypeAlias = tuple[float, float]

# Two places among this many values fit in a byte.
_MOST_VALUES = 16


class Pairs:
    """`tally` counts the cases that have each pair of values, in the order in which the pairs first occur."""

    def __init__(self, before: Sequence[float], after: Sequence[float]) -> None:
        self._before, self._after = before, after
        self._codes = _pair_codes(before, after)
        self._pairs_by_code: dict[int, Pair] = {}
        if self._codes is None:
            self.tally = Counter(zip(before, after, strict=True))
            return
        self.tally = Counter()
        rest = self._codes
        while rest:
            first, others = self._codes.index(rest[0]), rest.translate(None, rest[:1])
            pair = self._pairs_by_code[rest[0]] = before[first], after[first]
            self.tally[pair], rest = len(rest) - len(others), others

    def rows(self, rows: Sequence[int], first: Set[Pair], second: Set[Pair]) -> tuple[list[int], list[int]]:
        """Of the cases' rows, those with one of the `first` pairs, and those with one of the `second`."""
        if self._codes is None:
            ways = dict.fromkeys(first, 1) | dict.fromkeys(second, 2)
            kinds = bytes(map(ways.get, zip(self._before, self._after, strict=True), repeat(0)))
        else:
            table = bytearray(256)
            for code, pair in self._pairs_by_code.items():
                table[code] = 1 if pair in first else 2 if pair in second else 0
            kinds = self._codes.translate(table)
        found, kinds = list(compress(rows, kinds)), kinds.translate(None, b"\0")
        return list(compress(found, kinds.replace(b"\2", b"\0"))), list(compress(found, kinds.replace(b"\1", b"\0")))


def _pair_codes(before: Sequence[float], after: Sequence[float]) -> bytes | None:
    if (old := _value_codes(before)) is None or (new := _value_codes(after)) is None:
        return None
    # No byte carries into the next, so one long multiplication does them all.
    return (int.from_bytes(old) * _MOST_VALUES + int.from_bytes(new)).to_bytes(len(old))


def _value_codes(values: Sequence[float]) -> bytes | None:
    """A byte under 16 for each value, which equal values share."""
    codes = small_integers(values)
    if codes is not None and not codes.translate(None, bytes(range(_MOST_VALUES))):
        return codes
    distinct = set(values)
    if len(distinct) > _MOST_VALUES:
        return None
    return bytes(map({value: code for code, value in enumerate(distinct)}.__getitem__, values))


def small_integers(values: Sequence[float | None]) -> bytes | None:
    """The values as bytes, if all are whole numbers that fit."""
    try:
        return bytes(values)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
