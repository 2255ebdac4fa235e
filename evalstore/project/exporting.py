"""`export`."""

from pathlib import Path

from evalstore.project.borrowed_notes import keep_borrowed_notes
from evalstore.project.opened import OpenProject
from evalstore.runs.exporting import export_run


def export_to(project: OpenProject, name: str, out: Path) -> str:
    run = project.runs.resolve(name)
    keep_borrowed_notes(project, [run], project.store.notes.keys())
    export_run(project.store, run, out)
    return run.id
