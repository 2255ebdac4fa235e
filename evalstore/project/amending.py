"""`amend`: corrected outputs, from the caller or a file, as a new run."""

from collections.abc import Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

from evalstore.importers.output_files import OutputRows, outputs_source
from evalstore.project.project_setup import PathLike
from evalstore.project.workspace import Workspace
from evalstore.runs.amending import Correction
from evalstore.runs.record import Run
from evalstore.text import tidy
from evalstore.values import to_json


def read_corrections(
    space: Workspace, parent: Run, outputs: Mapping[str, Any] | str | PathLike, trial: str | int | None
) -> list[Correction]:
    label = None if trial is None else str(trial)
    if isinstance(outputs, Mapping):
        return [(tidy(str(case)), label, to_json(output)) for case, output in outputs.items()]
    fields = space.cases.fields
    return [
        (case, own or label, output)
        for batch in OutputRows(outputs_source(Path(outputs), fields), parent.dataset, fields)
        for case, own, output in zip(batch["id"], batch.get("trial") or repeat(None), batch["output"], strict=False)
    ]
