"""Marks where two values or two transcripts differ, inside their structure."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

from msgspec.structs import replace

from evalstore.analysis.matching import matches
from evalstore.analysis.text_diff import Span, fine_diff
from evalstore.render.values.layout import parts_of
from evalstore.render.values.parts import Part, Stretch
from evalstore.render.values.traces import transcript_parts
from evalstore.values import Row
from evalstore_objects import canonical

# The baseline's parts and the candidate's.
Sides: TypeAlias = tuple[list[Part], list[Part]]

# After this many changed letters, a text that differs is marked whole.
_MOST_MARKED = 200_000


def compared_values(before: Any, after: Any) -> Sides:
    sides = _Comparison().of(parts_of(before), parts_of(after))
    are_texts = isinstance(before, str), isinstance(after, str)
    if differ(sides) or not any(are_texts) or before == after:
        return sides
    # They differ in what a layout leaves out, such as the spaces in JSON, or in that only one is a text.
    old, new = (each if all(are_texts) else canonical.encode(each).decode() for each in (before, after))
    return _Comparison().of([Part("code", text=old)], [Part("code", text=new)])


def compared_transcripts(before: Sequence[Row], after: Sequence[Row]) -> Sides:
    """Times, costs and ids are not compared."""
    return _with_parting(_Comparison().of(transcript_parts(before), transcript_parts(after)))


def differ(sides: Sides) -> bool:
    return any(part.change for side in sides for part in side)


def stretches_of(spans: Sequence[Span]) -> tuple[list[Stretch], list[Stretch]]:
    """The earlier text's and the later one's."""
    old, new = (
        [Stretch(span.kind, span.text) for span in spans if span.kind != other] for other in ("added", "removed")
    )
    return old, new


def _content(part: Part) -> Hashable:
    inner = tuple(_content(each) for each in part.inner if each.kind != "aside")
    return _heading(part), part.label, part.text, part.data, part.hash, part.has_failed, inner


def _heading(part: Part) -> Hashable:
    """Parts with one heading are versions of each other."""
    return "text" if part.kind in ("text", "code") else (part.kind, part.label)


class _Comparison:
    def __init__(self) -> None:
        self._left = _MOST_MARKED

    def of(self, before: Sequence[Part], after: Sequence[Part]) -> Sides:
        old, new = list(before), list(after)
        for gone, come in _unmatched(old, new):
            for is_pair, left, right in matches([_heading(old[at]) for at in gone], [_heading(new[at]) for at in come]):
                if is_pair:
                    for first, second in zip(gone[left], come[right], strict=True):
                        old[first], new[second] = self._versions(old[first], new[second])
                    continue
                for at in gone[left]:
                    old[at] = replace(old[at], change="removed")
                for at in come[right]:
                    new[at] = replace(new[at], change="added")
        return old, new

    def _versions(self, old: Part, new: Part) -> tuple[Part, Part]:
        if _content(old) == _content(new):
            return old, new
        if old.kind in ("text", "code") and old.label == new.label and self._left > 0:
            spans = fine_diff(old.text, new.text)
            self._left -= sum(len(span.text) for span in spans if span.kind != "same")
            removed, added = stretches_of(spans)
            return replace(old, change="within", stretches=removed), replace(new, change="within", stretches=added)
        if old.kind == "patch":
            return replace(old, change="within"), replace(new, change="within")
        if differ(inner := self.of(old.inner, new.inner)):
            return replace(old, change="within", inner=inner[0]), replace(new, change="within", inner=inner[1])
        return replace(old, change="removed"), replace(new, change="added")


def _unmatched(old: list[Part], new: list[Part]) -> list[tuple[list[int], list[int]]]:
    """The places of each stretch of parts that the other side does not have as they are."""
    first, second = ([at for at, part in enumerate(side) if part.kind != "aside"] for side in (old, new))
    if all(part.kind in ("field", "aside") for part in old + new):
        # The order of an object's keys means nothing.
        keys = {old[at].label for at in first} & {new[at].label for at in second}
        first.sort(key=lambda at: (old[at].label not in keys, old[at].label))
        second.sort(key=lambda at: (new[at].label not in keys, new[at].label))
    found = matches([_content(old[at]) for at in first], [_content(new[at]) for at in second])
    return [(first[each.old], second[each.new]) for each in found if not each.is_same]


def _with_parting(sides: Sides) -> Sides:
    """Flags the first event that differs, in the innermost step that holds it."""
    old, new = (list(side) for side in sides)
    compared = [[at for at, part in enumerate(side) if part.kind != "aside"] for side in sides]
    changed = [
        [rank for rank, at in enumerate(own) if side[at].change] for own, side in zip(compared, sides, strict=True)
    ]
    if not any(changed):
        return sides
    rank = min(ranks[0] for ranks in changed if ranks)
    first, second = (own[rank] if rank < len(own) else None for own in compared)
    if first is not None and second is not None and _are_versions_of_a_step(old[first], new[second]):
        inner = _with_parting((list(old[first].inner), list(new[second].inner)))
        old[first], new[second] = replace(old[first], inner=inner[0]), replace(new[second], inner=inner[1])
        return old, new
    for side, at in ((old, first), (new, second)):
        if at is None:
            side.append(Part("remark", text="It has no more here.", is_parting=True))
        else:
            side[at] = replace(side[at], is_parting=True)
    return old, new


def _are_versions_of_a_step(old: Part, new: Part) -> bool:
    """Or of its list of messages or documents."""
    is_list = old.kind == "field" and all(
        part.kind in ("turn", "result", "document") for part in (*old.inner, *new.inner)
    )
    return old.kind == new.kind and old.change == new.change == "within" and (old.kind == "step" or is_list)
