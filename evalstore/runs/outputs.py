"""Lays answers out as a run's table: every trial of every case asked has one row, answered or not."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from evalstore.runs.record import NO_ROW, OUTPUT_COLUMNS
from evalstore.secrets.redaction import Redactor
from evalstore_objects import Chunk, Hash, ObjectWriter, Table, TableWriter, canonical
from evalstore_objects.partitions import NULL, PARTITION_BITS, chunk_of

# Reading one case loads a whole chunk, so large outputs are cut into more chunks than their cases are.
_CHUNK_BYTES = 16 << 20

# The error for the answer at an index of a chunk. The second index is an earlier answer to the same trial, if any.
MisplacedAnswer = Callable[[Chunk, int, int | None], Exception]


def write_outputs(
    writer: ObjectWriter,
    bits: int,
    chunks: Iterable[tuple[list[str], Chunk]],
    trials: list[Any],
    refuse: MisplacedAnswer,
) -> tuple[Hash, Table]:
    """Each of `chunks` is the ids asked and the answers, whose `trial` column holds values of `trials`."""
    tables, own_bits = None, bits
    for number, (asked, answers) in enumerate(chunks):
        cells = {name: answers.cells[name] for name in OUTPUT_COLUMNS if name in answers.cells}
        if len(trials) > 1 or answers.ids != asked:
            sources = _sources(asked, answers, trials, refuse)
            cells.setdefault("error", [NULL] * len(answers.ids))
            for name, column in cells.items():
                absent = canonical.encode_lines([NO_ROW]) if name == "error" else NULL
                cells[name] = [absent if at is None else column[at] for at in sources]
            asked = [case for case in asked for _ in trials]
        if tables is None:
            # Ids are spread evenly, so the first chunk stands for all.
            size = sum(sum(map(len, column)) for column in cells.values())
            own_bits = min(bits + (size // _CHUNK_BYTES).bit_length(), PARTITION_BITS)
            tables = TableWriter(writer, own_bits)
        for part in _cut(Chunk(asked, cells), number, bits, own_bits):
            tables.add_encoded(part)
    assert tables
    return tables.finish()


def _cut(chunk: Chunk, number: int, bits: int, more_bits: int) -> Iterator[Chunk]:
    """The chunks of a table with `more_bits` that make up this chunk of one with `bits`."""
    start = 0
    for part in range(number << (more_bits - bits), (number + 1) << (more_bits - bits)):
        end = bisect_right(chunk.ids, part, key=lambda case: chunk_of(case, more_bits))
        yield Chunk(chunk.ids[start:end], {name: column[start:end] for name, column in chunk.cells.items()})
        start = end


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
