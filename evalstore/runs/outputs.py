"""Lays answers out as a run's table: every trial of every case asked has one row, answered or not."""

from collections.abc import Callable, Iterable
from typing import Any

from evalstore.cases.dataset import Dataset
from evalstore.runs.record import NO_ROW, OUTPUT_COLUMNS
from evalstore.secrets.redaction import Redactor
from evalstore_objects import Chunk, Hash, ObjectWriter, Partitions, Table, TableWriter, canonical
from evalstore_objects.partitions import NULL, PARTITION_BITS

# Reading one case loads a whole chunk, so large outputs are cut into more chunks than their cases are.
_CHUNK_BYTES = 16 << 20

# The error for the answer at an index of a chunk. The second index is an earlier answer to the same trial, if any.
MisplacedAnswer = Callable[[Chunk, int, int | None], Exception]


def bits_for_outputs(dataset: Dataset, answers: Partitions) -> int:
    bits = dataset.table.bits
    return min(bits + ((answers.byte_count >> bits) // _CHUNK_BYTES).bit_length(), PARTITION_BITS)


def write_outputs(
    writer: ObjectWriter,
    bits: int,
    chunks: Iterable[tuple[list[str], Chunk]],
    trials: list[Any],
    refuse: MisplacedAnswer,
) -> tuple[Hash, Table]:
    """Each of `chunks` is the ids asked and the answers, whose `trial` column holds values of `trials`."""
    tables = TableWriter(writer, bits)
    for asked, answers in chunks:
        cells = {name: answers.cells[name] for name in OUTPUT_COLUMNS if name in answers.cells}
        if len(trials) > 1 or answers.ids != asked:
            sources = _sources(asked, answers, trials, refuse)
            cells.setdefault("error", [NULL] * len(answers.ids))
            for name, column in cells.items():
                absent = canonical.encode_lines([NO_ROW]) if name == "error" else NULL
                cells[name] = [absent if at is None else column[at] for at in sources]
            asked = [case for case in asked for _ in trials]
        tables.add_encoded(Chunk(asked, cells))
    return tables.finish()


def _sources(asked: list[str], answers: Chunk, trials: list[Any], refuse: MisplacedAnswer) -> list[int | None]:
    """For each row of the table, the index of its answer."""
    first_row = {case: place * len(trials) for place, case in enumerate(asked)}
    offsets = {trial: offset for offset, trial in enumerate(trials)}
    sources: list[int | None] = [None] * (len(asked) * len(trials))
    for index, (case, trial) in enumerate(zip(answers.ids, answers.values("trial"), strict=True)):
        if case not in first_row:
            raise refuse(answers, index, None)
        row = first_row[case] + offsets[trial]
        if sources[row] is not None:
            raise refuse(answers, index, sources[row])
        sources[row] = index
    return sources


def redacted(chunk: Chunk, redactor: Redactor) -> Chunk:
    if not redactor:
        return chunk
    for name in chunk.cells.keys() & OUTPUT_COLUMNS:
        cells = chunk.cells[name]
        if not redactor.may_be_in(b"".join(cells)):
            continue
        for row, value in enumerate(chunk.values(name)):
            if (clean := canonical.encode_lines([redactor.redact(value)])) != cells[row]:
                cells[row] = clean
                chunk.cells.setdefault("redacted", [NULL] * len(cells))[row] = canonical.encode_lines([True])
    return chunk
