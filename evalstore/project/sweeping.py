"""`sweep`: a run for each variant of a system, all asked in turns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from msgspec.structs import replace

from evalstore.analysis.effects import PlannedVariant, Sweep, effects
from evalstore.analysis.frontier import frontier
from evalstore.project.config import choose_system
from evalstore.project.judging import GradingJob, has_graders, prepare_graders
from evalstore.project.opened import OpenProject
from evalstore.project.planning import planned
from evalstore.project.resuming import command_ledgers, left_to_do
from evalstore.project.run_options import RunOptions
from evalstore.project.running import controlled
from evalstore.runs.ledgers import Ledger
from evalstore.runs.notes import SweepRecord, add_note
from evalstore.runs.plan import Plan
from evalstore.runs.provenance import now
from evalstore.runs.recording import record_runs
from evalstore.systems.variants import variants_of
from evalstore.values import to_json

_NOT_FOR_SWEEPS = ("ref", "reuse", "retry_errors", "at")


class SweepJob:
    """A factor is an option of the system, such as `params.seed`, with its levels."""

    def __init__(
        self,
        project: OpenProject,
        system: str | None,
        factors: Mapping[str, Sequence[Any]],
        options: RunOptions,
        *,
        one_at_a_time: bool,
    ) -> None:
        if unfit := [key for key in _NOT_FOR_SWEEPS if options.get(key)]:
            raise TypeError(f"sweep() has no option {unfit[0]!r}")
        config = project.config
        self._name, base = choose_system(config.systems if system else config.candidates, system)
        self._variants = variants_of(self._name, base, factors, one_at_a_time=one_at_a_time)
        self._factors, self._options = factors, options
        self._design = "one at a time" if one_at_a_time else "grid"
        config = replace(config, systems=config.systems | {each.name: each.system for each in self._variants})
        self._project = OpenProject(project.root, project.store, config, project.cases.rows)

    def plan(self, on_plan: Callable[[Sweep], None] | None) -> Sweep:
        with self._planned(on_plan, [None] * len(self._variants)) as (sweep, _):
            return sweep

    def run(
        self,
        on_plan: Callable[[Sweep], None] | None,
        measure: str | None,
        axes: Sequence[str],
        limits: Mapping[str, float],
    ) -> Sweep:
        """`measure`, `axes` and `limits` shape the frontier of its runs."""
        project = self._project
        is_judged = self._options.get("judge", True) and has_graders(project)
        names, command = [each.name for each in self._variants], "the same sweep, with --resume"
        with (
            controlled(project, self._options) as own,
            command_ledgers(project, names, self._options, own) as (ledgers, control),
        ):
            with self._planned(on_plan, ledgers) as (sweep, plans):
                if is_judged:
                    prepare_graders(project, control)
                runs = record_runs(project.store, plans, ledgers, control, command)
            if is_judged:
                for run, ledger in zip(runs, ledgers, strict=True):
                    GradingJob(project, run).ask(ledger.charging(control), command)
        levels = [(key, to_json(own)) for key, own in self._factors.items()]
        ids, places, split = (
            [run.id for run in runs],
            [each.places for each in self._variants],
            plans[0].selection.split,
        )
        add_note(
            project.store, runs[0], "sweep", SweepRecord(runs[0].hash, self._name, now(), split, levels, ids, places)
        )
        scored = project.suite.look_at(runs, split)
        front = frontier(scored, names, measure, axes, limits)
        return replace(sweep, effects=effects(scored, places, self._factors, front), frontier=front)

    @contextmanager
    def _planned(
        self, on_plan: Callable[[Sweep], None] | None, ledgers: Sequence[Ledger | None]
    ) -> Iterator[tuple[Sweep, list[Plan]]]:
        plans, variants = [], []
        with ExitStack() as stack:
            for (name, _, levels, _), ledger in zip(self._variants, ledgers, strict=True):
                options, resume = left_to_do(self._project, name, self._options, ledger)
                plans.append(stack.enter_context(planned(self._project, name, options, resume)))
                variants.append(PlannedVariant(name, levels, plans[-1].calls()))
            sweep = Sweep(system=self._name, design=self._design, variants=variants)
            if on_plan:
                on_plan(sweep)
            yield sweep, plans
