from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import click

from evalstore.analysis.outcome import Outcome
from evalstore.project.project import Project
from evalstore.runs.plan import DryRun
from evalstore.text import counted
from evalstore_cli import options
from evalstore_cli.figures import first_moved, outcome_lines
from evalstore_cli.progress import progress_bar
from evalstore_cli.terminal import emit, labelled, next_step, note, write_lines
from evalstore_objects import canonical


@click.command("run")
@click.argument("systems", metavar="[SYSTEM]...", nargs=-1, shell_complete=options.complete_systems)
@click.option("--as", "ref", metavar="REF", help="Move this ref, not the one named like the system.")
@options.split
@options.repeats
@options.concurrency
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, 1e9, min_open=True),
    help="Give each case this long. The default is 600.",
)
@click.option("--resume", is_flag=True, help="Go on with a run that was stopped, with the options that it had.")
@click.option(
    "--reuse", metavar="RUN", help="Take over this run's answers, where the input and the system are the same."
)
@click.option("--retry-errors", metavar="RUN", help="Ask only this run's errors again, in a new run that names it.")
@click.option("--at", metavar="GITREV", help="Take the system from this commit, and ask it today's cases.")
@options.max_cost
@options.cluster
@click.option("--no-judge", "judge", flag_value=False, default=True, help="Leave the verdicts to `evalstore judge`.")
@click.option("--limit", metavar="N", type=click.IntRange(1), help="Try the first N cases, and move no ref.")
@click.option("--cases", "ids", metavar="ID...", multiple=True, help="Try these cases, and move no ref.")
@click.option("--dry-run", is_flag=True, help="Show the first request and the number of calls, and make none.")
@options.note
@options.as_json
def command(systems: tuple[str, ...], ids: tuple[str, ...], dry_run: bool, as_json: bool, **given: Any) -> int:
    """Ask each SYSTEM, or the only one, every case. Print its score, and its change against the baseline.

    Every answer is saved as it arrives. A case that fails or times out is that case's error, and the run goes on. A
    fault that would hit every case stops it, with exit status 4.
    """
    project = options.open_project()
    if ids:
        # An option takes one value, so the other ids of `--cases A B C` arrive among the systems.
        known = project.systems()
        given["ids"] = [*ids, *(word for word in systems if word not in known)]
        systems = tuple(word for word in systems if word in known)
    # An older commit has systems of its own.
    like = given["retry_errors"] or given["reuse"]
    names: Sequence[str | None] = (systems or [None]) if given["at"] else project.systems_to_run(systems, like=like)
    if given["ref"] and len(names) > 1:
        raise click.UsageError("--as names one run, so give one system")
    if dry_run:
        plans = [project.dry_run(name, **given) for name in names]
        note(*(text for plan in plans for text in plan.notes))
        emit(plans[0] if len(plans) == 1 else {"runs": plans}, as_json, lambda: chain(*map(_plan_lines, plans)))
        return 0
    outcomes = []
    for name in names:
        outcomes.append(_run(project, name, given))
        if not as_json:
            write_lines(outcome_lines(outcomes[-1]))
    emit(outcomes[0] if len(names) == 1 else {"runs": outcomes}, as_json, lambda: [_next(outcomes[-1], given["split"])])
    return int(any(outcome.invalid for outcome in outcomes))


def _run(project: Project, name: str | None, given: dict[str, Any]) -> Outcome:
    told = []

    def notify(text: str) -> None:
        told.append(text)
        note(text)

    with progress_bar(name or "") as progress:
        outcome = project.run(name, progress=progress, notify=notify, **given)
    name = outcome.info.system
    if outcome.invalid:
        note(f"the benchmark {name} is not valid, so no ref was moved: {outcome.invalid}")
    if outcome.resumed is not None:
        note(f"{name} went on from {counted(outcome.resumed, 'saved answer')}")
    note(*(f"{path} changed while {name} was running" for path in outcome.info.edited_while_running))
    note(*(text for text in outcome.notes if text not in told))
    return outcome


def _plan_lines(plan: DryRun) -> Iterator[str]:
    taken = "".join(
        f", {count:,} {how}" for how, count in (("resumed", plan.resumed), ("reused", plan.reused)) if count
    )
    yield labelled("system", plan.system)
    yield labelled("cases", f"{plan.cases:,} in {plan.split}, {counted(plan.repeats, 'trial')} each{taken}")
    yield labelled("calls", f"{plan.calls:,}")
    if plan.case and plan.request:
        yield labelled("first", plan.case)
        yield labelled("request", canonical.pretty(plan.request).decode().rstrip())


def _next(outcome: Outcome, split: str | None) -> str:
    name = outcome.ref or outcome.run
    if any(measure.network_errors for measure in outcome.measures.values()):
        return next_step("run", "--retry-errors", name)
    if outcome.score and outcome.score.error_cases:
        return next_step("show", outcome.score.error_cases[0], "--run", name)
    if outcome.diff and outcome.against and (case := first_moved(outcome.diff)):
        return next_step("show", case, "--run", outcome.against, "--run", name)
    if outcome.against:
        return next_step("diff", outcome.against, name, "--outputs", split=split)
    return next_step("ref", "baseline", name) if outcome.ref not in (None, "baseline") else next_step("log")
