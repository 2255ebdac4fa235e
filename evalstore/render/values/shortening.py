"""Keeps a page quick and its changes in sight: folds what is far from a change, and cuts what is too long."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from evalstore.render.values.parts import Part, Stretch, walk
from evalstore.text import counted

PAGE_CHARACTERS = 400_000
# This much stays in sight on each side of a change. A fold holds at least twice as much.
_CONTEXT = 240
_CONTEXT_PARTS = 2
_SHORTEST_CUT = 80


def shortened(parts: Sequence[Part], characters: int = PAGE_CHARACTERS) -> list[Part]:
    """The longest texts are cut until all come to about `characters`. Each cut says how much it leaves out."""
    return _shortened(parts, _longest([len(part.text) for part in walk(parts)], characters))


def _longest(lengths: list[int], total: int) -> int:
    """The length to cut texts to, so that they come to `total`."""
    for at, length in enumerate(sorted(lengths)):
        if length > (share := total // (len(lengths) - at)):
            return max(share, _SHORTEST_CUT)
        total -= length
    return max(lengths, default=0)


def _shortened(parts: Sequence[Part], longest: int) -> list[Part]:
    done = []
    for part in parts:
        if part.inner:
            done.append(replace(part, inner=_shortened(part.inner, longest)))
        elif part.stretches or len(part.text) > longest:
            stretches = part.stretches or [Stretch("same", part.text)]
            done.append(replace(part, stretches=list(_cut(list(_folded(stretches)), longest))))
        else:
            done.append(part)
    return list(_with_folds(done)) if not all(map(_is_unchanged, done)) else done


def _is_unchanged(part: Part) -> bool:
    return not (part.change or part.is_parting)


def _with_folds(parts: list[Part]) -> Iterator[Part]:
    groups = [list(group) for _, group in groupby(parts, _is_unchanged)]
    for at, group in enumerate(groups):
        start = _CONTEXT_PARTS if at else 0
        end = len(group) - _CONTEXT_PARTS if at < len(groups) - 1 else len(group)
        if not _is_unchanged(group[0]) or end - start < 3 * _CONTEXT_PARTS:
            yield from group
        else:
            yield from (*group[:start], Part("fold", f"{end - start:,} unchanged", group[start:end]), *group[end:])


def _folded(stretches: Sequence[Stretch]) -> Iterator[Stretch]:
    for at, (kind, text) in enumerate(stretches):
        if kind != "same" or len(stretches) == 1 or len(text) < 4 * _CONTEXT:
            yield Stretch(kind, text)
            continue
        start = _break_near(text, _CONTEXT) if at else 0
        end = _break_near(text, len(text) - _CONTEXT) if at < len(stretches) - 1 else len(text)
        pieces = Stretch(kind, text[:start]), Stretch("folded", text[start:end]), Stretch(kind, text[end:])
        yield from (piece for piece in pieces if piece.text)


def _break_near(text: str, place: int) -> int:
    """After the end of a line, a sentence or a word, if one is close."""
    for mark in ("\n", "。", ". ", " "):
        if (found := text.rfind(mark, place - _CONTEXT // 2, place + _CONTEXT // 4)) >= 0:
            return found + len(mark)
    return place


def _cut(stretches: list[Stretch], characters: int) -> Iterator[Stretch]:
    """Each long stretch keeps both its ends. Of very many stretches, the first are kept."""
    longest = _longest([len(each.text) for each in stretches], characters)
    left = characters + 4 * _SHORTEST_CUT
    for at, (kind, text) in enumerate(stretches):
        if left < 0:
            yield _left_out(sum(len(each.text) for each in stretches[at:]))
            return
        left -= min(len(text), longest)
        if len(text) <= longest:
            yield Stretch(kind, text)
        else:
            half = longest // 2
            yield from (Stretch(kind, text[:half]), _left_out(len(text) - 2 * half), Stretch(kind, text[-half:]))


def _left_out(characters: int) -> Stretch:
    return Stretch("cut", f"{counted(characters, 'character')} left out")
