"""`amend`: corrected outputs, from the caller or a file, as a new run."""

from collections.abc import Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

from evalstore.analysis.outcome import Outcome
from evalstore.importers.output_files import OutputRows, outputs_source
from evalstore.project.opened import OpenProject
from evalstore.project.outcome import outcome_of
from evalstore.project.overrides import PathLike
from evalstore.runs.amending import Correction, amend_run
from evalstore.runs.record import Run
from evalstore.text import tidy
from evalstore.values import to_json


def amend_outputs(
    project: OpenProject,
    name: str,
    outputs: Mapping[str, Any] | PathLike,
    *,
    message: str,
    trial: str | None,
    ref: str | None,
) -> Outcome:
    """Without `ref`, the ref that `name` is, if it is one, moves to the new run."""
    store, parent = project.store, project.runs.resolve(name)
    moved = ref or (name if store.refs.get(name) else None)
    if moved:
        store.check_ref_name(moved)
    with project.environment() as redactor:
        given = _corrections(project, parent, outputs, trial)
        corrections = [(case, label, redactor.redact(output)) for case, label, output in given]
        amended = amend_run(store, parent, corrections, redactor.redact(message))
    if moved:
        store.refs.move(moved, amended.hash, "amend", expect=... if ref else parent.hash)
    return outcome_of(project, amended, moved, None)


def _corrections(
    project: OpenProject, parent: Run, outputs: Mapping[str, Any] | PathLike, trial: str | None
) -> list[Correction]:
    if isinstance(outputs, Mapping):
        return [(tidy(str(case)), trial, to_json(output)) for case, output in outputs.items()]
    fields = project.cases.config.fields
    return [
        (case, own or trial, output)
        for batch in OutputRows(outputs_source(Path(outputs), fields), parent.dataset, fields)
        for case, own, output in zip(batch["id"], batch.get("trial") or repeat(None), batch["output"], strict=False)
    ]
