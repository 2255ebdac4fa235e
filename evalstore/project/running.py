"""`run`: plans a run, records it, has it judged, and scores it."""

import shlex
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evalstore.analysis.outcome import Outcome
from evalstore.project.config import choose_system
from evalstore.project.judging import GradingJob, has_graders, judged_outcome, prepare_graders, stopped_in_judging
from evalstore.project.opened import OpenProject
from evalstore.project.outcome import outcome_of, with_comparison
from evalstore.project.planning import planned
from evalstore.project.resuming import command_ledgers, left_to_do
from evalstore.project.run_options import RunOptions
from evalstore.runner.control import Control
from evalstore.runner.executors import LocalExecutor
from evalstore.runs.ledgers import Ledger
from evalstore.runs.plan import DryRun
from evalstore.runs.recording import record_runs
from evalstore.runs.resuming import resume_command
from evalstore.runs.unfinished import Selection
from evalstore.secrets.environment import turn_to_run

if TYPE_CHECKING:
    import asyncio


def run_systems(
    open_project: Callable[[], OpenProject],
    names: Sequence[str | None],
    options: RunOptions,
    stop: threading.Event | None = None,
    loop: "asyncio.AbstractEventLoop | None" = None,
) -> Generator[Outcome, None, None]:
    """One command, with one budget. An async system is called on `loop`. Setting `stop` has the effect of Ctrl-C."""
    project = open_project()
    systems = {name: _subject(project, name) for name in names}
    if options.get("batch") and not options.get("at"):
        _check_batch_apis(project, list(systems.values()))
    with (
        turn_to_run(project.root),
        controlled(project, options, stop, loop) as limits,
        command_ledgers(project, list(systems.values()), options, limits) as (ledgers, control),
    ):
        for place, (name, ledger) in enumerate(zip(systems, ledgers, strict=True)):
            yield _run(open_project() if place else project, name, options, ledger, control, list(systems))


def run_system(
    project: OpenProject,
    name: str | None,
    options: RunOptions,
    stop: threading.Event | None = None,
    loop: "asyncio.AbstractEventLoop | None" = None,
) -> Outcome:
    [outcome] = run_systems(lambda: project, [name], options, stop, loop)
    return outcome


def _run(
    project: OpenProject,
    name: str | None,
    options: RunOptions,
    ledger: Ledger,
    control: Control,
    command_systems: Sequence[str | None],
) -> Outcome:
    is_judged, judging = options.get("judge", True) and has_graders(project), {}
    options, resume = left_to_do(project, ledger.header.subject, options, ledger)
    if is_judged and resume and resume.is_unknown and (ref := stopped_in_judging(project, name, options.get("ref"))):
        run = project.runs.resolve(ref)
        ledger.advance(run=run.id)
        judging = GradingJob(project, run).ask(ledger.charging(control), shlex.join(["evalstore", "judge", ref]))
        return judged_outcome(project, ref, run, options.get("split"), judging)
    if is_judged:
        prepare_graders(project, control)
    with planned(project, name, options, resume) as plan:
        systems = [each or plan.loaded.name for each in command_systems]
        # A journal keeps the options that it began with, so only those that a resume changed are repeated.
        command = resume_command(systems, plan.selection if plan.is_changed else Selection())
        [run] = record_runs(project.store, [plan], [ledger], control, command)
    if is_judged:
        if len(systems) == 1:
            command = shlex.join(["evalstore", "judge", plan.ref or run.id])
        judging = GradingJob(project, run).ask(ledger.charging(control), command)
    split = plan.selection.split
    outcome = with_comparison(project, outcome_of(project, run, plan.ref, split), run, split)
    resumed = len(plan.kept) if plan.earlier else None
    return replace(outcome, resumed=resumed, judging=judging, notes=[*plan.notices, *outcome.notes])


def _check_batch_apis(project: OpenProject, names: Sequence[str]) -> None:
    """Of all the command's systems, before the first is paid for."""
    from evalstore.systems.batched import batch_api_of  # Brings aiohttp, which is slow to import.

    for name in names:
        if system := project.config.systems.get(name):
            batch_api_of(name, system)


def _subject(project: OpenProject, name: str | None) -> str:
    """The system's name, as far as it is known before an older commit's configuration is read."""
    candidates = project.config.candidates
    return name or (next(iter(candidates)) if len(candidates) == 1 else "")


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
    from evalstore.project.estimating import estimated_dry_run  # No other run needs it.

    if options.get("batch") and not options.get("at"):
        _check_batch_apis(project, [_subject(project, name)])
    with planned(project, name, *left_to_do(project, _subject(project, name), options)) as plan:
        return estimated_dry_run(project, plan, options)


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
