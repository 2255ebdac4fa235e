"""Evaluate LLM systems on a content-addressed store, with numbers that anyone can check."""

from importlib import import_module
from typing import TYPE_CHECKING

from evalstore.version import VERSION

__version__ = VERSION

# Each name is imported when it is first used, so that a command loads only its own stage.
_HOMES = {
    "init": "evalstore.examples.writing",
    "Project": "evalstore.project",
    "Report": "evalstore.release.report",
    "Blame": "evalstore.results.blame",
    "CaseSet": "evalstore.results.cases",
    "Diff": "evalstore.results.diff",
    "Log": "evalstore.results.log",
    "Outcome": "evalstore.results.outcome",
    "Score": "evalstore.results.score",
    "CaseView": "evalstore.results.show",
    "Status": "evalstore.results.status",
    "Progress": "evalstore.runs.asking",
    "RunStopped": "evalstore.runs.asking",
    "Choice": "evalstore.scorers",
    "Contains": "evalstore.scorers",
    "Exact": "evalstore.scorers",
    "Number": "evalstore.scorers",
    "Python": "evalstore.scorers",
    "Regex": "evalstore.scorers",
    "Check": "evalstore.scorers.base",
    "aevaluate": "evalstore.shortcuts",
    "evaluate": "evalstore.shortcuts",
    "Attachment": "evalstore.attachments",
    "DryRun": "evalstore.runs.planning",
    "Response": "evalstore.systems.calls",
    "Prices": "evalstore.systems.system",
    "Usage": "evalstore.results.usage",
    "All": "evalstore.scorers",
    "Classification": "evalstore.scorers",
    "Command": "evalstore.scorers",
    "Fuzzy": "evalstore.scorers",
    "Json": "evalstore.scorers",
    "Refusal": "evalstore.scorers",
    "Reported": "evalstore.scorers",
    "Retrieval": "evalstore.scorers",
    "Rules": "evalstore.scorers",
    "Gate": "evalstore.gate.rulings",
    "Spec": "evalstore.gate.spec",
    "Power": "evalstore.results.power",
    "Repeats": "evalstore.results.repeats",
    "Standings": "evalstore.results.standings",
    "gate_junit": "evalstore.release.junit",
    "gate_summary": "evalstore.release.verdict",
    "Results": "evalstore.results.table",
    "System": "evalstore.systems.system",
    "Verification": "evalstore.verification.findings",
    "Judge": "evalstore.scorers",
    "Human": "evalstore.scorers",
    "Pairwise": "evalstore.grading.pairwise",
    "Agreement": "evalstore.grading.agreement",
    "Review": "evalstore.grading.review",
    "Feedback": "evalstore.grading.feedback",
    "Verifier": "evalstore.scorers",
    "Program": "evalstore.scorers",
    "Trajectory": "evalstore.scorers",
    "Sandbox": "evalstore.systems.system",
    "Frontier": "evalstore.results.frontier",
    "Sweep": "evalstore.sweeps.effects",
    "Transfer": "evalstore.sharing.selection",
    "Conflict": "evalstore.sharing.selection",
    "DamagedObject": "evalstore_objects",
    "EvalstoreError": "evalstore_objects",
    "InputError": "evalstore_objects",
}

if TYPE_CHECKING:
    from evalstore.attachments import Attachment as Attachment
    from evalstore.examples.writing import init as init
    from evalstore.gate.rulings import Gate as Gate
    from evalstore.gate.spec import Spec as Spec
    from evalstore.grading.agreement import Agreement as Agreement
    from evalstore.grading.feedback import Feedback as Feedback
    from evalstore.grading.pairwise import Pairwise as Pairwise
    from evalstore.grading.review import Review as Review
    from evalstore.project import Project as Project
    from evalstore.release.junit import gate_junit as gate_junit
    from evalstore.release.report import Report as Report
    from evalstore.release.verdict import gate_summary as gate_summary
    from evalstore.results.blame import Blame as Blame
    from evalstore.results.cases import CaseSet as CaseSet
    from evalstore.results.diff import Diff as Diff
    from evalstore.results.frontier import Frontier as Frontier
    from evalstore.results.log import Log as Log
    from evalstore.results.outcome import Outcome as Outcome
    from evalstore.results.power import Power as Power
    from evalstore.results.repeats import Repeats as Repeats
    from evalstore.results.score import Score as Score
    from evalstore.results.show import CaseView as CaseView
    from evalstore.results.standings import Standings as Standings
    from evalstore.results.status import Status as Status
    from evalstore.results.table import Results as Results
    from evalstore.results.usage import Usage as Usage
    from evalstore.runs.asking import Progress as Progress
    from evalstore.runs.asking import RunStopped as RunStopped
    from evalstore.runs.planning import DryRun as DryRun
    from evalstore.scorers import All as All
    from evalstore.scorers import Choice as Choice
    from evalstore.scorers import Classification as Classification
    from evalstore.scorers import Command as Command
    from evalstore.scorers import Contains as Contains
    from evalstore.scorers import Exact as Exact
    from evalstore.scorers import Fuzzy as Fuzzy
    from evalstore.scorers import Human as Human
    from evalstore.scorers import Json as Json
    from evalstore.scorers import Judge as Judge
    from evalstore.scorers import Number as Number
    from evalstore.scorers import Program as Program
    from evalstore.scorers import Python as Python
    from evalstore.scorers import Refusal as Refusal
    from evalstore.scorers import Regex as Regex
    from evalstore.scorers import Reported as Reported
    from evalstore.scorers import Retrieval as Retrieval
    from evalstore.scorers import Rules as Rules
    from evalstore.scorers import Trajectory as Trajectory
    from evalstore.scorers import Verifier as Verifier
    from evalstore.scorers.base import Check as Check
    from evalstore.sharing.selection import Conflict as Conflict
    from evalstore.sharing.selection import Transfer as Transfer
    from evalstore.shortcuts import aevaluate as aevaluate
    from evalstore.shortcuts import evaluate as evaluate
    from evalstore.sweeps.effects import Sweep as Sweep
    from evalstore.systems.calls import Response as Response
    from evalstore.systems.system import Prices as Prices
    from evalstore.systems.system import Sandbox as Sandbox
    from evalstore.systems.system import System as System
    from evalstore.verification.findings import Verification as Verification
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
