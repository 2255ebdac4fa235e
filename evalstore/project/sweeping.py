"""`sweep`: a run for each variant of a system, all asked in turns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import compress
from typing import Any, NamedTuple

from msgspec.structs import replace

from evalstore.analysis.effects import PlannedVariant, Sweep, effects
from evalstore.analysis.frontier import frontier
from evalstore.analysis.scored import Scored
from evalstore.project.config import choose_system
from evalstore.project.estimating import estimate_plan
from evalstore.project.judging import GradingJob, has_graders, prepare_graders
from evalstore.project.opened import OpenProject
from evalstore.project.planning import planned
from evalstore.project.resuming import command_ledgers, left_to_do
from evalstore.project.run_options import RunOptions
from evalstore.project.running import controlled
from evalstore.runner.control import Control, RunStopped
from evalstore.runs.ledgers import Ledger
from evalstore.runs.model_versions import outdated_runs
from evalstore.runs.notes import SweepRecord, add_note
from evalstore.runs.plan import Plan
from evalstore.runs.provenance import now
from evalstore.runs.record import Run
from evalstore.runs.recording import record_runs
from evalstore.runs.resuming import Resume
from evalstore.runs.so_far import runs_so_far
from evalstore.runs.stored_answers import runs_of
from evalstore.runs.time_limits import holds_under
from evalstore.runs.unfinished import newest_unfinished
from evalstore.systems.estimates import total_cost
from evalstore.systems.variants import variants_of
from evalstore.text import some
from evalstore.values import to_json
from evalstore_objects import InputError

_NOT_FOR_SWEEPS = ("ref", "reuse", "retry_errors", "at")
_RESUMING = "the same command plus --resume"


class FrontierOptions(NamedTuple):
    measure: str | None
    axes: Sequence[str]
    limits: Mapping[str, float]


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
        fresh: bool,
    ) -> None:
        if unfit := [key for key in _NOT_FOR_SWEEPS if options.get(key)]:
            raise TypeError(f"sweep() has no option {unfit[0]!r}")
        config = project.config
        self._name, base = choose_system(config.systems if system else config.candidates, system)
        self._variants = variants_of(
            self._name, base, factors, one_at_a_time=one_at_a_time, others=config.systems.values()
        )
        models = sorted({each.system.model for each in self._variants if each.borrows_prices and each.system.model})
        if models and (notify := options.get("notify")):
            notify(f"the prices of {self._name} are used for {some(models)}; to set others, give each model a system")
        self._factors, self._options, self._is_fresh = factors, options, fresh
        self._design = "one at a time" if one_at_a_time else "grid"
        config = replace(config, systems=config.systems | {each.name: each.system for each in self._variants})
        self._project = OpenProject(project.root, project.store, config, project.cases.rows)

    def plan(self, on_plan: Callable[[Sweep], None] | None) -> Sweep:
        with self._planned([None] * len(self._variants)) as (sweep, plans):
            variants = [
                replace(variant, estimates=estimate_plan(self._project, plan, self._options))
                for variant, plan in zip(sweep.variants, plans, strict=True)
            ]
        cost = total_cost(each for variant in variants for each in variant.estimates)
        sweep = replace(sweep, variants=variants, estimated_cost=cost)
        if on_plan:
            on_plan(sweep)
        return sweep

    def run(
        self,
        on_plan: Callable[[Sweep], None] | None,
        on_stop: Callable[[Sweep], None] | None,
        shape: FrontierOptions,
    ) -> Sweep:
        """Before it raises RunStopped, `on_stop` gets the figures of the cases so far, if there are any."""
        project = self._project
        is_judged = self._options.get("judge", True) and has_graders(project)
        names = [each.name for each in self._variants]
        runs: list[Run] = []
        try:
            with (
                controlled(project, self._options) as own,
                command_ledgers(project, names, self._options, own) as (ledgers, control),
            ):
                with self._planned(ledgers) as (sweep, plans):
                    if on_plan:
                        on_plan(sweep)
                    if is_judged:
                        prepare_graders(project, control)
                    try:
                        recorded = record_runs(project.store, plans, ledgers, control, _RESUMING)
                    except RunStopped:
                        # Whatever stopped it, such as a full disk, stays the error to report.
                        with suppress(OSError, InputError):
                            runs = runs_so_far(project.store, plans, ledgers) if on_stop else []
                        raise
                runs = self._with_current_models(recorded, plans, ledgers, control)
                if is_judged:
                    for run, ledger in zip(runs, ledgers, strict=True):
                        GradingJob(project, run).ask(ledger.charging(control), _RESUMING)
        except RunStopped:
            if on_stop and runs and (so_far := self._so_far(sweep, runs, plans[0].selection.split, shape)):
                on_stop(so_far)
            raise
        levels = [(key, to_json(own)) for key, own in self._factors.items()]
        ids, places = [run.id for run in runs], [each.places for each in self._variants]
        split = plans[0].selection.split
        record = SweepRecord(runs[0].hash, self._name, now(), split, levels, ids, places, names)
        record = replace(record, measure=shape.measure, axes=list(shape.axes), limits=dict(shape.limits))
        add_note(project.store, runs[0], "sweep", record)
        return self._with_figures(sweep, project.suite.look_at(runs, split), shape)

    def _with_current_models(
        self, runs: list[Run], plans: Sequence[Plan], ledgers: Sequence[Ledger], control: Control
    ) -> list[Run]:
        """Asks again where stored answers are of an earlier model. The change would pass for a factor's effect."""
        stored = [run for run, plan in zip(runs, plans, strict=True) if plan.parent]
        outdated = outdated_runs(stored, [run for run in runs if run not in stored])
        if control.notify:
            for notice in dict.fromkeys(outdated.values()):
                control.notify(notice)
        current = list(runs)
        for place, plan in enumerate(plans):
            if runs[place] in outdated:
                chosen = plan.selection
                options: RunOptions = {**self._options, "split": chosen.split, "repeats": plan.repeats}
                options |= {"limit": chosen.limit, "ids": chosen.cases}
                with planned(self._project, plan.loaded.name, options, None) as again:
                    [current[place]] = record_runs(self._project.store, [again], [ledgers[place]], control, _RESUMING)
        return current

    def _with_figures(self, sweep: Sweep, scored: Scored, shape: FrontierOptions) -> Sweep:
        names, levels = [each.name for each in self._variants], [each.levels for each in self._variants]
        places = [each.places for each in self._variants]
        front = frontier(scored, names, shape.measure, shape.axes, shape.limits, levels)
        return replace(sweep, effects=effects(scored, places, self._factors, front), frontier=front)

    def _so_far(self, sweep: Sweep, runs: Sequence[Run], split: str | None, shape: FrontierOptions) -> Sweep | None:
        """A judge's measure may have no verdicts yet. Unless it was named, the next measure stands in."""
        with suppress(OSError, InputError):
            scored = self._project.suite.look_at(runs, split)
            for measure in [shape.measure] if shape.measure else [None, *scored.names]:
                with suppress(InputError):
                    return replace(self._with_figures(sweep, scored, shape._replace(measure=measure)), is_stopped=True)
        return None

    @contextmanager
    def _planned(self, ledgers: Sequence[Ledger | None]) -> Iterator[tuple[Sweep, list[Plan]]]:
        starts = [self._start(each.name, ledger) for each, ledger in zip(self._variants, ledgers, strict=True)]
        plans, variants = [], []
        with ExitStack() as stack:
            for each, (options, resume) in zip(self._variants, starts, strict=True):
                plans.append(stack.enter_context(planned(self._project, each.name, options, resume)))
                calls = plans[-1].calls()
                variants.append(PlannedVariant(each.name, each.levels, calls.fewest, most_calls=calls.most))
            yield Sweep(system=self._name, design=self._design, variants=variants), plans

    def _start(self, name: str, ledger: Ledger | None) -> tuple[RunOptions, Resume | None]:
        """Where a variant goes on from: a stopped sweep, or else the proven run that has the most of its answers."""
        project, store = self._project, self._project.store
        options, resume = left_to_do(project, name, self._options, ledger)
        has_begun = resume and (resume.journal or resume.runs or (resume.is_unknown and newest_unfinished(store, name)))
        if has_begun or self._is_fresh or not store.runs.keys():
            return options, resume
        with planned(project, name, options, None) as plan:
            newest_first = runs_of(store, plan.loaded)[::-1]
        cases = set(compress(plan.dataset.ids, plan.asked))

        def answers_in(run: Run) -> int:
            return len(cases.intersection(compress(run.dataset.ids, run.asked()))) * min(run.repeats, plan.repeats)

        best = max(newest_first, key=answers_in, default=None)
        if best is None or not answers_in(best):
            return options, resume
        has_faults = "fault" in best.outputs and any(best.outputs.column("fault"))
        if has_faults or not holds_under(plan.loaded.system.timeout, best):
            return {**options, "reuse": best.id}, None
        return options, Resume(runs=[best], owed=resume.owed if resume else None)
