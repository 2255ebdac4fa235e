"""`import`: takes in a file of outputs, another tool's log, or an export."""

from contextlib import suppress
from pathlib import Path

from evalstore.analysis.outcome import Outcome
from evalstore.project.opened import OpenProject
from evalstore.project.outcome import outcome_of, with_comparison
from evalstore.runs.exporting import is_export
from evalstore_objects import InputError


def import_run(
    project: OpenProject, path: Path, ref: str | None, message: str | None, size: int | None, seed: int
) -> Outcome:
    from evalstore.importers.production import as_sample  # Slow to import.

    sample = as_sample(size, seed)
    if ref is not None:
        project.store.check_ref_name(ref)
    if is_export(path):
        if sample:
            raise InputError(f"{path} is an export, which is imported whole", "leave out --sample")
        from evalstore.remotes.exports import import_export  # Brings all of `verify`.

        run = import_export(project.store, path)
    else:
        run = project.paths.import_run(path, message, sample)
    if ref is not None:
        project.store.refs.move(ref, run.hash, f"import {path.name}")
    outcome = outcome_of(project, run, ref, None)
    # A log may be of other cases altogether, and it is imported whether or not it can be compared.
    with suppress(InputError):
        return with_comparison(project, outcome, run, None) if ref else outcome
    return outcome
