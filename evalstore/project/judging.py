"""`judge`: gets the verdicts that a run lacks, from judges, verifiers and programs."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evalstore.analysis.outcome import Outcome
from evalstore.cases.fields import ALL, HOLDOUT
from evalstore.project.opened import OpenProject
from evalstore.project.outcome import outcome_of
from evalstore.runner.control import Control
from evalstore.runs.batching import with_batches
from evalstore.runs.ledgers import ledger_of_run, ledgers_for, stopped_ledger
from evalstore.runs.record import Run
from evalstore.runs.unfinished import newest_unfinished
from evalstore.scorers.batches import Answer
from evalstore.scorers.grader import JudgePlan, Judging, is_being_graded
from evalstore.scorers.protocol import Scorer
from evalstore.scorers.selection import applicable_scorers
from evalstore.store.store import Store
from evalstore.text import suggestion
from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.project.classifying import ClassifyingJob


class GradingJob:
    """What each grader of a run is to be asked: those `named`, or all. By default, about every answer."""

    def __init__(
        self,
        project: OpenProject,
        run: Run,
        named: Sequence[str] = (),
        split: str | None = None,
        cases: list[bool] | None = None,
    ) -> None:
        self._project, self._run = project, run
        self._dataset = dataset = project.cases.for_run(run)
        graded = _with_graders(applicable_scorers(run, dataset, project.config.scorers))
        known = [*graded, *project.config.classifiers]
        for name in named:
            if name not in known:
                raise InputError(f"there is no judge scorer {name!r}", suggestion(name, known, "judge scorers"))
        self.scorers = {name: graded[name] for name in named or graded if name in graded}
        for name, scorer in self.scorers.items():
            scorer.validate(name, dataset)
        self._selected = cases or dataset.flags(dataset.splits_for(split or ALL))

    def plan(self, *, retry_errors: bool, is_batch: bool = False) -> dict[str, JudgePlan]:
        with self._project.suite.context() as context:
            return {
                name: scorer.grader(name, context).plan(
                    self._run, self._answers(scorer), retry_errors=retry_errors, is_batch=is_batch
                )
                for name, scorer in self.scorers.items()
            }

    def ask(self, control: Control, resume_command: str, *, retry_errors: bool = False) -> dict[str, Judging]:
        done = {}
        with self._project.suite.context() as context:
            for name, scorer in self.scorers.items():
                grader, answers = scorer.grader(name, context), self._answers(scorer)
                done[name] = grader.ask(
                    self._run, answers, control, resume_command=resume_command, retry_errors=retry_errors
                )
        return done

    def _answers(self, scorer: Scorer) -> Iterator[Answer]:
        return scorer.each_answer(self._run, self._dataset, self._selected)


def judge_run(
    project: OpenProject,
    name: str | None,
    scorers: Sequence[str],
    split: str | None,
    control: Control,
    *,
    retry_errors: bool,
    batch: bool | None = None,
) -> Outcome:
    name = name or project.runs.default_candidate()
    run = project.runs.resolve(name)
    job, classifiers = _jobs(project, run, scorers, split)
    command, counts = shlex.join(["evalstore", "judge", name]), {}
    with judging_ledger(project.store, [run], control, batch) as charging:
        if charging.executor:
            _prepare(project, job.scorers, charging)
        judging = job.ask(charging, command, retry_errors=retry_errors)
        # Which answers fail is known only once the other verdicts are in.
        if classifiers:
            classifying = _classifying(project, run, classifiers, split)
            judging |= classifying.ask(charging, command, retry_errors=retry_errors)
            counts = classifying.counts()
    outcome = judged_outcome(project, name, run, split, judging)
    return replace(outcome, score=outcome.score and replace(outcome.score, tags=counts))


@contextmanager
def judging_ledger(store: Store, runs: Sequence[Run], control: Control, batch: bool | None = None) -> Iterator[Control]:
    """A control whose budget counts what a stopped command has spent on these runs, since judging goes on with it."""
    subject = " ".join(["judging", *(run.id for run in runs)])
    stopped = stopped_ledger(store, subject, {})
    if len(runs) == 1:
        stopped = stopped or ledger_of_run(store, runs[0].id)
    with ledgers_for(store, {subject: stopped}, {}, control, is_resume=True) as ([ledger], budgeted):
        yield ledger.charging(with_batches(store, [ledger], budgeted, batch))


def plan_judging(
    project: OpenProject,
    name: str | None,
    scorers: Sequence[str],
    split: str | None,
    *,
    retry_errors: bool,
    is_batch: bool,
) -> dict[str, JudgePlan]:
    run = project.runs.resolve(name or project.runs.default_candidate())
    job, classifiers = _jobs(project, run, scorers, split)
    plans = job.plan(retry_errors=retry_errors, is_batch=is_batch)
    if classifiers:
        plans |= _classifying(project, run, classifiers, split).plan(retry_errors=retry_errors, is_batch=is_batch)
    return plans


def judged_outcome(
    project: OpenProject, name: str, run: Run, split: str | None, judging: dict[str, Judging]
) -> Outcome:
    split = _shown_split(run, split)
    return replace(outcome_of(project, run, name if project.store.refs.get(name) else None, split), judging=judging)


def _shown_split(run: Run, split: str | None) -> str | None:
    return HOLDOUT if split is None and run.record.split == HOLDOUT else split


def _classifying(project: OpenProject, run: Run, chosen: Sequence[str], split: str | None) -> "ClassifyingJob":
    from evalstore.project.classifying import ClassifyingJob  # Brings numpy, which is slow to import.

    return ClassifyingJob(project, run, chosen, _shown_split(run, split))


def _jobs(project: OpenProject, run: Run, named: Sequence[str], split: str | None) -> tuple[GradingJob, list[str]]:
    """The grading, and the names of the scorers that then sort the failures."""
    job = GradingJob(project, run, named, split)
    classifiers = [name for name in project.config.classifiers if name in named or not named]
    if not job.scorers and not classifiers:
        raise InputError(
            "there is nothing to judge: no scorer is a judge, a verifier or a program",
            'add [scorers.NAME] with type = "judge", a judge and a rubric',
        )
    return job, classifiers


def _with_graders(scorers: Mapping[str, Scorer]) -> dict[str, Scorer]:
    return {name: scorer for name, scorer in scorers.items() if scorer.has_grader}


def has_graders(project: OpenProject) -> bool:
    return bool(_with_graders(project.config.scorers))


def prepare_graders(project: OpenProject, control: Control) -> None:
    """Finds a missing key, price, rubric or sandbox before the system is paid for."""
    _prepare(project, _with_graders(project.config.scorers), control)


def _prepare(project: OpenProject, scorers: Mapping[str, Scorer], control: Control) -> None:
    with project.suite.context() as context:
        for name, scorer in scorers.items():
            scorer.grader(name, context).prepare(control)


def stopped_in_judging(project: OpenProject, system: str | None, ref: str | None) -> str | None:
    """The ref whose run was stopped while it was judged, unless its system has changed."""
    store = project.store
    if newest_unfinished(store, system):
        return None
    for name in [ref] if ref else store.refs.keys():
        run = Run(store.objects, target) if (target := store.refs.get(name)) else None
        if run and system in (None, run.settings.system) and is_being_graded(store, run):
            return None if project.changes_since(run) else name
    return None
