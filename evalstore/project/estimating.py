"""What a planned run will cost, with its judges. Nothing is called, and no key is needed."""

from collections.abc import Iterator
from itertools import compress, islice

from msgspec.structs import replace

from evalstore.project.judging import GradingJob
from evalstore.project.opened import OpenProject
from evalstore.project.run_options import RunOptions
from evalstore.runner.journal import each_result
from evalstore.runs.estimates import SAMPLE_SIZE, estimate_system, with_attachments_noted
from evalstore.runs.plan import DryRun, Plan
from evalstore.scorers.batches import Answer
from evalstore.scorers.protocol import Scorer
from evalstore.systems.estimates import BYTES_PER_TOKEN, CostEstimate, total_cost


def estimated_dry_run(project: OpenProject, plan: Plan, options: RunOptions) -> DryRun:
    dry_run = plan.dry_run()
    estimates = estimate_plan(project, plan, options)
    return replace(dry_run, estimated_cost=total_cost(estimates), estimates=estimates)


def estimate_plan(project: OpenProject, plan: Plan, options: RunOptions) -> list[CostEstimate]:
    """The system's, and then each judge's."""
    is_batch = bool(options.get("batch"))
    taken = plan.reused_trials()
    questions = (each for each in plan.open_questions() if each[:2] not in taken)
    calls = plan.trials_due()
    saved = each_result(plan.earlier.path) if plan.earlier else ()
    own, answer_tokens = estimate_system(
        project.store, plan.loaded, questions, calls, calls, is_batch=is_batch, saved=saved
    )
    estimates = [own]
    if options.get("judge", True) and not plan.loaded.system.benchmark:
        estimates += _judges(project, plan, "x" * round(answer_tokens * BYTES_PER_TOKEN), is_batch=is_batch)
    return [with_attachments_noted(each, plan.dataset) for each in estimates]


def _judges(project: OpenProject, plan: Plan, answer: str, *, is_batch: bool) -> Iterator[CostEstimate]:
    """The answers that are taken from a run are judged only where they lack a verdict."""
    judged = {name: scorer for name, scorer in project.config.scorers.items() if scorer.judges}
    if not judged:
        return
    taken = plan.reused_trials()
    lacking = GradingJob(project, plan.parent, cases=plan.asked).plan(retry_errors=False) if plan.parent else {}
    with project.suite.context() as context:
        for name, scorer in judged.items():
            cases = list(_cases_in_scope(plan, scorer))
            new = sum((case, trial) not in taken for case in cases for trial in range(1, plan.repeats + 1))
            sample = _sample(plan, scorer, cases, answer)
            due = lacking[name].calls if name in lacking else 0
            if estimate := scorer.grader(name, context).estimate(sample, new, other_calls=due, is_batch=is_batch):
                yield replace(estimate, name=f"judge of {name}")


def _sample(plan: Plan, scorer: Scorer, cases: list[str], answer: str) -> list[Answer]:
    """Real answers, where the plan takes any from a run. Otherwise `answer` stands in, for some of the `cases`."""
    dataset = plan.dataset
    if plan.parent and (real := list(islice(scorer.each_answer(plan.parent, dataset, plan.asked), SAMPLE_SIZE))):
        return real
    chosen = set(cases[:: len(cases) // SAMPLE_SIZE + 1])
    chunks = dataset.select([case in chosen for case in dataset.ids], dataset.columns)
    return [Answer(0, case, answer, answer) for chunk in chunks for case in dataset.cases_in(chunk)]


def _cases_in_scope(plan: Plan, scorer: Scorer) -> Iterator[str]:
    for chunk in plan.dataset.select(plan.asked, plan.dataset.columns):
        scope = scorer.scope(chunk)
        yield from chunk["id"] if scope is None else compress(chunk["id"], scope)
