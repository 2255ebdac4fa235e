"""The answers that a filter selects for a review."""

from collections.abc import Sequence

from evalstore.analysis.filters import CaseFilter
from evalstore.project.filtering import filtered_run
from evalstore.project.opened import OpenProject
from evalstore.runs.record import Run
from evalstore_objects import InputError


def filtered_answers(
    project: OpenProject, names: Sequence[str], where: CaseFilter, against: str | None, split: str | None
) -> tuple[Run, dict[str, str]]:
    """One run, and its answers' keys with their cases. Of two runs, the first is what the second is compared with."""
    if len(names) == 2 and where.compares and not against:
        against, names = names[0], names[1:]
    if len(names) > 1:
        raise InputError("a filter selects the answers of one run", "name one, and any baseline with --against")
    found = filtered_run(project, names[0] if names else None, where, against, split)
    return found.scored.runs[0], found.answer_keys()
