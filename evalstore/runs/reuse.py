"""Takes over the answers of an earlier run of the very same system."""

from collections.abc import Iterator
from itertools import chain

from evalstore.cases.dataset import Dataset
from evalstore.runner.journal import ResultLine, input_key
from evalstore.runs.record import OUTPUT_COLUMNS, Run
from evalstore.systems.loading import LoadedSystem, differences
from evalstore.systems.watching.unseen import OF_SIMULATOR, UNRECORDED
from evalstore.text import some


def reason_not_to_reuse(earlier: Run, loaded: LoadedSystem, *, needs_version: bool) -> str | None:
    if earlier.settings.origin != "recorded":
        return f"it was {earlier.settings.origin}, not recorded"
    if earlier.record.edited_while_running:
        return f"{some(earlier.record.edited_while_running)} changed while it was running"
    settings = earlier.settings
    if changed := differences(
        loaded, settings.definition, earlier.files.files, settings.reads, goes_on=not needs_version
    ):
        return f"the system has changed since: {some(changed)}"
    if needs_version and (unseen := earlier.unseen(loaded.root)):
        if unseen == UNRECORDED:
            # A version would not help: adding one changes the system.
            return f"evalstore cannot see {unseen}; the answers of a new run can be reused"
        owner = "that" if unseen.endswith(OF_SIMULATOR) else loaded.name
        return f"evalstore cannot see {unseen}, and {owner} has no version"
    if needs_version and not loaded.is_provable:
        subject = loaded.name
        if loaded.system.version is not None or not loaded.caller.needs_version:
            subject = f"the simulated user of {subject}"
        return f"evalstore cannot tell whether {subject} has changed, and it has no version"
    return None


def results_of(run: Run, *, with_failures: bool = False) -> Iterator[ResultLine]:
    """Each trial that has no error, as the line of a journal that lacks its input key.

    `with_failures` leaves out only the unknown ones.
    """
    columns = ["id", *(name for name in OUTPUT_COLUMNS if name in run.outputs)]
    for chunk in run.outputs.chunks(columns):
        for place, row in enumerate(zip(*chunk.values(), strict=True)):
            line = ResultLine(**dict(zip(columns, row, strict=True)), trial=place % run.repeats + 1, input="")
            if line.error is None or (with_failures and line.fault != "network"):
                yield line


def answers_of(run: Run, *, with_failures: bool = False) -> Iterator[ResultLine]:
    """`results_of`, with their input keys."""
    chunks = run.dataset.select(run.asked(), ("id", "input"))
    cases = chain.from_iterable(zip(chunk["id"], chunk["input"], strict=True) for chunk in chunks)
    case, key = None, ""
    for line in results_of(run, with_failures=with_failures):
        if line.id != case:
            # Both tables are in the one order that ids give.
            case, value = next(each for each in cases if each[0] == line.id)
            key = input_key(value)
        line.input = key
        yield line


def reusable_lines(
    earlier: Run, dataset: Dataset, inputs: dict[str, str], repeats: int, *, with_failures: bool = False
) -> Iterator[ResultLine]:
    """Journal lines for the cases of `dataset` whose keys are in `inputs`. An answer follows a renamed case."""
    if earlier.dataset.inputs_version == dataset.inputs_version:
        for line in results_of(earlier, with_failures=with_failures):
            if line.trial <= repeats and line.id in inputs:
                line.input, line.reused = inputs[line.id], True
                yield line
        return
    stayed = {line.id for line in answers_of(earlier, with_failures=with_failures) if inputs.get(line.id) == line.input}
    unclaimed: dict[str, list[str]] = {}
    for case, key in inputs.items():
        if case not in stayed:
            unclaimed.setdefault(key, []).append(case)
    renamed: dict[str, str] = {}
    for line in answers_of(earlier, with_failures=with_failures):
        case = line.id
        if case not in stayed and case not in renamed and unclaimed.get(line.input):
            renamed[case] = unclaimed[line.input].pop()
        if line.trial <= repeats and (case in stayed or case in renamed):
            line.id, line.reused = renamed.get(case, case), True
            yield line
