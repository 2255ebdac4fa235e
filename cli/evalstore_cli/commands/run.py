from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from evalstore import Outcome, Project
from evalstore.render.estimates import budget_notices
from evalstore.render.outcome import describe_outcome, run_notices, step_after_runs
from evalstore.render.plans import describe_dry_runs
from evalstore_cli import options
from evalstore_cli.shells import complete_systems
from evalstore_cli.terminal import emit, progress_bar, write_blocks, write_notices

if TYPE_CHECKING:
    from evalstore.project.run_options import RunOptions
    from evalstore.runner.control import Progress


def command(
    context: typer.Context,
    systems: Annotated[tuple[str, ...], typer.Argument(metavar="SYSTEM", autocompletion=complete_systems)] = (),
    ref: Annotated[
        str | None,
        typer.Option("--as", metavar="REF", help="Point this ref at the run. The default is the system's name."),
    ] = None,
    split: options.SplitOption = None,
    repeats: options.RepeatsOption = None,
    concurrency: options.ConcurrencyOption = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            "--timeout", metavar="SECONDS", gt=0, max=1e9, help="Give each case this long. The default is 600."
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Resume a stopped run, with the options that it had.")
    ] = False,
    reuse: Annotated[
        str | None,
        typer.Option(
            "--reuse", metavar="RUN", help="Reuse this run's answers, where the input and the system are the same."
        ),
    ] = None,
    retry_errors: Annotated[
        str | None,
        typer.Option(
            "--retry-errors", metavar="RUN", help="Retry this run's errors in a new run, and reuse its other answers."
        ),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option("--at", metavar="GITREV", help="Run the system as it was at this commit, on the current cases."),
    ] = None,
    max_cost: options.MaxCostOption = None,
    batch: options.BatchFlag = None,
    cluster: options.ClusterOption = None,
    no_judge: Annotated[
        bool, typer.Option("--no-judge", help="Call no judge now; use `evalstore judge` later.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option("--limit", metavar="N", min=1, help="Try only the first N cases. No ref moves to such a run."),
    ] = None,
    ids: Annotated[
        tuple[str, ...],
        typer.Option("--cases", metavar="ID...", help="Try only these cases. No ref moves to such a run."),
    ] = (),
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show the first request, the number of calls and their cost, and call nothing."),
    ] = False,
    note: options.NoteOption = None,
    as_json: options.JsonFlag = False,
) -> int:
    """Run each SYSTEM, or the only one, on every case. Print its score, and its change from the baseline.

    Every answer is saved as it arrives. A case that fails or times out is that case's error, and the run goes on. A
    fault that would hit every case stops it, with exit status 4.
    """
    project = options.open_project()
    run_options: RunOptions = {
        "ref": ref,
        "split": split,
        "repeats": repeats,
        "concurrency": concurrency,
        "timeout": timeout,
        "resume": resume,
        "reuse": reuse,
        "retry_errors": retry_errors,
        "at": at,
        "max_cost": max_cost,
        "batch": batch,
        "cluster": cluster,
        "judge": not no_judge,
        "limit": limit,
        "note": note,
    }
    if ids:
        # An option takes one value, so the other ids of `--cases A B C` arrive among the systems.
        known = project.systems()
        run_options["ids"] = [*ids, *(word for word in systems if word not in known)]
        systems = tuple(word for word in systems if word in known)
    # An older commit has systems of its own.
    names: Sequence[str | None] = (
        (systems or [None]) if at else project.systems_to_run(systems, like=retry_errors or reuse)
    )
    if ref and len(names) > 1:
        context.fail("--as names one run, so give one system")
    if dry_run:
        plans = [project.dry_run(name, **run_options) for name in names]
        write_notices(notice for plan in plans for notice in plan.notes)
        emit(_one_or_all(plans), as_json, describe_dry_runs(plans))
        write_notices(budget_notices((each for plan in plans for each in plan.estimates), max_cost))
        return 0
    outcomes = []
    for outcome in _record(project, list(dict.fromkeys(names)), run_options):
        outcomes.append(outcome)
        if not as_json:
            write_blocks(describe_outcome(outcome))
    emit(_one_or_all(outcomes), as_json, [step_after_runs(outcomes, split)])
    return 1 if any(outcome.invalid for outcome in outcomes) else 0


def _record(project: Project, systems: Sequence[str | None], run_options: "RunOptions") -> Iterator[Outcome]:
    """Runs the systems, each with a bar of its own, and prints each notice once, as soon as it is known."""
    printed = []

    def notify(notice: str) -> None:
        printed.append(notice)
        write_notices([notice])

    def follow(progress: "Progress") -> None:
        if move_bar:
            move_bar(progress)

    watched: RunOptions = {**run_options, "progress": follow, "notify": notify}
    with closing(project.iter_runs(systems, **watched)) as outcomes:
        for system in systems:
            with progress_bar(system or "") as move_bar:
                outcome = next(outcomes)
            write_notices(run_notices(outcome))
            write_notices(notice for notice in outcome.notes if notice not in printed)
            yield outcome
        # The command stays resumable until all has been printed.
        next(outcomes, None)


def _one_or_all(results: Sequence[object]) -> object:
    """What --json prints: one system's result as it is, and several under a key."""
    return results[0] if len(results) == 1 else {"runs": results}
