"""Evaluate LLM systems on a content-addressed store, with numbers that anyone can check."""

from importlib import import_module
from typing import TYPE_CHECKING

from evalstore.version import VERSION

__version__ = VERSION

# Each name is imported when it is first used, so that a command loads only its own stage.
_HOMES = {
    "Agreement": "evalstore.analysis.agreement",
    "Dispute": "evalstore.analysis.agreement",
    "Blame": "evalstore.analysis.blame",
    "CaseView": "evalstore.analysis.case_view",
    "RunAnswers": "evalstore.analysis.case_view",
    "Trial": "evalstore.analysis.case_view",
    "CaseSet": "evalstore.analysis.cases",
    "SliceCount": "evalstore.analysis.cases",
    "Change": "evalstore.analysis.changes",
    "ClassFigures": "evalstore.analysis.confusion",
    "Confusion": "evalstore.analysis.confusion",
    "Diff": "evalstore.analysis.diff",
    "OutputChange": "evalstore.analysis.diff",
    "Reply": "evalstore.analysis.diff",
    "SliceDiff": "evalstore.analysis.diff",
    "Effect": "evalstore.analysis.effects",
    "PlannedVariant": "evalstore.analysis.effects",
    "Sweep": "evalstore.analysis.effects",
    "Corrected": "evalstore.analysis.figures",
    "MeasureDiff": "evalstore.analysis.figures",
    "MeasureScore": "evalstore.analysis.figures",
    "CaseFilter": "evalstore.analysis.filters",
    "AxisGap": "evalstore.analysis.frontier",
    "Frontier": "evalstore.analysis.frontier",
    "Point": "evalstore.analysis.frontier",
    "Log": "evalstore.analysis.history",
    "LogEntry": "evalstore.analysis.history",
    "Ref": "evalstore.analysis.history",
    "HoldoutUse": "evalstore.analysis.holdout",
    "Outcome": "evalstore.analysis.outcome",
    "Pairwise": "evalstore.analysis.pairwise",
    "Preference": "evalstore.analysis.pairwise",
    "Share": "evalstore.analysis.pairwise",
    "Power": "evalstore.analysis.power",
    "SampleSize": "evalstore.analysis.power",
    "MeasureRepeats": "evalstore.analysis.repeats",
    "Repeats": "evalstore.analysis.repeats",
    "Results": "evalstore.analysis.results",
    "RunInfo": "evalstore.analysis.run_info",
    "Score": "evalstore.analysis.score",
    "SliceScore": "evalstore.analysis.score",
    "Coverage": "evalstore.analysis.scored",
    "Gap": "evalstore.analysis.standings",
    "Ranking": "evalstore.analysis.standings",
    "Standings": "evalstore.analysis.standings",
    "RefStatus": "evalstore.analysis.status",
    "Status": "evalstore.analysis.status",
    "Unfinished": "evalstore.analysis.status",
    "TagCount": "evalstore.analysis.tag_counts",
    "Span": "evalstore.analysis.text_diff",
    "SimulatorUsage": "evalstore.analysis.usage",
    "Usage": "evalstore.analysis.usage",
    "Criterion": "evalstore.gate.spec",
    "Spec": "evalstore.gate.spec",
    "Decision": "evalstore.gate.stopped",
    "StoredUse": "evalstore.gate.stopped",
    "Blocker": "evalstore.gate.verdict",
    "CaseTrials": "evalstore.gate.verdict",
    "CriterionResult": "evalstore.gate.verdict",
    "Gate": "evalstore.gate.verdict",
    "Group": "evalstore.gate.verdict",
    "RuleResult": "evalstore.gate.verdict",
    "Importer": "evalstore.importers.base",
    "LogFile": "evalstore.importers.base",
    "LoggedRun": "evalstore.importers.base",
    "LoggedTrial": "evalstore.importers.base",
    "Quota": "evalstore.process.quota",
    "aevaluate": "evalstore.project.evaluate",
    "diff": "evalstore.project.evaluate",
    "evaluate": "evalstore.project.evaluate",
    "Feedback": "evalstore.project.feedback",
    "Skipped": "evalstore.project.feedback",
    "init": "evalstore.project.init",
    "Project": "evalstore.project.project",
    "Review": "evalstore.project.review",
    "Label": "evalstore.runs.notes",
    "ReviewItem": "evalstore.project.review_items",
    "Collected": "evalstore.remotes.gc",
    "Conflict": "evalstore.remotes.selection",
    "Transfer": "evalstore.remotes.selection",
    "gate_junit": "evalstore.render.junit",
    "gate_summary": "evalstore.render.markdown_gate",
    "Report": "evalstore.reports.report",
    "Progress": "evalstore.runner.control",
    "RunStopped": "evalstore.runner.control",
    "DryRun": "evalstore.runs.plan",
    "LogInfo": "evalstore.runs.record",
    "All": "evalstore.scorers.all",
    "Check": "evalstore.scorers.checks",
    "Finding": "evalstore.scorers.checks",
    "Unscorable": "evalstore.scorers.checks",
    "Choice": "evalstore.scorers.choice",
    "Classification": "evalstore.scorers.classification",
    "Command": "evalstore.scorers.command",
    "Contains": "evalstore.scorers.contains",
    "Exact": "evalstore.scorers.exact",
    "Fuzzy": "evalstore.scorers.fuzzy",
    "JudgePlan": "evalstore.scorers.grader",
    "Judging": "evalstore.scorers.grader",
    "Human": "evalstore.scorers.human",
    "Json": "evalstore.scorers.json",
    "Judge": "evalstore.scorers.judge.scorer",
    "Math": "evalstore.scorers.math",
    "Overruling": "evalstore.scorers.measures",
    "Number": "evalstore.scorers.number",
    "Program": "evalstore.scorers.program",
    "Python": "evalstore.scorers.python",
    "Refusal": "evalstore.scorers.refusal",
    "Regex": "evalstore.scorers.regex",
    "Reported": "evalstore.scorers.reported",
    "Retrieval": "evalstore.scorers.retrieval",
    "RuleScorer": "evalstore.scorers.rule_scorer",
    "Rules": "evalstore.scorers.rules",
    "Annotation": "evalstore.scorers.tags",
    "PersonNote": "evalstore.scorers.tags",
    "Trajectory": "evalstore.scorers.trajectory",
    "Verifier": "evalstore.scorers.verifier",
    "Attachment": "evalstore.store.attachments",
    "Caller": "evalstore.systems.calls",
    "CaseError": "evalstore.systems.calls",
    "Question": "evalstore.systems.calls",
    "Response": "evalstore.systems.calls",
    "TrialResult": "evalstore.systems.calls",
    "CostEstimate": "evalstore.systems.estimates",
    "Provider": "evalstore.systems.providers.registry",
    "WireFormat": "evalstore.systems.providers.wire_format",
    "SystemSetup": "evalstore.systems.setup",
    "Prices": "evalstore.systems.system",
    "Sandbox": "evalstore.systems.system",
    "System": "evalstore.systems.system",
    "User": "evalstore.systems.system",
    "Fault": "evalstore.verify.findings",
    "Rebuilt": "evalstore.verify.findings",
    "Signer": "evalstore.verify.findings",
    "Unchecked": "evalstore.verify.findings",
    "Verification": "evalstore.verify.findings",
    "Signed": "evalstore.verify.signatures",
    "DamagedObject": "evalstore_objects",
    "EvalstoreError": "evalstore_objects",
    "InputError": "evalstore_objects",
}

if TYPE_CHECKING:
    from evalstore.analysis.agreement import Agreement as Agreement
    from evalstore.analysis.agreement import Dispute as Dispute
    from evalstore.analysis.blame import Blame as Blame
    from evalstore.analysis.case_view import CaseView as CaseView
    from evalstore.analysis.case_view import RunAnswers as RunAnswers
    from evalstore.analysis.case_view import Trial as Trial
    from evalstore.analysis.cases import CaseSet as CaseSet
    from evalstore.analysis.cases import SliceCount as SliceCount
    from evalstore.analysis.changes import Change as Change
    from evalstore.analysis.confusion import ClassFigures as ClassFigures
    from evalstore.analysis.confusion import Confusion as Confusion
    from evalstore.analysis.diff import Diff as Diff
    from evalstore.analysis.diff import OutputChange as OutputChange
    from evalstore.analysis.diff import Reply as Reply
    from evalstore.analysis.diff import SliceDiff as SliceDiff
    from evalstore.analysis.effects import Effect as Effect
    from evalstore.analysis.effects import PlannedVariant as PlannedVariant
    from evalstore.analysis.effects import Sweep as Sweep
    from evalstore.analysis.figures import Corrected as Corrected
    from evalstore.analysis.figures import MeasureDiff as MeasureDiff
    from evalstore.analysis.figures import MeasureScore as MeasureScore
    from evalstore.analysis.filters import CaseFilter as CaseFilter
    from evalstore.analysis.frontier import AxisGap as AxisGap
    from evalstore.analysis.frontier import Frontier as Frontier
    from evalstore.analysis.frontier import Point as Point
    from evalstore.analysis.history import Log as Log
    from evalstore.analysis.history import LogEntry as LogEntry
    from evalstore.analysis.history import Ref as Ref
    from evalstore.analysis.holdout import HoldoutUse as HoldoutUse
    from evalstore.analysis.outcome import Outcome as Outcome
    from evalstore.analysis.pairwise import Pairwise as Pairwise
    from evalstore.analysis.pairwise import Preference as Preference
    from evalstore.analysis.pairwise import Share as Share
    from evalstore.analysis.power import Power as Power
    from evalstore.analysis.power import SampleSize as SampleSize
    from evalstore.analysis.repeats import MeasureRepeats as MeasureRepeats
    from evalstore.analysis.repeats import Repeats as Repeats
    from evalstore.analysis.results import Results as Results
    from evalstore.analysis.run_info import RunInfo as RunInfo
    from evalstore.analysis.score import Score as Score
    from evalstore.analysis.score import SliceScore as SliceScore
    from evalstore.analysis.scored import Coverage as Coverage
    from evalstore.analysis.standings import Gap as Gap
    from evalstore.analysis.standings import Ranking as Ranking
    from evalstore.analysis.standings import Standings as Standings
    from evalstore.analysis.status import RefStatus as RefStatus
    from evalstore.analysis.status import Status as Status
    from evalstore.analysis.status import Unfinished as Unfinished
    from evalstore.analysis.tag_counts import TagCount as TagCount
    from evalstore.analysis.text_diff import Span as Span
    from evalstore.analysis.usage import SimulatorUsage as SimulatorUsage
    from evalstore.analysis.usage import Usage as Usage
    from evalstore.gate.spec import Criterion as Criterion
    from evalstore.gate.spec import Spec as Spec
    from evalstore.gate.stopped import Decision as Decision
    from evalstore.gate.stopped import StoredUse as StoredUse
    from evalstore.gate.verdict import Blocker as Blocker
    from evalstore.gate.verdict import CaseTrials as CaseTrials
    from evalstore.gate.verdict import CriterionResult as CriterionResult
    from evalstore.gate.verdict import Gate as Gate
    from evalstore.gate.verdict import Group as Group
    from evalstore.gate.verdict import RuleResult as RuleResult
    from evalstore.importers.base import Importer as Importer
    from evalstore.importers.base import LogFile as LogFile
    from evalstore.importers.base import LoggedRun as LoggedRun
    from evalstore.importers.base import LoggedTrial as LoggedTrial
    from evalstore.process.quota import Quota as Quota
    from evalstore.project.evaluate import aevaluate as aevaluate
    from evalstore.project.evaluate import diff as diff
    from evalstore.project.evaluate import evaluate as evaluate
    from evalstore.project.feedback import Feedback as Feedback
    from evalstore.project.feedback import Skipped as Skipped
    from evalstore.project.init import init as init
    from evalstore.project.project import Project as Project
    from evalstore.project.review import Review as Review
    from evalstore.project.review_items import ReviewItem as ReviewItem
    from evalstore.remotes.gc import Collected as Collected
    from evalstore.remotes.selection import Conflict as Conflict
    from evalstore.remotes.selection import Transfer as Transfer
    from evalstore.render.junit import gate_junit as gate_junit
    from evalstore.render.markdown_gate import gate_summary as gate_summary
    from evalstore.reports.report import Report as Report
    from evalstore.runner.control import Progress as Progress
    from evalstore.runner.control import RunStopped as RunStopped
    from evalstore.runs.notes import Label as Label
    from evalstore.runs.plan import DryRun as DryRun
    from evalstore.runs.record import LogInfo as LogInfo
    from evalstore.scorers.all import All as All
    from evalstore.scorers.checks import Check as Check
    from evalstore.scorers.checks import Finding as Finding
    from evalstore.scorers.checks import Unscorable as Unscorable
    from evalstore.scorers.choice import Choice as Choice
    from evalstore.scorers.classification import Classification as Classification
    from evalstore.scorers.command import Command as Command
    from evalstore.scorers.contains import Contains as Contains
    from evalstore.scorers.exact import Exact as Exact
    from evalstore.scorers.fuzzy import Fuzzy as Fuzzy
    from evalstore.scorers.grader import JudgePlan as JudgePlan
    from evalstore.scorers.grader import Judging as Judging
    from evalstore.scorers.human import Human as Human
    from evalstore.scorers.json import Json as Json
    from evalstore.scorers.judge.scorer import Judge as Judge
    from evalstore.scorers.math import Math as Math
    from evalstore.scorers.measures import Overruling as Overruling
    from evalstore.scorers.number import Number as Number
    from evalstore.scorers.program import Program as Program
    from evalstore.scorers.python import Python as Python
    from evalstore.scorers.refusal import Refusal as Refusal
    from evalstore.scorers.regex import Regex as Regex
    from evalstore.scorers.reported import Reported as Reported
    from evalstore.scorers.retrieval import Retrieval as Retrieval
    from evalstore.scorers.rule_scorer import RuleScorer as RuleScorer
    from evalstore.scorers.rules import Rules as Rules
    from evalstore.scorers.tags import Annotation as Annotation
    from evalstore.scorers.tags import PersonNote as PersonNote
    from evalstore.scorers.trajectory import Trajectory as Trajectory
    from evalstore.scorers.verifier import Verifier as Verifier
    from evalstore.store.attachments import Attachment as Attachment
    from evalstore.systems.calls import Caller as Caller
    from evalstore.systems.calls import CaseError as CaseError
    from evalstore.systems.calls import Question as Question
    from evalstore.systems.calls import Response as Response
    from evalstore.systems.calls import TrialResult as TrialResult
    from evalstore.systems.estimates import CostEstimate as CostEstimate
    from evalstore.systems.providers.registry import Provider as Provider
    from evalstore.systems.providers.wire_format import WireFormat as WireFormat
    from evalstore.systems.setup import SystemSetup as SystemSetup
    from evalstore.systems.system import Prices as Prices
    from evalstore.systems.system import Sandbox as Sandbox
    from evalstore.systems.system import System as System
    from evalstore.systems.system import User as User
    from evalstore.verify.findings import Fault as Fault
    from evalstore.verify.findings import Rebuilt as Rebuilt
    from evalstore.verify.findings import Signer as Signer
    from evalstore.verify.findings import Unchecked as Unchecked
    from evalstore.verify.findings import Verification as Verification
    from evalstore.verify.signatures import Signed as Signed
    from evalstore_objects import DamagedObject as DamagedObject
    from evalstore_objects import EvalstoreError as EvalstoreError
    from evalstore_objects import InputError as InputError
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'evalstore' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
