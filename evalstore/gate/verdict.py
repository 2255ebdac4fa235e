"""What a gate finds."""

from collections.abc import Iterable
from typing import ClassVar, Literal, TypeAlias

from msgspec import Struct

from evalstore.analysis.diff import Diff
from evalstore.analysis.holdout import HoldoutUse
from evalstore.analysis.score import Score

Verdict: TypeAlias = Literal["ship", "do-not-ship", "inconclusive"]
RuleStage: TypeAlias = Literal["runs", "blockers", "graders", "measures", "criteria", "cost"]

# Pins are rebuilt by the version that wrote them. Version 1 called any comparison that passes "no worse", and could
# ship a candidate that passes no case.
GATE_VERSION = 2
# Means of floats can miss a line that they are on by this much.
ROUNDING = 1e-12


class RuleResult(Struct, frozen=True):
    """One rule, applied. `settle` says what would decide it, where it is inconclusive."""

    stage: RuleStage
    rule: str
    verdict: Verdict
    finding: str
    cases: list[str] = []
    settle: list[str] = []


class Blocker(Struct, frozen=True, kw_only=True):
    case: str
    rule: str
    evidence: str
    found_by: str
    # None without a baseline, or where its result is unknown.
    baseline_fails: bool | None
    # The reason, for one that does not block.
    waived: str | None = None


class CaseTrials(Struct, frozen=True):
    case: str
    passes: int
    first_passed: str | None


class Group(Struct, frozen=True):
    """The cases of a slice that has a rule on pass@k or pass^k."""

    name: str
    trials: int
    cases: list[CaseTrials]


class CriterionResult(Struct, frozen=True):
    id: str
    requirement: str
    threshold: str
    cases: int
    verdict: Verdict
    finding: str


class Gate(Struct, frozen=True, kw_only=True):
    may_stop_early: ClassVar[bool] = False

    verdict: Verdict
    reasons: list[str]
    blockers: list[Blocker]
    waived: list[Blocker]
    # What would decide an inconclusive gate.
    settle: list[str]
    # Every rule that was applied, in order.
    rules: list[RuleResult]
    groups: list[Group]
    criteria: list[CriterionResult]
    baseline: str | None
    candidate: str
    split: str
    cases: int
    holdout: HoldoutUse | None
    # The figures: a diff where there is a baseline, and otherwise a score. Neither, for a run that fails `verify`.
    diff: Diff | None
    score: Score | None
    # With few cases: how little they show, should they ship.
    caution: str | None = None
    promoted: bool = False
    # What the change edits besides the system: the rules, the scorers or the labels.
    edits: list[str] = []


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return "do-not-ship" if "do-not-ship" in found else "inconclusive" if "inconclusive" in found else "ship"
