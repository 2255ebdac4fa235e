"""Takes over the answers of an earlier run of the very same system."""

from collections.abc import Iterator
from itertools import chain

from evalstore.runner.journal import ResultLine, input_key
from evalstore.runs.record import OUTPUT_COLUMNS, Run
from evalstore.systems.loading import LoadedSystem, differences
from evalstore.systems.unseen import OF_SIMULATOR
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
        owner = "that" if unseen.endswith(OF_SIMULATOR) else loaded.name
        return f"evalstore cannot see {unseen}, and {owner} has no version"
    if needs_version and not loaded.is_provable:
        subject = loaded.name
        if loaded.system.version is not None or not loaded.caller.needs_version:
            subject = f"the simulated user of {subject}"
        return f"no hash can show that {subject} is the same, and it has no version"
    return None


def answers_of(run: Run, *, with_failures: bool = False) -> Iterator[ResultLine]:
    """Each trial that has no error, as the line of a journal. `with_failures` leaves out only the unknown ones."""
    columns = [name for name in OUTPUT_COLUMNS if name in run.outputs or name == "output"]
    rows = chain.from_iterable(zip(*chunk.values(), strict=True) for chunk in run.outputs.chunks(columns))
    for cases in run.dataset.select(run.asked(), ("id", "input")):
        for case, value in zip(cases["id"], cases["input"], strict=True):
            key = input_key(value)
            for trial in range(1, run.repeats + 1):
                line = ResultLine(**dict(zip(columns, next(rows), strict=True)), id=case, trial=trial, input=key)
                if line.error is None or (with_failures and line.fault != "network"):
                    yield line


def reusable_lines(
    earlier: Run, inputs: dict[str, str], repeats: int, *, with_failures: bool = False
) -> Iterator[ResultLine]:
    """Journal lines for the cases that `inputs` gives the input keys of. An answer follows a renamed case."""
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
