"""A gate's findings as people read them, the same in the terminal and in reports."""

from evalstore.gate.rulings import Blocker

VERDICTS = {"ship": "ship", "do-not-ship": "do not ship", "inconclusive": "inconclusive"}
RULING_MARKS = {"ship": "pass", "do-not-ship": "FAIL", "inconclusive": "open"}
BLOCKER_COLUMNS = ("Case", "Rule", "Evidence", "Found by", "Baseline fails too")


def blocker_row(blocker: Blocker) -> list[str]:
    baseline = {True: "yes", False: "no", None: "not known"}[blocker.baseline_fails]
    return [blocker.case, blocker.rule, blocker.evidence, blocker.found_by, baseline, *filter(None, [blocker.waived])]
