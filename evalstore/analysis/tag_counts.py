"""How many cases have each tag, and each class of failure.

An answer is tagged because it failed, so these groups are chosen by the outcome. They are therefore only counted: a
mean, an interval or a difference within one would look like evidence, and be none.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from evalstore.analysis.scored import Scored
from evalstore.cases.slices import NONE
from evalstore.formats.source import fold
from evalstore.text import natural_key, naturally

TagKind: TypeAlias = Literal["tag", "class"]
TAG_KINDS: tuple[TagKind, ...] = ("tag", "class")


class TagCount(Struct, frozen=True):
    """`failing` counts, for each measure, the cases in which an answer with this tag fails it."""

    name: str
    cases: int
    ids: list[str]
    failing: dict[str, int]


# For tags and for classes, the commonest first. The failing cases that have none come last.
TagCounts: TypeAlias = dict[TagKind, list[TagCount]]


def fields_and_kinds(scored: Scored, by: Sequence[str]) -> tuple[list[str], list[TagKind]]:
    """What `--by` names. Where the cases have a field `tag` or `class` of their own, it stands for both."""
    fields, kinds = [], []
    for name in by:
        kind = next((each for each in TAG_KINDS if fold(name) in (each, f"failure.{each}")), None)
        is_field = kind is None or scored.dataset.has(name)
        if is_field:
            fields.append(name)
        if kind and kind not in kinds and (not is_field or kind in kinds_in(scored)):
            kinds.append(kind)
    return fields, kinds


def kinds_in(scored: Scored) -> list[TagKind]:
    """Those that any answer of these runs has."""
    return [kind for kind in TAG_KINDS if any(_trials_by_name(scored, at, kind) for at in range(len(scored.runs)))]


def tag_counts(scored: Scored, kinds: Sequence[TagKind] = TAG_KINDS, side: int = -1) -> TagCounts:
    """Of one of the runs, on the cases that all of them share."""
    if not kinds:
        return {}
    failing, repeats, ids = failing_trials(scored, side), scored.runs[side].repeats, scored.dataset.ids

    def count(name: str, trials: set[int]) -> TagCount:
        rows = {trial // repeats for trial in trials}
        by_measure = {measure: len({trial // repeats for trial in trials & own}) for measure, own in failing.items()}
        return TagCount(name, len(rows), naturally(ids[row] for row in rows), by_measure)

    found: TagCounts = {}
    for kind in kinds:
        groups = _trials_by_name(scored, side, kind)
        counts = map(count, groups, groups.values())
        found[kind] = sorted(counts, key=lambda each: (-each.cases, natural_key(each.name)))
        if rest := set[int]().union(*failing.values()).difference(*groups.values()):
            found[kind].append(count(NONE, rest))
    return found


def failing_trials(scored: Scored, side: int = -1) -> dict[str, set[int]]:
    """For each measure, as the filter `failing` finds them."""
    from evalstore.analysis.case_index import CaseIndex  # Brings numpy, which is slow to import.

    index = CaseIndex(scored.only(side))
    return {
        name: {trial for trial in index.failing(name) if scored.shared[trial // scored.runs[side].repeats]}
        for name in scored.measures[side]
    }


def _trials_by_name(scored: Scored, side: int, kind: TagKind) -> dict[str, set[int]]:
    groups: dict[str, set[int]] = {}
    for trial, own in scored.annotations[side].items():
        for name in own.tags if kind == "tag" else filter(None, [own.failure_class]):
            groups.setdefault(name, set()).add(trial)
    return groups
