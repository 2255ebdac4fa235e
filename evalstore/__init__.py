"""Evaluate LLM systems on a content-addressed store, with numbers that anyone can check."""

from importlib import import_module
from typing import TYPE_CHECKING

from evalstore.version import VERSION

__version__ = VERSION

# Each name is imported when it is first used, so that a command loads only its own stage.
_HOMES = {
    "init": "evalstore.project.init",
    "Project": "evalstore.project.project",
    "Report": "evalstore.reports.report",
    "Blame": "evalstore.analysis.blame",
    "CaseSet": "evalstore.analysis.cases",
    "Diff": "evalstore.analysis.diff",
    "Log": "evalstore.analysis.history",
    "Outcome": "evalstore.analysis.outcome",
    "Score": "evalstore.analysis.score",
    "CaseView": "evalstore.analysis.case_view",
    "Status": "evalstore.analysis.status",
    "Progress": "evalstore.runner.runner",
    "RunStopped": "evalstore.runner.runner",
    "Choice": "evalstore.scorers",
    "Contains": "evalstore.scorers",
    "Exact": "evalstore.scorers",
    "Number": "evalstore.scorers",
    "Python": "evalstore.scorers",
    "Regex": "evalstore.scorers",
    "Check": "evalstore.scorers.base",
    "aevaluate": "evalstore.project.evaluate",
    "evaluate": "evalstore.project.evaluate",
    "Attachment": "evalstore.store.attachments",
    "DryRun": "evalstore.runs.plan",
    "Response": "evalstore.systems.calls",
    "Prices": "evalstore.systems.system",
    "Usage": "evalstore.analysis.usage",
    "All": "evalstore.scorers",
    "Classification": "evalstore.scorers",
    "Command": "evalstore.scorers",
    "Fuzzy": "evalstore.scorers",
    "Json": "evalstore.scorers",
    "Refusal": "evalstore.scorers",
    "Reported": "evalstore.scorers",
    "Retrieval": "evalstore.scorers",
    "Rules": "evalstore.scorers",
    "Gate": "evalstore.gate.verdict",
    "Spec": "evalstore.gate.spec",
    "Power": "evalstore.analysis.power",
    "Repeats": "evalstore.analysis.repeats",
    "Standings": "evalstore.analysis.standings",
    "gate_junit": "evalstore.render.junit",
    "gate_summary": "evalstore.render.markdown_gate",
    "Results": "evalstore.analysis.results",
    "System": "evalstore.systems.system",
    "Verification": "evalstore.verify.findings",
    "Judge": "evalstore.scorers",
    "Human": "evalstore.scorers",
    "Pairwise": "evalstore.analysis.pairwise",
    "Agreement": "evalstore.analysis.agreement",
    "Review": "evalstore.project.review",
    "Feedback": "evalstore.project.feedback",
    "Verifier": "evalstore.scorers",
    "Program": "evalstore.scorers",
    "Trajectory": "evalstore.scorers",
    "Sandbox": "evalstore.systems.system",
    "Frontier": "evalstore.analysis.frontier",
    "Sweep": "evalstore.analysis.effects",
    "Transfer": "evalstore.remotes.selection",
    "Conflict": "evalstore.remotes.selection",
    "Caller": "evalstore.systems.calls",
    "CaseError": "evalstore.systems.calls",
    "Question": "evalstore.systems.calls",
    "TrialResult": "evalstore.systems.calls",
    "SystemSetup": "evalstore.systems.setup",
    "Provider": "evalstore.systems.providers.registry",
    "WireFormat": "evalstore.systems.providers.wire_format",
    "Importer": "evalstore.importers.base",
    "LogFile": "evalstore.importers.base",
    "LoggedRun": "evalstore.importers.base",
    "LoggedTrial": "evalstore.importers.base",
    "LogInfo": "evalstore.runs.record",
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
    from evalstore.runner.runner import Progress as Progress
    from evalstore.runner.runner import RunStopped as RunStopped
    from evalstore.runs.plan import DryRun as DryRun
    from evalstore.runs.record import LogInfo as LogInfo
    from evalstore.scorers.base import Check as Check
    from evalstore.scorers.choice import Choice as Choice
    from evalstore.scorers.classification import Classification as Classification
    from evalstore.scorers.command import Command as Command
    from evalstore.scorers.contains import Contains as Contains
    from evalstore.scorers.derived import All as All
    from evalstore.scorers.derived import Reported as Reported
    from evalstore.scorers.exact import Exact as Exact
    from evalstore.scorers.executed import Program as Program
    from evalstore.scorers.executed import Verifier as Verifier
    from evalstore.scorers.fuzzy import Fuzzy as Fuzzy
    from evalstore.scorers.grades import Human as Human
    from evalstore.scorers.grades import Judge as Judge
    from evalstore.scorers.json import Json as Json
    from evalstore.scorers.number import Number as Number
    from evalstore.scorers.python import Python as Python
    from evalstore.scorers.regex import Regex as Regex
    from evalstore.scorers.retrieval import Retrieval as Retrieval
    from evalstore.scorers.rules import Rules as Rules
    from evalstore.scorers.trajectory import Trajectory as Trajectory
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
