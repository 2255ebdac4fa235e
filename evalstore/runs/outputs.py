"""Lays answers out as a run's table: every trial of every case asked has one row, answered or not."""

from collections.abc import Callable, Iterable
from typing import Any

from evalstore.runs.record import NO_ROW, OUTPUT_COLUMNS
from evalstore_objects import Columns, Hash, ObjectWriter, Table, TableWriter

# Raises for the answer at an index of a chunk. The second index is an earlier answer to the same trial, if any.
Refusal = Callable[[Columns, int, int | None], Exception]


def write_outputs(
    writer: ObjectWriter, bits: int, chunks: Iterable[tuple[list[str], Columns]], trials: list[Any], refuse: Refusal
) -> tuple[Hash, Table]:
    """Each of `chunks` is the ids asked and the answers, whose `trial` column holds values of `trials`."""
    tables = TableWriter(writer, bits)
    for asked, answers in chunks:
        columns = {name: answers[name] for name in OUTPUT_COLUMNS if name in answers}
        if len(trials) == 1 and answers["id"] == asked:
            tables.add({"id": asked, **columns})
            continue
        sources = _sources(asked, answers, trials, refuse)
        chunk = {name: [None if at is None else values[at] for at in sources] for name, values in columns.items()}
        errors = chunk.get("error") or [None] * len(sources)
        chunk["error"] = [NO_ROW if at is None else error for at, error in zip(sources, errors, strict=True)]
        tables.add({"id": [case for case in asked for _ in trials], **chunk})
    return tables.finish()


def _sources(asked: list[str], answers: Columns, trials: list[Any], refuse: Refusal) -> list[int | None]:
    """For each row of the table, the index of its answer."""
    first_row = {case: place * len(trials) for place, case in enumerate(asked)}
    offsets = {trial: offset for offset, trial in enumerate(trials)}
    sources: list[int | None] = [None] * (len(asked) * len(trials))
    labels = answers.get("trial") or [None] * len(answers["id"])
    for index, (case, trial) in enumerate(zip(answers["id"], labels, strict=True)):
        if case not in first_row:
            raise refuse(answers, index, None)
        row = first_row[case] + offsets[trial]
        if sources[row] is not None:
            raise refuse(answers, index, sources[row])
        sources[row] = index
    return sources
