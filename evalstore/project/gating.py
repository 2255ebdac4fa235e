"""Takes runs to a gate or a report. A run that fails `verify` never ships."""

from collections.abc import Sequence

from msgspec.structs import replace

from evalstore.analysis.diff import working_copy_notes
from evalstore.analysis.holdout import holdout_use
from evalstore.analysis.scored import Scored
from evalstore.analysis.status import require_coverage
from evalstore.gate.decision import GateInputs, decide, unsound
from evalstore.gate.rules import GateRules
from evalstore.gate.spec import read_spec
from evalstore.gate.verdict import Gate
from evalstore.project.run_names import BASELINE, resolve_run
from evalstore.project.workspace import Workspace
from evalstore.runs.record import Run
from evalstore.verify.findings import Findings
from evalstore.verify.store import StoreCheck
from evalstore_objects import DamagedObject, InputError


def terms_for(space: Workspace, scored: Scored) -> GateInputs:
    if pinned := space.pinned_for(run.hash for run in scored.runs):
        terms: GateInputs = pinned.inputs.terms
        return replace(terms, faults=_faults(space, scored))
    rules = _rules_about(space, scored)
    return GateInputs(
        rules,
        read_spec(space.root / rules.spec, rules.spec) if rules.spec else [],
        holdout_use(space.store, scored.dataset) if scored.has_holdout else None,
        _faults(space, scored),
    )


def _rules_about(space: Workspace, scored: Scored) -> GateRules:
    """In a project with both benchmarks and cases, each kind of run is held only to the lines that are about it."""
    rules = space.config.gate
    if not space.has_cases or not any(system.benchmark for system in space.config.systems.values()):
        return rules
    names = set(scored.measures[-1])
    if not scored.basis.is_benchmark:
        benchmarks = (
            resolve_run(space, name)
            for name, system in space.config.systems.items()
            if system.benchmark and space.store.refs.get(name)
        )
        others = {
            "primary",
            *(name for run in benchmarks for row in run.outputs.column("scores") for name in row or ()),
        }
    else:
        others = set(space.config.scorers)
        rules = GateRules(min=rules.min, max=rules.max, margin=rules.margin)
    lines = {
        kind: {key: line for key, line in getattr(rules, kind).items() if key.partition(".")[0] not in others - names}
        for kind in ("min", "max", "margin")
    }
    return replace(rules, **lines)


def _faults(space: Workspace, scored: Scored) -> list[str]:
    findings, store = Findings(), space.store
    others = [*space.scores_used, scored.dataset.hash]
    check = StoreCheck(store, findings, trust_marks=True)
    check.check({run.id: (run.hash, "run") for run in scored.runs}, others)
    faults = findings.result().faults
    if not faults:
        check.mark_all_sound()
    return [f"{fault.subject}: {fault.problem}" for fault in faults]


def gate(space: Workspace, names: Sequence[str], split: str | None, by: Sequence[str], *, promote: bool) -> Gate:
    runs: list[Run] = []
    current = space.store.refs.get(BASELINE) if promote else None
    try:
        runs += (resolve_run(space, name) for name in names)
        scored = Scored.of(space, runs, split)
        require_coverage(space, names, scored, "a gate")
        found = decide(scored, terms_for(space, scored), names, by)
    except DamagedObject as error:
        return unsound([error.message], [*(run.id for run in runs), *names[len(runs) :]], split or "")
    if found.diff:
        notes = working_copy_notes(space, list(zip(names, runs, strict=True)))
        found = replace(found, diff=replace(found.diff, names=(names[0], names[1]), notes=notes))
    if promote and current not in (None, *(run.hash for run in runs)):
        raise InputError(
            f"{names[-1]} cannot replace {BASELINE} unless it is gated against it",
            f"evalstore gate {BASELINE} {names[-1]} --promote",
        )
    if not promote or found.verdict != "ship":
        return found
    space.store.refs.move(BASELINE, runs[-1].hash, "promote", expect=current)
    return replace(found, promoted=True)
