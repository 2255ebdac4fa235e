"""`gate`. A run that fails `verify` never ships, and nothing is taken from the cache."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from evalstore.analysis.scored import Scored
from evalstore.cases.slices import slice_column
from evalstore.gate.decision import GateInputs, apply_gate, unsound
from evalstore.gate.verdict import Gate
from evalstore.process.forks import meanwhile
from evalstore.project.comparing import pair_notices
from evalstore.project.opened import OpenProject
from evalstore.project.run_names import BASELINE
from evalstore.project.status import require_coverage
from evalstore.project.suite_edits import suite_edits
from evalstore.runs.record import Run
from evalstore.stats.intervals import Method
from evalstore.verify.store import faults_of
from evalstore_objects import DamagedObject, InputError


def gate_runs(
    project: OpenProject, names: Sequence[str], split: str | None, by: Sequence[str], *, promote: bool
) -> Gate:
    project = project.without_cache()
    runs: list[Run] = []
    current = project.store.refs.get(BASELINE) if promote else None
    try:
        for name in names:
            runs.append(project.runs.resolve(name))
        scored, inputs = scored_afresh(project, runs, split)
        require_coverage(project, names, scored, "a gate")
        # A tag or a class is no slice to hold a release to, so only the cases' own fields are taken.
        by = [slice_column(scored.dataset, field) for field in by]
        found = apply_gate(scored, inputs, names, by)
    except DamagedObject as error:
        return unsound([error.message], [*(run.id for run in runs), *names[len(runs) :]], split or "")
    if found.diff:
        notices = pair_notices(project, names, runs)
        found = replace(found, diff=replace(found.diff, names=(names[0], names[1]), notes=notices))
        found = replace(found, edits=suite_edits(project, runs[0]))
    if promote and current not in (None, *(run.hash for run in runs)):
        raise InputError(
            f"{names[-1]} cannot replace {BASELINE} unless it is gated against it",
            f"evalstore gate {BASELINE} {names[-1]} --promote",
        )
    if not promote or found.verdict != "ship":
        return found
    project.store.refs.move(BASELINE, runs[-1].hash, "promote", expect=current)
    return replace(found, promoted=True)


def scored_afresh(
    project: OpenProject, runs: Sequence[Run], split: str | None, method: Method = "default"
) -> tuple[Scored, GateInputs]:
    """For a project without a cache. The runs are verified and scored while the cases are read."""
    with meanwhile(partial(faults_of, project.store, runs, []), sum(len(run.outputs) for run in runs)) as faults:
        with project.suite.scoring_ahead(runs) as ahead:
            scored = project.suite.look_at(runs, split, method, ahead)
        # Reading the case files may have mended an object, so a fault is looked for again.
        if any(run.dataset.hash == scored.dataset.hash for run in runs) and not faults():
            return scored, replace(project.suite.gate_inputs(scored), faults=[])
    return scored, verified_gate_inputs(project, scored)


def verified_gate_inputs(project: OpenProject, scored: Scored) -> GateInputs:
    """With what `verify` holds against the runs, their cases and the cached scores that were read."""
    inputs = project.suite.gate_inputs(scored)
    return replace(
        inputs, faults=faults_of(project.store, scored.runs, [*project.suite.cache.used, scored.dataset.hash])
    )
