"""Finds what two sequences have in common, in bounded time."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias

# Where a shared stretch starts in each sequence, and its length.
_Block: TypeAlias = tuple[int, int, int]

# difflib's time grows with the square of the length. Past this, a stretch of many changes counts as replaced whole.
_LONGEST = 4000
# From this length on, difflib passes over common items, and so marks too much of a text that repeats itself.
_LONG = 200
_MOST_STEPS = 2_000_000


class Match(NamedTuple):
    """A stretch of each sequence. Where they are not the same, one of them may be empty."""

    is_same: bool
    old: slice
    new: slice


def matches(before: Sequence[Hashable], after: Sequence[Hashable]) -> list[Match]:
    """They cover both sequences, in order."""
    shorter = min(len(before), len(after))
    head = next((at for at in range(shorter) if before[at] != after[at]), shorter)
    tail = next((at for at in range(shorter - head) if before[-1 - at] != after[-1 - at]), shorter - head)
    middle = _blocks(before[head : len(before) - tail], after[head : len(after) - tail])
    blocks = [(0, 0, head), *((old + head, new + head, size) for old, new, size in middle if size)]
    found, old_end, new_end = [], 0, 0
    for old, new, size in [*blocks, (len(before) - tail, len(after) - tail, tail)]:
        if (old, new) != (old_end, new_end):
            found.append(Match(False, slice(old_end, old), slice(new_end, new)))
        old_end, new_end = old + size, new + size
        if size:
            found.append(Match(True, slice(old, old_end), slice(new, new_end)))
    return found


def _blocks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[_Block]:
    import difflib  # Slow to import, and most commands compare nothing.

    longer = max(len(old), len(new))
    if not (old and new):
        return []
    if longer >= _LONG and (found := _with_few_edits(old, new, min(longer // 8, 1000))) is not None:
        return found
    if longer > _LONGEST:
        return []
    return [(each.a, each.b, each.size) for each in difflib.SequenceMatcher(None, old, new).get_matching_blocks()]


def _with_few_edits(old: Sequence[Hashable], new: Sequence[Hashable], most: int) -> list[_Block] | None:
    """Myers' greedy search for the fewest edits, or None if it takes more than `most` of them."""
    # For each diagonal, the furthest place in `old`, and the blocks on the way there as a linked list.
    furthest: dict[int, tuple[int, _Trail]] = {1: (0, None)}
    steps = 0
    for edits in range(most + 1):
        for diagonal in range(-edits, edits + 1, 2):
            below, above = furthest.get(diagonal - 1, (-2, None)), furthest.get(diagonal + 1, (-2, None))
            start, trail = above if above[0] > below[0] else (below[0] + 1, below[1])
            end = start
            while end < len(old) and end - diagonal < len(new) and old[end] == new[end - diagonal]:
                end += 1
            if end > start:
                trail = (start, start - diagonal, end - start), trail
            if end >= len(old) and end - diagonal >= len(new):
                return _unwound(trail)
            furthest[diagonal] = end, trail
            if (steps := steps + 1 + end - start) > _MOST_STEPS:
                return None
    return None


_Trail: TypeAlias = "tuple[_Block, _Trail] | None"


def _unwound(trail: _Trail) -> list[_Block]:
    blocks = []
    while trail:
        block, trail = trail
        blocks.append(block)
    return blocks[::-1]
