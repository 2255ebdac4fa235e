"""Lines a run's rows up with the cases as they are now."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import repeat
from typing import Any, NamedTuple

from evalstore.cases.dataset import Dataset
from evalstore.cases.matching import inputs_agree
from evalstore.runs.record import NO_ROW, Run
from evalstore_objects import Columns, canonical
from evalstore_objects.partitions import cut_chunk

# What became of each trial of each current case.
ANSWERED = "."
ERROR = "e"
NETWORK_ERROR = "n"
MISSING = "m"
NOT_ASKED = "-"
CHANGED = "c"


class Aligned(NamedTuple):
    """One chunk of the cases, or a part of it. `states` and each column have an entry for every trial of its cases."""

    number: int
    # The cases' rows in the dataset.
    rows: range
    ids: list[str]
    states: str
    columns: Columns
    # Gives the cases' values of a field.
    read_field: Callable[[str], list[Any]]

    def cases(self, fields: Iterable[str]) -> Columns:
        return {field: self.ids if field == "id" else self.read_field(field) for field in fields}


def align(
    run: Run, dataset: Dataset, columns: Iterable[str], numbers: Iterable[int] | None = None, *, bits: int = 0
) -> Iterator[Aligned]:
    """Every chunk, or those with these `numbers`.

    Large outputs are stored in a table with more bits than the cases have. Given those `bits`, it gives each chunk in
    parts, which need less memory.
    """
    table, bits = dataset.table, max(bits, dataset.table.bits)
    columns = {"error", "fault", *columns}
    if "output" in columns and "ending" in run.outputs:
        # The rest of a conversation is part of the answer that a person's label is about.
        columns |= {"ending", "events"}
    same_inputs = run.dataset.inputs_version == dataset.inputs_version
    same_rows = run.outputs.table.columns["id"] == table.table.columns["id"]
    for number in table.chunk_numbers if numbers is None else numbers:
        read = cache(partial(table.read, chunk=number))
        changed = set() if same_inputs else _changed_inputs(run.dataset, dataset, number, same_input(run))
        for part, span in cut_chunk(read("id"), number, table.bits, bits):
            ids = read("id")[span]
            if same_rows and bits == table.bits:
                trials = run.outputs.chunk(number, columns) | {"id": ids}
            else:
                trials = run.outputs.covering(part, bits, {"id", *columns})
            states, trials = _in_rows_of(ids, run, trials, changed)
            yield Aligned(number, table.rows_in(number)[span], ids, states, trials, partial(_part_of, read, span))


def _part_of(read: Callable[[str], list[Any]], span: slice, field: str) -> list[Any]:
    return read(field)[span]


def _in_rows_of(ids: list[str], run: Run, trials: Columns, changed: set[str]) -> tuple[str, Columns]:
    """The states and the run's columns, with an entry for each trial of these cases."""
    repeats = run.repeats
    states = ANSWERED * len(trials["id"])
    if "error" in run.outputs:
        states = "".join(map(_state, trials["error"], trials["fault"]))
    if not changed and trials["id"][::repeats] == ids:
        return states, trials
    # The two entries put after the last row stand for "changed" and "not asked".
    end = len(states)
    rows = [end + 1] * (len(ids) * repeats)
    for trial in range(repeats):
        row_of = dict(zip(trials["id"][::repeats], range(trial, end, repeats), strict=True))
        row_of.update(dict.fromkeys(changed.intersection(row_of), end))
        rows[trial::repeats] = map(row_of.get, ids, repeat(end + 1))
    states = "".join(map((states + CHANGED + NOT_ASKED).__getitem__, rows))
    return states, {name: list(map([*values, None, None].__getitem__, rows)) for name, values in trials.items()}


def _state(error: str | None, fault: str | None) -> str:
    return ANSWERED if error is None else MISSING if error == NO_ROW else NETWORK_ERROR if fault == "network" else ERROR


def same_input(run: Run) -> Callable[[Any, Any], bool]:
    """A log's input may have the tool's prompt around it, or be unknown."""
    return inputs_agree if run.has_own_cases else canonical.same


def _changed_inputs(then: Dataset, now: Dataset, number: int, same: Callable[[Any, Any], bool]) -> set[str]:
    before = then.table.covering(number, now.table.bits, ("id", "input"))
    inputs = dict(zip(before["id"], before["input"], strict=True))
    cases = zip(now.table.read("id", number), now.table.read("input", number), strict=True)
    return {case for case, value in cases if case in inputs and not same(value, inputs[case])}


def states_of(run: Run, dataset: Dataset) -> str:
    """A letter for each trial of each case."""
    return "".join(chunk.states for chunk in align(run, dataset, ()))
