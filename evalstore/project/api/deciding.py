"""Deciding whether a change may ship."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evalstore.project.api.base import ProjectBase
from evalstore.project.overrides import PathLike
from evalstore.project.run_arguments import RunLike, pair_names, run_name
from evalstore.runner.control import Control, Progress
from evalstore.text import as_names
from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.analysis.power import Power
    from evalstore.gate.spec import Spec
    from evalstore.gate.stopped import Decision
    from evalstore.gate.verdict import Gate


class DecidingMethods(ProjectBase):
    def gate(
        self,
        baseline: RunLike | None = None,
        candidate: RunLike | None = None,
        *,
        split: str | None = None,
        by: Sequence[str] = (),
        promote: bool = False,
    ) -> Gate:
        """Whether the candidate may ship. A lone run is held to the rules that need no baseline."""
        from evalstore.project.branches import gated_runs
        from evalstore.project.gating import gate_runs

        baseline, candidate = pair_names(baseline, candidate)
        project = self.opened() if promote else self.opened().reading(baseline, candidate)
        return gate_runs(project, gated_runs(project, baseline, candidate), split, as_names(by), promote=promote)

    def decide(
        self,
        system: str | None = None,
        *,
        against: RunLike | None = None,
        at: str | None = None,
        split: str | None = None,
        max_repeats: int = 10,
        max_cost: float | None = None,
        fresh: bool = False,
        progress: Callable[[Progress], None] | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> Decision:
        """The gate's verdict on a system against `baseline`, from no more calls than it takes."""
        from evalstore.project.deciding import DecisionOptions, decide

        options = DecisionOptions(run_name(against), at, split, max_repeats, fresh)
        return decide(self.opened(), system, options, Control(progress, notify, max_cost))

    def power(
        self,
        baseline: RunLike | None = None,
        candidate: RunLike | None = None,
        *,
        split: str | None = None,
        effect: float | None = None,
        variance: float | None = None,
        within: float | None = None,
        cases: int | None = None,
        alpha: float = 0.05,
        power: float = 0.8,
    ) -> Power:
        """How many cases or repeats show an effect: from two runs, or from the `variance` of one case's difference."""
        from evalstore.analysis.power import power_from_figures, power_from_runs
        from evalstore.project.scoring import scored_runs

        baseline, candidate = pair_names(baseline, candidate)
        if variance is not None and not (baseline or candidate):
            return power_from_figures(variance, within, cases, effect, alpha, power)
        if (variance, within, cases) != (None, None, None):
            raise InputError(
                "give either runs or --variance, not both",
                "leave out the runs, or --variance, --within and --size",
            )
        project = self.opened().reading(baseline, candidate)
        pair = scored_runs(project, project.runs.default_pair(baseline, candidate), split)
        return power_from_runs(pair, effect, alpha, power)

    def spec(self, file: PathLike | None = None, *, template: bool = False) -> Spec:
        """Checks acceptance criteria: the gate's, or those in `file`. With `template`, it first writes that file."""
        from evalstore.project.spec import describe_spec

        return describe_spec(self.opened(), None if file is None else Path(file), template=template)
