"""One run, or two side by side: what `gate`, `diff`, `score` and `repeats` say of them, and their cases."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from evalstore.analysis.changes import changes_between
from evalstore.analysis.diff import diff
from evalstore.analysis.repeats import repeats
from evalstore.analysis.score import score
from evalstore.analysis.scored import Scored
from evalstore.analysis.tag_counts import TagKind, fields_and_kinds
from evalstore.gate.decision import GateInputs, apply_gate
from evalstore.gate.rules import GateRules
from evalstore.gate.verdict import Gate
from evalstore.project.opened import OpenProject
from evalstore.project.status import require_coverage
from evalstore.project.suite_edits import suite_edits
from evalstore.render.report import measure_remarks
from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore.verify.store import faults_of
from evalstore_cli.viewer.case_list import CaseList
from evalstore_cli.viewer.case_texts import CaseTexts
from evalstore_cli.viewer.conditions import Option, TagRow, ready_conditions, tag_rows
from evalstore_objects import Hash, InputError

MAX_SLICES = 500


class ComparedRuns:
    """`refusal` is why `gate` would give no verdict. A lone run has one only under rules that were set for it."""

    def __init__(
        self,
        project: OpenProject,
        runs: Sequence[Run],
        names: Sequence[str],
        split: str | None,
        by: Sequence[str],
        texts: CaseTexts,
        sound: set[Hash],
    ) -> None:
        """`sound` has the runs and scores that have passed the gate's check, and is added to."""
        # The gate checks the stored scores that were read, and those of other pages' runs must not count.
        project.suite.cache.used.clear()
        scored = self.scored = project.suite.glance_at(runs, split)
        scored.require_cases()
        # Tags and classes are always counted.
        fields = fields_and_kinds(scored, by)[0] or project.suite.default_slices(scored)
        sizes = {field: len(groups) for field, groups in scored.slices(fields).items()}
        self.fields = [field for field, size in sizes.items() if size <= MAX_SLICES]
        self.too_finely_sliced = [field for field in sizes if field not in self.fields]
        self.gate: Gate | None = None
        self.refusal: InputError | None = None
        if len(runs) > 1 or project.config.gate != GateRules():
            try:
                require_coverage(project, names, scored, "a gate")
                self.gate = apply_gate(scored, _gate_inputs(project, scored, sound), names, self.fields)
            except InputError as error:
                self.refusal = error
        gate = self.gate
        self.edits = suite_edits(project, runs[0]) if gate and gate.diff else []
        self.diff = None
        if len(runs) > 1:
            figures = (gate and gate.diff) or diff(scored, self.fields)
            self.diff = replace(figures, changed=changes_between(*runs, patch=True))
        self.measure_remarks = measure_remarks(scored, self.diff) if self.diff else []
        self.result = self.diff or (gate and gate.score) or score(scored, self.fields)
        self.repeats = repeats(scored, ()) if len(runs) == 1 and runs[0].repeats > 1 else None
        self.cases = CaseList(scored, texts)

    @cached_property
    def tags(self) -> dict[TagKind, list[TagRow]]:
        return tag_rows(self.scored)

    @cached_property
    def conditions(self) -> dict[str, list[Option]]:
        return ready_conditions(self.scored, self.fields, self.tags)


def _gate_inputs(project: OpenProject, scored: Scored, sound: set[Hash]) -> GateInputs:
    faults = faults_unless_known(project.store, scored.runs, {*project.suite.cache.used, scored.dataset.hash}, sound)
    return replace(project.suite.gate_inputs(scored), faults=faults)


def faults_unless_known(store: Store, runs: Sequence[Run], others: set[Hash], sound: set[Hash]) -> list[str]:
    """The check reads every file of a run, so what has passed it joins the `sound`, and is not checked again."""
    runs, others = [run for run in runs if run.hash not in sound], others - sound
    faults = faults_of(store, runs, sorted(others)) if runs or others else []
    if not faults:
        sound.update(others, (run.hash for run in runs))
    return faults
