"""Lines a run's rows up with the cases as they are now."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from evalstore.cases.dataset import Dataset
from evalstore.cases.matching import inputs_agree
from evalstore.runs.record import NO_ROW, Run
from evalstore.systems.transcripts.events import whole_answer
from evalstore_objects import Columns, canonical

# What became of each trial of each current case.
ANSWERED = "."
ERROR = "e"
NETWORK_ERROR = "n"
MISSING = "m"
NOT_ASKED = "-"
CHANGED = "c"


class Aligned(NamedTuple):
    """One chunk of the cases. `states` and each column have an entry for every trial of every case in it."""

    number: int
    ids: list[str]
    states: str
    columns: Columns

    def whole_answer(self, trial: int) -> Any:
        """Its output, or all of the conversation that the output ends."""
        names = ("output", "ending", "events")
        output, ending, events = (self.columns[name][trial] if name in self.columns else None for name in names)
        return whole_answer(output, ending, events)


def align(
    run: Run, dataset: Dataset, columns: Iterable[str], numbers: Iterable[int] | None = None
) -> Iterator[Aligned]:
    """Every chunk, or those with these `numbers`."""
    bits, repeats = dataset.table.bits, run.repeats
    columns = set(columns)
    if "output" in columns and "ending" in run.outputs:
        # The rest of a conversation is part of the answer that a person's label is about.
        columns |= {"ending", "events"}
    same_inputs = run.dataset.inputs_version == dataset.inputs_version
    for number in dataset.table.chunk_numbers if numbers is None else numbers:
        ids = dataset.table.read("id", number)
        if run.outputs.table.columns["id"] == dataset.table.table.columns["id"]:
            chunk = run.outputs.chunk(number, {"error", "fault", *columns}) | {"id": ids}
        else:
            chunk = run.outputs.covering(number, bits, {"id", "error", "fault", *columns})
        states = ANSWERED * len(chunk["id"])
        if "error" in run.outputs:
            states = "".join(map(_state, chunk["error"], chunk["fault"]))
        changed = set() if same_inputs else _changed_inputs(run.dataset, dataset, number, same_input(run))
        if changed or chunk["id"][::repeats] != ids:
            first_rows = {case: place * repeats for place, case in enumerate(chunk["id"][::repeats])}
            # The two entries put after the last row stand for "changed" and "not asked".
            end = len(states)
            rows = [
                end + 1 if case not in first_rows else end if case in changed else first_rows[case] + trial
                for case in ids
                for trial in range(repeats)
            ]
            states = "".join(map((states + CHANGED + NOT_ASKED).__getitem__, rows))
            chunk = {name: list(map([*values, None, None].__getitem__, rows)) for name, values in chunk.items()}
        yield Aligned(number, ids, states, chunk)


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
