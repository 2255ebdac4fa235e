"""`run`: plans a run, records it, has it judged, and scores it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evalstore.analysis.outcome import Outcome
from evalstore.project.config import choose_system
from evalstore.project.judging import GradingJob, has_graders, judged_outcome, prepare_graders, stopped_in_judging
from evalstore.project.opened import OpenProject
from evalstore.project.outcome import outcome_of, with_comparison
from evalstore.project.planning import planned
from evalstore.project.run_options import RunOptions
from evalstore.runner.control import Control
from evalstore.runner.executors import LocalExecutor
from evalstore.runs.plan import DryRun
from evalstore.runs.recording import record_runs

if TYPE_CHECKING:
    import asyncio


def run_system(
    project: OpenProject,
    name: str | None,
    options: RunOptions,
    stop: threading.Event | None = None,
    loop: "asyncio.AbstractEventLoop | None" = None,
) -> Outcome:
    """An async system is called on `loop`, if there is one. Setting `stop` has the effect of Ctrl-C."""
    is_judged, judging = options.get("judge", True) and has_graders(project), {}
    with controlled(project, options, stop, loop) as control:
        if is_judged and options.get("resume") and (ref := stopped_in_judging(project, name, options.get("ref"))):
            run = project.runs.resolve(ref)
            return judged_outcome(project, ref, run, options.get("split"), GradingJob(project, run).ask(control, ref))
        if is_judged:
            prepare_graders(project, control)
        with planned(project, name, options) as plan:
            [run] = record_runs(project.store, [plan], control, f"evalstore run {plan.loaded.name} --resume")
        if is_judged:
            judging = GradingJob(project, run).ask(control, plan.ref or run.id, run.own_cost())
    split = plan.selection.split
    outcome = with_comparison(project, outcome_of(project, run, plan.ref, split), run, split)
    resumed = len(plan.kept) if plan.earlier else None
    return replace(outcome, resumed=resumed, judging=judging, notes=[*plan.notices, *outcome.notes])


async def run_on_this_loop(open_project: Callable[[], OpenProject], name: str | None, options: RunOptions) -> Outcome:
    """The run itself has a thread, so that the loop stays free for the system's calls."""
    import asyncio

    stop, loop = threading.Event(), asyncio.get_running_loop()
    work = asyncio.ensure_future(asyncio.to_thread(lambda: run_system(open_project(), name, options, stop, loop)))
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        stop.set()
        await asyncio.gather(work, return_exceptions=True)
        raise


def dry_run(project: OpenProject, name: str | None, options: RunOptions) -> DryRun:
    with planned(project, name, options) as plan:
        return plan.dry_run()


def systems_to_run(project: OpenProject, names: Sequence[str], like: str | None) -> list[str]:
    config = project.config
    if like and not names and len(config.candidates) > 1:
        names = [project.runs.resolve(like).settings.system]
    return [choose_system(config.systems, name)[0] for name in names] or [choose_system(config.candidates, None)[0]]


@contextmanager
def controlled(
    project: OpenProject,
    options: RunOptions,
    stop: threading.Event | None = None,
    loop: "asyncio.AbstractEventLoop | None" = None,
) -> Iterator[Control]:
    """With the executor that the options ask for."""
    control = Control(options.get("progress"), options.get("notify"), options.get("max_cost"), stop)
    if address := options.get("cluster"):
        from evalstore.runner.dask import dask_executor  # Few runs need it.

        with dask_executor(address, project.store.objects) as executor:
            yield control._replace(executor=executor)
    else:
        yield control._replace(executor=LocalExecutor(loop))
