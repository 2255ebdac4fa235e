"""A case and a trial as the user names them."""

from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.text import quoted, some, suggestion
from evalstore_objects import InputError

_MOST_TO_SUGGEST_FROM = 20_000


def unknown_case(case_id: str, dataset: Dataset) -> InputError:
    known = dataset.ids if len(dataset) <= _MOST_TO_SUGGEST_FROM else dataset.table.read("id", 0)
    return InputError(f"there is no case {quoted(case_id)}", suggestion(case_id, known, "cases"))


def trial_place(run: Run, label: str | int) -> int:
    """Among the trials of any one case."""
    if str(label) not in run.trial_labels:
        raise InputError(f"{run.id} has no trial {label}", f"its trials are {some(run.trial_labels)}")
    return run.trial_labels.index(str(label))
