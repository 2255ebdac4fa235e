"""Replays where `decide` stopped."""

from typing import TYPE_CHECKING

from evalstore.analysis.scored import Scored
from evalstore.cases.dataset import Dataset
from evalstore.gate.stopped import DecisionRecord
from evalstore.runs.notes import DECISION
from evalstore.runs.record import Run
from evalstore.scorers.measures import Scores
from evalstore.verify.findings import Findings
from evalstore_objects import Hash, ObjectStore

if TYPE_CHECKING:
    from evalstore.gate.curtailment import Outlook


def check_decision(objects: ObjectStore, name: Hash, findings: Findings) -> None:
    """The stopping rule must give the recorded verdict from the recorded scores, which are checked like any others."""
    record = objects.load(name, DECISION, DecisionRecord)
    subject = f"the decision on {Run(objects, record.run).id}"
    if (outlook := replayed(objects, record)) is None:
        findings.skip(subject, "it was made by another version of the stopping rule")
        return
    findings.count("decisions", name)
    if (again := (outlook.gate().verdict, outlook.stopped)) != (record.verdict, record.stopped):
        problem = f"it says {record.verdict} ({record.stopped}), but its runs give {again[0]} ({again[1]})"
        findings.fault(subject, problem, "do not trust it; decide again")


def replayed(objects: ObjectStore, record: DecisionRecord) -> "Outlook | None":
    """The decision's last look at its runs. None if another version of the stopping rule made it."""
    # These bring numpy, which a store without decisions does not need.
    from evalstore.gate.curtailment import STOPPING_VERSION, Outlook, RunsSoFar
    from evalstore.gate.order import order_of

    if record.stopping != STOPPING_VERSION:
        return None

    def scored(names: list[Hash]) -> Scored:
        scores = [objects.load(each, "scores", Scores) for each in names]
        runs, dataset = [Run(objects, own.run) for own in scores], Dataset(objects, scores[0].dataset)
        return Scored(runs, scores, dataset, set(record.splits), cluster=record.cluster)

    first = scored(record.first)
    latest = first if record.latest == record.first else scored(record.latest)
    order = order_of(first.dataset, first.splits, record.cluster)
    return Outlook(RunsSoFar(first, latest, record.noises), record.terms, order, [run.id for run in latest.runs])
