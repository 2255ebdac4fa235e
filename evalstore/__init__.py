"""Evaluate LLM systems on a content-addressed store, with numbers that anyone can check."""

from importlib import import_module
from typing import TYPE_CHECKING

from evalstore.version import VERSION

__version__ = VERSION

# Each name is imported when it is first used, so that a command loads only its own stage.
_HOMES = {
    "Agreement": "evalstore.analysis.agreement",
    "Blame": "evalstore.analysis.blame",
    "CaseView": "evalstore.analysis.case_view",
    "CaseSet": "evalstore.analysis.cases",
    "Diff": "evalstore.analysis.diff",
    "Sweep": "evalstore.analysis.effects",
    "Frontier": "evalstore.analysis.frontier",
    "Log": "evalstore.analysis.history",
    "Outcome": "evalstore.analysis.outcome",
    "Pairwise": "evalstore.analysis.pairwise",
    "Power": "evalstore.analysis.power",
    "Repeats": "evalstore.analysis.repeats",
    "Results": "evalstore.analysis.results",
    "Score": "evalstore.analysis.score",
    "Standings": "evalstore.analysis.standings",
    "Status": "evalstore.analysis.status",
    "Usage": "evalstore.analysis.usage",
    "Spec": "evalstore.gate.spec",
    "Gate": "evalstore.gate.verdict",
    "Importer": "evalstore.importers.base",
    "LogFile": "evalstore.importers.base",
    "LoggedRun": "evalstore.importers.base",
    "LoggedTrial": "evalstore.importers.base",
    "aevaluate": "evalstore.project.evaluate",
    "evaluate": "evalstore.project.evaluate",
    "Feedback": "evalstore.project.feedback",
    "init": "evalstore.project.init",
    "Project": "evalstore.project.project",
    "Review": "evalstore.project.review",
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
    "Unscorable": "evalstore.scorers.checks",
    "Choice": "evalstore.scorers.choice",
    "Classification": "evalstore.scorers.classification",
    "Command": "evalstore.scorers.command",
    "Contains": "evalstore.scorers.contains",
    "Exact": "evalstore.scorers.exact",
    "Fuzzy": "evalstore.scorers.fuzzy",
    "Human": "evalstore.scorers.human",
    "Json": "evalstore.scorers.json",
    "Judge": "evalstore.scorers.judge.scorer",
    "Number": "evalstore.scorers.number",
    "Program": "evalstore.scorers.program",
    "Python": "evalstore.scorers.python",
    "Refusal": "evalstore.scorers.refusal",
    "Regex": "evalstore.scorers.regex",
    "Reported": "evalstore.scorers.reported",
    "Retrieval": "evalstore.scorers.retrieval",
    "RuleScorer": "evalstore.scorers.rule_scorer",
    "Rules": "evalstore.scorers.rules",
    "Trajectory": "evalstore.scorers.trajectory",
    "Verifier": "evalstore.scorers.verifier",
    "Attachment": "evalstore.store.attachments",
    "Caller": "evalstore.systems.calls",
    "CaseError": "evalstore.systems.calls",
    "Question": "evalstore.systems.calls",
    "Response": "evalstore.systems.calls",
    "TrialResult": "evalstore.systems.calls",
    "Provider": "evalstore.systems.providers.registry",
    "WireFormat": "evalstore.systems.providers.wire_format",
    "SystemSetup": "evalstore.systems.setup",
    "Prices": "evalstore.systems.system",
    "Sandbox": "evalstore.systems.system",
    "System": "evalstore.systems.system",
    "Verification": "evalstore.verify.findings",
    "DamagedObject": "evalstore_objects",
    "EvalstoreError": "evalstore_objects",
    "InputError": "evalstore_objects",
}

if TYPE_CHECKING:
    from evalstore.analysis.agreement import Agreement as Agreement
    from evalstore.analysis.blame import Blame as Blame
    from evalstore.analysis.case_view import CaseView as CaseView
    from evalstore.analysis.cases import CaseSet as CaseSet
    from evalstore.analysis.diff import Diff as Diff
    from evalstore.analysis.effects import Sweep as Sweep
    from evalstore.analysis.frontier import Frontier as Frontier
    from evalstore.analysis.history import Log as Log
    from evalstore.analysis.outcome import Outcome as Outcome
    from evalstore.analysis.pairwise import Pairwise as Pairwise
    from evalstore.analysis.power import Power as Power
    from evalstore.analysis.repeats import Repeats as Repeats
    from evalstore.analysis.results import Results as Results
    from evalstore.analysis.score import Score as Score
    from evalstore.analysis.standings import Standings as Standings
    from evalstore.analysis.status import Status as Status
    from evalstore.analysis.usage import Usage as Usage
    from evalstore.gate.spec import Spec as Spec
    from evalstore.gate.verdict import Gate as Gate
    from evalstore.importers.base import Importer as Importer
    from evalstore.importers.base import LogFile as LogFile
    from evalstore.importers.base import LoggedRun as LoggedRun
    from evalstore.importers.base import LoggedTrial as LoggedTrial
    from evalstore.project.evaluate import aevaluate as aevaluate
    from evalstore.project.evaluate import evaluate as evaluate
    from evalstore.project.feedback import Feedback as Feedback
    from evalstore.project.init import init as init
    from evalstore.project.project import Project as Project
    from evalstore.project.review import Review as Review
    from evalstore.remotes.selection import Conflict as Conflict
    from evalstore.remotes.selection import Transfer as Transfer
    from evalstore.render.junit import gate_junit as gate_junit
    from evalstore.render.markdown_gate import gate_summary as gate_summary
    from evalstore.reports.report import Report as Report
    from evalstore.runner.control import Progress as Progress
    from evalstore.runner.control import RunStopped as RunStopped
    from evalstore.runs.plan import DryRun as DryRun
    from evalstore.runs.record import LogInfo as LogInfo
    from evalstore.scorers.all import All as All
    from evalstore.scorers.checks import Check as Check
    from evalstore.scorers.checks import Unscorable as Unscorable
    from evalstore.scorers.choice import Choice as Choice
    from evalstore.scorers.classification import Classification as Classification
    from evalstore.scorers.command import Command as Command
    from evalstore.scorers.contains import Contains as Contains
    from evalstore.scorers.exact import Exact as Exact
    from evalstore.scorers.fuzzy import Fuzzy as Fuzzy
    from evalstore.scorers.human import Human as Human
    from evalstore.scorers.json import Json as Json
    from evalstore.scorers.judge.scorer import Judge as Judge
    from evalstore.scorers.number import Number as Number
    from evalstore.scorers.program import Program as Program
    from evalstore.scorers.python import Python as Python
    from evalstore.scorers.refusal import Refusal as Refusal
    from evalstore.scorers.regex import Regex as Regex
    from evalstore.scorers.reported import Reported as Reported
    from evalstore.scorers.retrieval import Retrieval as Retrieval
    from evalstore.scorers.rule_scorer import RuleScorer as RuleScorer
    from evalstore.scorers.rules import Rules as Rules
    from evalstore.scorers.trajectory import Trajectory as Trajectory
    from evalstore.scorers.verifier import Verifier as Verifier
    from evalstore.store.attachments import Attachment as Attachment
    from evalstore.systems.calls import Caller as Caller
    from evalstore.systems.calls import CaseError as CaseError
    from evalstore.systems.calls import Question as Question
    from evalstore.systems.calls import Response as Response
    from evalstore.systems.calls import TrialResult as TrialResult
    from evalstore.systems.providers.registry import Provider as Provider
    from evalstore.systems.providers.wire_format import WireFormat as WireFormat
    from evalstore.systems.setup import SystemSetup as SystemSetup
    from evalstore.systems.system import Prices as Prices
    from evalstore.systems.system import Sandbox as Sandbox
    from evalstore.systems.system import System as System
    from evalstore.verify.findings import Verification as Verification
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
