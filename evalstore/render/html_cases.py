"""The moved cases of an HTML report, each as a row and in full, within a bound on their size."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup, escape
from msgspec.structs import replace

from evalstore.analysis.diff import Diff
from evalstore.analysis.moves import most_explained, moved_lists
from evalstore.analysis.scored import Scored
from evalstore.analysis.text_diff import fine_diff
from evalstore.render.moved_rows import MovedRow, moved_rows
from evalstore.render.values.differences import stretches_of
from evalstore.render.values.layout import parts_of
from evalstore.render.values.parts import Part, remark
from evalstore.render.values.shortening import shortened
from evalstore.render.values.trials import compared_trials
from evalstore.scorers.evidence import PickedTrial, StoredEvidence
from evalstore.scorers.tags import Annotation
from evalstore.store.attachments import MARK, read_attachment
from evalstore.text import printable

BOUND_TEXT = (
    "Each case shows the part of its answers that differs. "
    "The cases take at most 10 MB of this file, and those that got worse are given room first."
)

# In bytes. Images count towards the cases in full as well.
_ROWS, _IN_FULL, _IMAGES, _IDS = 2_000_000, 7_000_000, 3_000_000, 700_000
_CHARACTERS_OF_A_VALUE = 60_000
_ROW_WIDTH = 320


class MovedSection(NamedTuple):
    """Of its `cases`, some have a row, with what opens under it, and some more are `named`."""

    measure: str
    direction: str
    cases: int
    rows: list[tuple[Markup, Markup]]
    named: list[str]


class _Allowance:
    """Once something has not fitted, nothing does: what is shown is then the start of each list."""

    def __init__(self, size: int) -> None:
        self._left = size

    def __bool__(self) -> bool:
        return self._left >= 0

    def take(self, markup: str) -> bool:
        self._left -= len(markup.encode())
        return bool(self)


def moved_sections(pair: Scored, diff: Diff, macros: Any) -> list[MovedSection]:
    """`macros` are those of moved.html. The lists of worse cases come first."""
    most = most_explained(diff.measures)
    lists = sorted(moved_lists(pair, diff.measures, most), key=lambda each: each.direction != "worse")
    rows = {(row.measure, row.case): row for row in moved_rows(pair, lists, _ROW_WIDTH, most)}
    for_rows, for_ids, in_full = _Allowance(_ROWS), _Allowance(_IDS), _CasesInFull(pair, macros)
    sections = []
    for name, direction, moves in lists:
        shown = []
        for row in (rows[name, move.case] for move in moves):
            if for_rows and for_rows.take(markup := macros.row(row, _marked(*row.answers), _annotations(pair, row))):
                shown.append((markup, in_full.of(row)))
        ids = diff.measures[name].worse if direction == "worse" else diff.measures[name].better
        named = [case for case in ids[len(shown) :] if for_ids and for_ids.take(f"{escape(printable(case))}, ")]
        sections.append(MovedSection(name, direction, len(ids), shown, named))
    return sections


def _annotations(pair: Scored, row: MovedRow) -> list[Annotation | None]:
    return [own.get(trial.place) for own, trial in zip(pair.annotations, row.trials or (), strict=True)]


def _marked(old: str, new: str) -> list[list[Part]]:
    """Two answers that have little in common are easier to read without marks."""
    spans = fine_diff(old, new)
    if 2 * sum(len(span.text) for span in spans if span.kind == "same") < min(len(old), len(new)):
        spans = []
    return [[Part("text", text=text, stretches=own)] for text, own in zip((old, new), stretches_of(spans), strict=True)]


class _CasesInFull:
    def __init__(self, pair: Scored, macros: Any) -> None:
        self._pair, self._macros = pair, macros
        self._evidence = list(map(StoredEvidence, pair.scores))
        self._allowance, self._images = _Allowance(_IN_FULL), _Allowance(_IMAGES)
        self._attachments = set(pair.dataset.record.attachments.values())
        # The anchors of the pairs of trials that are in the file, since a case may move in many measures.
        self._anchors: dict[tuple[int, int], str] = {}

    def of(self, row: MovedRow) -> Markup:
        assert row.trials
        old, new = row.trials
        if anchor := self._anchors.get((old.place, new.place)):
            return Markup(self._macros.elsewhere(anchor))
        anchor = f"case-{len(self._anchors) + 1}"
        if not (self._allowance and self._allowance.take(markup := self._written(anchor, old, new))):
            return Markup(self._macros.left_out())
        self._anchors[old.place, new.place] = anchor
        return markup

    def _written(self, anchor: str, old: PickedTrial, new: PickedTrial) -> Markup:
        given = {name.capitalize(): old.field(name) for name in ("input", "expected")}
        asked = {
            title: self._embedded(shortened(parts_of(value), _CHARACTERS_OF_A_VALUE))
            for title, value in given.items()
            if value is not None
        }
        comparison = compared_trials(old, new, _CHARACTERS_OF_A_VALUE)
        sides = [
            {
                "error": trial.error,
                "output": self._embedded(parts.output),
                "transcript": self._embedded(parts.transcript),
                "findings": self._findings(side, trial),
            }
            for side, (trial, parts) in enumerate(zip((old, new), comparison.sides, strict=True))
        ]
        return Markup(self._macros.in_full(anchor, asked, comparison.remark, sides))

    def _findings(self, side: int, trial: PickedTrial) -> list[tuple[str, float, str]]:
        return [
            (name, value, self._evidence[side].of(name, trial))
            for name, measure in self._pair.measures[side].items()
            if (value := measure.values[trial.place]) is not None
        ]

    def _embedded(self, parts: Sequence[Part]) -> list[Part]:
        """With each image in the file itself, for as long as there is room."""
        return [self._file(part) if part.kind in ("image", "file") else self._group(part) for part in parts]

    def _group(self, part: Part) -> Part:
        return replace(part, inner=self._embedded(part.inner)) if part.inner else part

    def _file(self, part: Part) -> Part:
        data = part.data
        if part.kind == "image" and self._images and part.hash in self._attachments:
            data = read_attachment(self._pair.runs[0].objects, {MARK: part.text, "hash": part.hash}).data_url
        if part.kind == "image" and data and len(data) <= _IMAGES // 2 and self._images.take(data):
            return replace(part, data=data)
        return replace(remark(f"Not in this report: {part.text}"), change=part.change)
