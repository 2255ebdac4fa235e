"""Puts into a report's scores the evidence that could not be had again without the project."""

from evalstore.analysis.moves import explained_trials
from evalstore.analysis.scored import Scored
from evalstore.project.opened import OpenProject
from evalstore.scorers.evidence import with_evidence


def with_report_evidence(project: OpenProject, pair: Scored) -> Scored:
    scorers = [project.suite.scorers_for(run, pair.dataset) for run in pair.runs]
    if all(scorer.mode == "pure" for own in scorers for scorer in own.values()):
        return pair
    pair.require_cases()
    with project.suite.context() as context:
        scores = [
            with_evidence(context, run, pair.dataset, own, before, trials)
            for run, own, before, trials in zip(pair.runs, scorers, pair.scores, explained_trials(pair), strict=True)
        ]
    return Scored(pair.runs, scores, pair.dataset, pair.splits, pair.method, pair.cluster, project.suite.annotations)
