"""The trials of a run that a filter selects, for `results`, `review` and `judge`."""

from itertools import compress, count
from typing import NamedTuple

from evalstore.analysis.filters import CaseFilter, Where
from evalstore.analysis.scored import Scored
from evalstore.project.opened import OpenProject
from evalstore.project.scoring import scored_runs
from evalstore.scorers.tags import answer_keys
from evalstore_objects import InputError


class Filtered(NamedTuple):
    """One run, with a flag for each of its trials, or None where there is no filter."""

    scored: Scored
    trials: list[bool] | None

    def answer_keys(self) -> dict[str, str]:
        """Each with its case."""
        [run], dataset = self.scored.runs, self.scored.dataset
        places = list(compress(count(), self.trials or ()))
        keys = answer_keys(run, dataset, {dataset.ids[place // run.repeats] for place in places})
        return {key: case for case, key in map(keys.__getitem__, places)}


def filtered_run(
    project: OpenProject, name: str | None, where: Where, against: str | None, split: str | None
) -> Filtered:
    """Without a name, of the candidate. A filter that compares does so `against` a run, or the usual baseline."""
    chosen, names = CaseFilter.parse(where), [name or project.runs.default_candidate()]
    if against and not chosen.compares:
        raise InputError(f"nothing in the filter compares with {against}", "add --where worse, or leave out --against")
    if chosen.compares:
        names = list(project.runs.default_pair(against, names[0]))
    scored = scored_runs(project, names, split)
    if not chosen:
        return Filtered(scored, None)
    from evalstore.analysis.case_index import CaseIndex  # Brings numpy, which is slow to import.

    scored.require_cases()
    if chosen.compares and scored.runs[0].hash == scored.runs[1].hash:
        raise InputError(f"{names[0]} and {names[1]} are the same run", "name another with --against")
    return Filtered(scored.only(-1) if chosen.compares else scored, CaseIndex(scored).trials(chosen).tolist())
