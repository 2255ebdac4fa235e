"""The answers that a scorer applies to, one by one, for those who grade them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.scorers.alignment import ANSWERED, align
from evalstore.scorers.base import Scorer
from evalstore.scorers.measures import EXEMPT
from evalstore.scorers.pure import scope_letters, scope_unless_whole
from evalstore.values import Row
from evalstore_objects import canonical, hash_of


class Answer(NamedTuple):
    """`trial` is its place in a measure's values. `part` is what `field` and `extract` leave of the output."""

    trial: int
    case: Row
    output: Any
    part: Any

    @property
    def label_key(self) -> str:
        """A label holds for the same answer to the same case, in any run."""
        seen = [self.case["id"], self.case["input"], self.case.get("expected"), self.output]
        return hash_of("labelled", canonical.encode(seen))[:32]


def scope_of(scorer: Scorer, dataset: Dataset) -> str | None:
    chunks = dataset.table.chunks(["id", *scorer.case_fields()])
    return scope_unless_whole([scope_letters(scorer.scope(chunk), len(chunk["id"])) for chunk in chunks])


def answers_for(scorer: Scorer, run: Run, dataset: Dataset, selected: list[bool]) -> Iterator[Answer]:
    table, repeats = dataset.table, run.repeats
    numbers = [number for number in table.chunk_numbers if any(map(selected.__getitem__, table.rows_in(number)))]
    for chunk in align(run, dataset, ["output"], numbers):
        columns, first = table.chunk(chunk.number, dataset.columns), table.rows_in(chunk.number).start
        cases, scope = list(dataset.cases_in(columns)), scope_letters(scorer.scope(columns), len(chunk.ids))
        outputs = chunk.columns["output"]
        for at, (state, part) in enumerate(zip(chunk.states, scorer.answers(outputs), strict=True)):
            place = at // repeats
            if state == ANSWERED and scope[place] != EXEMPT and selected[first + place]:
                yield Answer(first * repeats + at, cases[place], outputs[at], part)
