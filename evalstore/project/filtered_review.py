"""A review of the answers that a filter selects."""

from collections.abc import Sequence

from evalstore.analysis.filters import CaseFilter
from evalstore.project.filtering import filtered_run
from evalstore.project.opened import OpenProject
from evalstore.project.review import Review, likely_scorers
from evalstore_objects import InputError


def filtered_review(
    project: OpenProject,
    names: Sequence[str],
    where: CaseFilter,
    against: str | None,
    *,
    scorer: str | None,
    split: str | None,
    sample: int | None,
    ids: Sequence[str],
    author: str | None,
) -> Review:
    """Of one run's answers. Of two runs, the first is what the second is compared with."""
    if ids:
        raise InputError("cases are picked either by their ids or by a filter", "add id=ID to the filter")
    if len(names) == 2 and where.compares and not against:
        against, names = names[0], names[1:]
    if len(names) > 1:
        raise InputError("a filter selects the answers of one run", "name one, and any baseline with --against")
    found = filtered_run(project, names[0] if names else None, where, against, split)
    [run] = found.scored.runs
    if scorer is None and len(likely := likely_scorers(project, run, where)) == 1:
        [scorer] = likely
    return Review(project, [run], scorer, split=split, sample=sample, author=author, answers=found.answer_keys())
