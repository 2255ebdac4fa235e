"""Takes over the answers of an earlier run of the very same system."""

from collections.abc import Iterator
from typing import Any

from evalstore.runner.journal import input_key
from evalstore.runs.record import OUTPUT_COLUMNS, Run
from evalstore.systems.loading import LoadedSystem, differences
from evalstore.text import some


def reason_not_to_reuse(earlier: Run, loaded: LoadedSystem, *, needs_version: bool) -> str | None:
    system = loaded.system
    if earlier.settings.origin != "recorded":
        return f"it was {earlier.settings.origin}, not recorded"
    if earlier.record.edited_while_running:
        return f"{some(earlier.record.edited_while_running)} changed while it was running"
    if changed := differences(loaded, earlier.settings.definition, earlier.files.files):
        return f"the system has changed since: {some(changed)}"
    if needs_version and system.version is None and loaded.caller.needs_version:
        return f"no hash can show that {loaded.name} is the same, and it has no version"
    return None


def answers_of(run: Run) -> Iterator[tuple[str, int, str, dict[str, Any]]]:
    """The case, trial, input key and row of each trial that has no error."""
    columns = [name for name in OUTPUT_COLUMNS if name in run.outputs or name == "output"]
    for number, cases in enumerate(run.dataset.select(run.asked(), ("id", "input"))):
        rows = zip(*run.outputs.chunk(number, columns).values(), strict=True)
        for case, value in zip(cases["id"], cases["input"], strict=True):
            key = input_key(value)
            for trial in range(1, run.repeats + 1):
                row = {name: cell for name, cell in zip(columns, next(rows), strict=True) if cell is not None}
                if "error" not in row:
                    yield case, trial, key, row


def reusable_lines(earlier: Run, inputs: dict[str, str], repeats: int) -> Iterator[dict[str, Any]]:
    """Journal lines for the cases that `inputs` gives the input keys of. An answer follows a renamed case."""
    stayed = {case for case, _, key, _ in answers_of(earlier) if inputs.get(case) == key}
    unclaimed: dict[str, list[str]] = {}
    for case, key in inputs.items():
        if case not in stayed:
            unclaimed.setdefault(key, []).append(case)
    renamed: dict[str, str] = {}
    for case, trial, key, row in answers_of(earlier):
        if case not in stayed and case not in renamed and unclaimed.get(key):
            renamed[case] = unclaimed[key].pop()
        if trial <= repeats and (case in stayed or case in renamed):
            yield row | {"id": renamed.get(case, case), "trial": trial, "input": key, "reused": True}
