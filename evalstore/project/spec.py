"""`spec`."""

import os
from pathlib import Path

from evalstore.gate.spec import TEMPLATE, Spec, read_spec, rows_by_criterion
from evalstore.project.opened import OpenProject


def describe_spec(project: OpenProject, file: Path | None, *, template: bool) -> Spec:
    gated = project.config.gate.spec
    path = file or project.root / (gated or "spec.md")
    name = Path(os.path.relpath(path, project.root)).as_posix()
    if template:
        with open(path, "xb") as new:
            new.write(TEMPLATE.encode())
    criteria = read_spec(path, name)
    counts = {each.id: 0 for each in criteria}
    # Criteria come before any cases.
    if not template and project.cases.exist():
        counts = {
            key: len(rows) for key, rows in rows_by_criterion(project.in_scratch().cases.dataset(), criteria).items()
        }
    return Spec(
        name, criteria, counts, bool(gated) and os.path.abspath(path) == os.path.abspath(project.root / str(gated))
    )
