"""The part of the Python API that calls systems: runs and sweeps."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Unpack

import msgspec

from evalstore.project.project_grading import ProjectGrading
from evalstore.project.project_setup import scored_runs
from evalstore.project.run_names import resolve_run
from evalstore.project.run_options import RunOptions, planned
from evalstore.project.workspace import Workspace, choose_system
from evalstore.scorers.executed import Program, Verifier
from evalstore.scorers.grades import Judge
from evalstore.systems.system import System
from evalstore.text import as_names

if TYPE_CHECKING:
    import asyncio

    from evalstore.analysis.effects import Sweep
    from evalstore.analysis.outcome import Outcome
    from evalstore.runner.runner import Control
    from evalstore.runs.plan import DryRun, Plan

_NOT_FOR_SWEEPS = ("ref", "reuse", "retry_errors", "at")


class ProjectRunning(ProjectGrading):
    def systems(self) -> dict[str, System]:
        return self._space().config.systems

    def systems_to_run(self, names: Sequence[str] = (), *, like: str | None = None) -> list[str]:
        """These names once each is known to be a system's; with none, that of the run `like`, or the only one."""
        space = self._space()
        if like and not names and len(space.config.candidates) > 1:
            names = [resolve_run(space, like).settings.system]
        return [choose_system(space.config.systems, name)[0] for name in names] or [
            choose_system(space.config.candidates, None)[0]
        ]

    def run(self, system: str | None = None, **options: Unpack[RunOptions]) -> Outcome:
        """Records a run, scores it and moves its ref. It works inside a running event loop too, which it blocks."""
        return self._run(system, options, None, None)

    async def arun(self, system: str | None = None, **options: Unpack[RunOptions]) -> Outcome:
        """`run`, with an async system called on the caller's own loop. Cancelling it keeps the answers so far."""
        import asyncio

        stop = threading.Event()
        work = asyncio.ensure_future(asyncio.to_thread(self._run, system, options, stop, asyncio.get_running_loop()))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            stop.set()
            await asyncio.gather(work, return_exceptions=True)
            raise

    def dry_run(self, system: str | None = None, **options: Unpack[RunOptions]) -> DryRun:
        """What `run` would do: the number of calls, and the first request. It calls no system and needs no key."""
        with _planned(self._space(), system, options) as plan:
            return plan.dry_run()

    def _run(
        self,
        name: str | None,
        options: RunOptions,
        stop: threading.Event | None,
        loop: asyncio.AbstractEventLoop | None,
    ) -> Outcome:
        from evalstore.analysis.outcome import outcome
        from evalstore.runs.recording import record_runs

        space, judging = self._space(), {}
        with _controlled(space, options, stop, loop) as control:
            if is_judged := _is_judged(space, options):
                from evalstore.project.judging import Docket, check_judges, cost_of, stopped_in_judging

                if options.get("resume") and (ref := stopped_in_judging(space, name, options.get("ref"))):
                    return self._judged(
                        space, ref, Docket(space, resolve_run(space, ref)), control, options.get("split")
                    )
                check_judges(space, control)
            with _planned(space, name, options) as plan:
                [run] = record_runs(space, [plan], control, f"evalstore run {plan.loaded.name} --resume")
            if is_judged:
                judging = Docket(space, run).hear(control, plan.ref or run.id, cost_of(run))
        done = outcome(space, run, plan.ref, plan.selection.split, compare=True)
        resumed = len(plan.kept) if plan.earlier else None
        return msgspec.structs.replace(done, resumed=resumed, judging=judging, notes=[*plan.notes, *done.notes])

    def sweep(
        self,
        system: str | None,
        factors: Mapping[str, Sequence[Any]],
        *,
        one_at_a_time: bool = False,
        measure: str | None = None,
        axes: Sequence[str] = (),
        limits: Mapping[str, float] = {},
        dry_run: bool = False,
        on_plan: Callable[[Sweep], None] | None = None,
        **options: Unpack[RunOptions],
    ) -> Sweep:
        """A run for each variant, all asked in turns. A factor is an option of the system, such as `params.seed`."""
        from evalstore.analysis.effects import PlannedVariant, Sweep, effects
        from evalstore.analysis.frontier import check_axes, frontier
        from evalstore.project.judging import Docket, check_judges, cost_of
        from evalstore.runs.notes import SweepRecord, add_note
        from evalstore.runs.provenance import now
        from evalstore.runs.recording import record_runs
        from evalstore.runs.unfinished import newest_unfinished
        from evalstore.systems.variants import variants_of
        from evalstore.values import to_json

        if unfit := [key for key in _NOT_FOR_SWEEPS if options.get(key)]:
            raise TypeError(f"sweep() has no option {unfit[0]!r}")
        check_axes([*as_names(axes), *limits])
        space = self._space()
        name, base = choose_system(space.config.systems if system else space.config.candidates, system)
        variants = variants_of(name, base, factors, one_at_a_time=one_at_a_time)
        names = [each.name for each in variants]
        space.config = msgspec.structs.replace(
            space.config, systems=space.config.systems | {each.name: each.system for each in variants}
        )
        with _controlled(space, {} if dry_run else options, None, None) as control:
            with ExitStack() as stack:
                plans = []
                for each in names:
                    is_sealed = (
                        options.get("resume")
                        and space.store.refs.get(each)
                        and not newest_unfinished(space.store, each)
                    )
                    own: RunOptions = {**options, "reuse": each if is_sealed else None}
                    plans.append(stack.enter_context(_planned(space, each, own)))
                found = Sweep(
                    system=name,
                    design="one at a time" if one_at_a_time else "grid",
                    variants=[
                        PlannedVariant(each.name, each.levels, plan.calls())
                        for each, plan in zip(variants, plans, strict=True)
                    ],
                )
                if on_plan:
                    on_plan(found)
                if dry_run:
                    return found
                if _is_judged(space, options):
                    check_judges(space, control)
                runs = record_runs(space, plans, control, "the same sweep, with --resume")
            spent = sum(map(cost_of, runs))
            for run, plan in zip(runs, plans, strict=True) if _is_judged(space, options) else ():
                spent += sum(
                    each.cost or 0 for each in Docket(space, run).hear(control, plan.ref or run.id, spent).values()
                )
        levels = [(key, to_json(own)) for key, own in factors.items()]
        ids, places, split = [run.id for run in runs], [each.places for each in variants], plans[0].selection.split
        add_note(space.store, runs[0], "sweep", SweepRecord(runs[0].hash, name, now(), split, levels, ids, places))
        scored = scored_runs(space, ids, split)
        front = frontier(scored, names, measure, as_names(axes), limits)
        return msgspec.structs.replace(found, effects=effects(scored, places, factors, front), frontier=front)


def _is_judged(space: Workspace, options: RunOptions) -> bool:
    return options.get("judge", True) and any(
        isinstance(each, Judge | Verifier | Program) for each in space.config.scorers.values()
    )


@contextmanager
def _controlled(
    space: Workspace, options: RunOptions, stop: threading.Event | None, loop: asyncio.AbstractEventLoop | None
) -> Iterator[Control]:
    from evalstore.runner.runner import Control

    control = Control(options.get("progress"), options.get("notify"), options.get("max_cost"), stop, loop)
    if not (address := options.get("cluster")):
        yield control
        return
    from evalstore.runner.dask import connected

    with connected(address, space.store.objects) as cluster:
        yield control._replace(delegate=cluster.caller_for)


@contextmanager
def _planned(space: Workspace, name: str | None, options: RunOptions) -> Iterator[Plan]:
    from evalstore.analysis.evidence import external_checkers
    from evalstore.scorers.engine import check_scorers

    # A scorer that cannot be loaded is found before any call is paid for.
    with external_checkers(space, space.config.scorers, None):
        pass
    with planned(space, name, options) as plan:
        if not plan.loaded.system.benchmark:
            check_scorers(space.config.scorers, plan.dataset)
        yield plan
