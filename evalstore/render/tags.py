"""Tags, classes and notes: their counts, and what stands of one answer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.cases.slices import NONE
from evalstore.render.document import BLANK, Block, Extent, Grid, Heading, Labelled, PageBlock, id_list
from evalstore.render.runs import SIDES
from evalstore.scorers.labels import label_text
from evalstore.text import natural_key

if TYPE_CHECKING:
    from evalstore.analysis.diff import Diff
    from evalstore.analysis.scored import Scored
    from evalstore.analysis.tag_counts import TagCount, TagCounts, TagKind
    from evalstore.scorers.tags import Annotation, PersonNote

ONLY_COUNTS = "Tags and classes are given to answers that failed, so their counts do not show which run is better."

_HOW_TO_GIVE = {
    "tag": (
        "no answer has a tag yet; add some with `evalstore review --where failing`. "
        "For the tags in the case file, use --by tags"
    ),
    "class": "no answer has a class yet; name some in a judge scorer's `classes`, and run `evalstore judge`",
}


def tag_blocks(counts: TagCounts, extent: Extent) -> Iterator[Block]:
    """A table for each kind, of one run."""
    for kind, own in counts.items():
        yield BLANK
        yield tag_grid(kind, own, extent) if _has_names(own) else _HOW_TO_GIVE[kind]


def tag_grid(kind: TagKind, counts: list[TagCount], extent: Extent) -> Grid:
    measures = list(counts[0].failing) if counts else []
    rows = [
        (
            _name(each.name, kind),
            f"{each.cases:,}",
            *(f"{each.failing[name]:,}" for name in measures),
            id_list(each.ids, extent),
        )
        for each in counts
    ]
    header = (kind, "cases", *(f"fail {name}" for name in measures), "")
    return Grid(rows, header, right=range(1, len(header) - 1))


def paired_tag_blocks(baseline: TagCounts, candidate: TagCounts) -> Iterator[Block]:
    for kind, own in candidate.items():
        yield BLANK
        yield paired_tag_grid(kind, baseline[kind], own) if _has_names(baseline[kind] + own) else _HOW_TO_GIVE[kind]
    if candidate:
        yield ONLY_COUNTS


def paired_tag_grid(kind: TagKind, baseline: list[TagCount], candidate: list[TagCount]) -> Grid:
    """The cases of each run, the commonest in the candidate first."""
    before, after = ({each.name: each.cases for each in own} for own in (baseline, candidate))
    names = sorted(
        before | after, key=lambda name: (name == NONE, -after.get(name, 0), -before.get(name, 0), natural_key(name))
    )
    rows = [(_name(name, kind), f"{before.get(name, 0):,}", f"{after.get(name, 0):,}") for name in names]
    return Grid(rows, (kind, "cases in the baseline", "cases in the candidate"), right=(1, 2))


def tag_remarks(counts: TagCounts, side: str = "") -> Iterator[str]:
    """A line for each kind, under a notebook's table."""
    for kind, own in counts.items():
        listed = ", ".join(f"{_name(each.name, kind)} {each.cases:,}" for each in own)
        yield f"cases{f' of the {side}' if side else ''} by {kind}: {listed or 'none'}"


def _has_names(counts: list[TagCount]) -> bool:
    return any(each.name != NONE for each in counts)


def _name(name: str, kind: TagKind) -> str:
    return f"(failing, no {kind})" if name == NONE else name


def report_tags(pair: Scored, diff: Diff) -> Iterator[PageBlock]:
    """A report's sections, which it has only where an answer has a tag, a class or a note."""
    if diff.candidate_tags:
        yield Heading("Kinds of failure")
        yield ONLY_COUNTS
    for kind, own in diff.candidate_tags.items():
        yield paired_tag_grid(kind, diff.baseline_tags[kind], own)
    if (notes := notes_grid(pair)).rows:
        yield Heading("Notes")
        yield notes


def notes_grid(pair: Scored) -> Grid:
    """Every note on either run's answers. One on an answer that both gave is listed once."""
    sides: dict[tuple[str, PersonNote], list[str]] = {}
    for side, run, annotated in zip(SIDES, pair.runs, pair.annotations, strict=True):
        for trial, own in sorted(annotated.items()):
            for note in own.notes:
                sides.setdefault((pair.dataset.ids[trial // run.repeats], note), []).append(side)
    rows = [
        (case, "Both" if len(set(own)) > 1 else own[0], note_text(note))
        for (case, note), own in sorted(sides.items(), key=lambda item: natural_key(item[0][0]))
    ]
    return Grid(rows, ("Case", "Answer of", "Note"))


def note_text(note: PersonNote) -> str:
    author = f"{note.author} on {note.measure}" if note.measure else note.author
    return label_text(author, note.time, note.text)


def annotation_rows(annotation: Annotation) -> Iterator[tuple[str, str]]:
    """Labels and texts."""
    if annotation.tags:
        yield "tagged", ", ".join(annotation.tags)
    if annotation.failure_class:
        reasons = f": {annotation.reasoning}" if annotation.reasoning else ""
        yield "classed", f"{annotation.failure_class}, by {annotation.classed_by}{reasons}"
    for note in annotation.notes:
        yield "note", note_text(note)


def describe_annotation(annotation: Annotation) -> Iterator[Block]:
    if not annotation:
        yield "the answer has no tag, class or note"
    for label, text in annotation_rows(annotation):
        yield Labelled(label, text)
