"""What differs between a run and the working copy. None of the system is run to find out."""

from collections.abc import Iterator
from pathlib import Path

from evalstore.analysis.changes import Change, definition_changes, simulator_file_changes
from evalstore.runs.record import Run
from evalstore.secrets.redaction import Redactor
from evalstore.systems.kinds import definition_of
from evalstore.systems.snapshot import edited_since, listed_files, project_path
from evalstore.systems.system import System
from evalstore.systems.watching.captured import values_of
from evalstore.systems.watching.reads import Reads
from evalstore.systems.watching.surroundings import Surroundings
from evalstore.text import some


def changes_in_working_copy(run: Run, system: System, root: Path, redactor: Redactor) -> list[Change]:
    """In the definition, and in all that the run recorded as read."""
    changes, reads = changes_in_files(run, system, root, redactor), run.settings.reads
    if reads is None:
        return changes
    values = values_of(system, redactor)
    differences = list(Surroundings(root, redactor).other_differences(reads, values))
    for kind in dict.fromkeys(each.kind for each in differences):
        changes.append(Change(kind, some([each.name for each in differences if each.kind == kind])))
    return changes


def changes_in_files(run: Run, system: System, root: Path, redactor: Redactor) -> list[Change]:
    """Only in what a commit can hold: the definition and the files."""
    recorded = run.settings.definition
    current = redactor.without_credentials(definition_of(system))
    current |= {key: recorded.get(key) for key in ("endpoint", "user_endpoint")}
    changes = list(definition_changes(recorded, current))
    old, new = (", ".join(filter(None, map(side.get, ("system_prompt", "prompt")))) for side in (recorded, current))
    if old != new:
        changes.append(Change("prompt", f"{old or 'none'} → {new or 'none'}"))
    else:
        changes += (Change("prompt", path) for path in edited_since(root, run.prompt.files))
    changes += _code_changes(run, system, Surroundings(root, redactor))
    users = {path: name for path, name in run.files.files.items() if path in recorded.get("user_files", ())}
    return [*changes, *simulator_file_changes(recorded, edited_since(root, users))]


def _code_changes(run: Run, system: System, surroundings: Surroundings) -> Iterator[Change]:
    root, reads = surroundings.root, run.settings.reads or Reads()
    listed = {project_path(root, path) for side in system.sides for path in listed_files(root, side, "", strict=False)}
    code = {*edited_since(root, run.code.files), *(listed - run.code.files.keys())}
    opened = {each.name for each in surroundings.file_differences(reads)} - run.prompt.files.keys()
    opened -= {path for path in code if path in listed or path.endswith(".py")}
    if code - opened:
        yield Change("code", some(sorted(code - opened)))
    if opened:
        yield Change("files", some(sorted(opened)))
