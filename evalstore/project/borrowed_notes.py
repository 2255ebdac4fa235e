"""Before a run leaves the store, or another is forgotten, it is given the labels, tags and verdicts that it needs."""

from collections.abc import Iterable, Sequence

from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import ALL
from evalstore.project.opened import OpenProject
from evalstore.runs.notes import topics_in
from evalstore.runs.record import Run
from evalstore.scorers.engine import recorded_measure
from evalstore.scorers.labels import StoredLabels
from evalstore.scorers.selection import applicable_scorers
from evalstore.scorers.tags import StoredAnnotations, TagTopic
from evalstore.scorers.verdicts import JudgeTopic, LabelTopic


def keep_borrowed_notes(project: OpenProject, runs: Iterable[Run], lenders: Sequence[str]) -> None:
    """`lenders` are the IDs of the runs whose notes would be out of reach. Nobody is asked anything."""
    store = project.store
    labels = StoredLabels(store) if topics_in(store, LabelTopic.kind, lenders) else None
    has_verdicts = bool(project.config.judges and topics_in(store, JudgeTopic.kind, lenders))
    tags = StoredAnnotations(store) if topics_in(store, TagTopic.kind, lenders) else None
    if not labels and not has_verdicts and not tags:
        return
    for run in {run.hash: run for run in runs}.values():
        dataset = project.cases.for_run(run) if project.cases.exist() else run.dataset
        # A store with no project scores a run on the cases that it was asked.
        for cases in {each.hash: each for each in (dataset, run.dataset)}.values():
            if labels:
                labels.copy_to(run, cases)
            if tags:
                tags.copy_to(run, cases)
        if has_verdicts:
            _read_verdicts(project, run, dataset)


def _read_verdicts(project: OpenProject, run: Run, dataset: Dataset) -> None:
    """Which verdicts are about a run's answers is known only by filling in the judges' prompts, as scoring does."""
    everything = dataset.flags(dataset.splits_for(ALL))
    for name, scorer in applicable_scorers(run, dataset, project.config.built_in_scorers).items():
        if scorer.judges:
            with project.suite.context() as context:
                recorded_measure(context, project.suite.cache, run, dataset, name, scorer, everything)
