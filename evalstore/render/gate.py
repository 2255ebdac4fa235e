"""A gate's findings as people read them, the same in the terminal and in reports."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalstore.gate.verdict import Blocker, CriterionResult, Group

VERDICTS = {"ship": "ship", "do-not-ship": "do not ship", "inconclusive": "inconclusive"}
RULING_MARKS = {"ship": "pass", "do-not-ship": "FAIL", "inconclusive": "open"}
BLOCKER_COLUMNS = ("Case", "Rule", "Evidence", "Found by", "Baseline fails too")
CRITERION_COLUMNS = ("#", "Requirement", "Threshold", "Cases", "Result", "Finding")
GROUP_COLUMNS = ("Case", "Passed", "First passed on trial")


def blocker_row(blocker: Blocker) -> list[str]:
    baseline = {True: "yes", False: "no", None: "not known"}[blocker.baseline_fails]
    return [blocker.case, blocker.rule, blocker.evidence, blocker.found_by, baseline, *filter(None, [blocker.waived])]


def criterion_row(found: CriterionResult) -> list[str]:
    result = {"ship": "met", "do-not-ship": "not met", "inconclusive": "not known"}[found.verdict]
    return [found.id, found.requirement, found.threshold, str(found.cases), result, found.finding]


def group_rows(group: Group) -> list[list[str]]:
    return [[each.case, f"{each.passes} of {group.trials}", each.first_passed or "never"] for each in group.cases]
