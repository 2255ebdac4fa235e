"""A gate's verdict, with the tables of its blockers, rules, criteria and groups that every form shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from evalstore.render.diff import diff_tables, error_lines, pair_rows, run_doubts, unpaired_lines
from evalstore.render.document import BLANK, Block, Extent, Grid, Labelled, id_list, rest_line, show_step
from evalstore.render.runs import in_split, run_text
from evalstore.render.score import score_tables
from evalstore.text import counted, some

if TYPE_CHECKING:
    from evalstore.analysis.holdout import HoldoutUse
    from evalstore.gate.verdict import Blocker, Gate, Group, Verdict

VERDICTS = {"ship": "ship", "do-not-ship": "do not ship", "inconclusive": "inconclusive"}
RULE_MARKS = {"ship": "pass", "do-not-ship": "FAIL", "inconclusive": "open"}
NOT_THE_HOLDOUT = "This is not the holdout, so the system may have been tuned on these cases."

_CRITERION_MARKS = {"ship": "met", "do-not-ship": "not met", "inconclusive": "not known"}
_FEW_BLOCKERS = 20
_FEW_RULES = 5


def describe_gate(gate: Gate, extent: Extent, run: str | None = None) -> Iterator[Block]:
    yield from gate_blocks(gate, extent)
    yield from step_after_gate(gate, run)


def step_after_gate(gate: Gate, run: str | None = None) -> Iterator[Block]:
    """`run` is what a lone candidate was called, if anything: a log is known by no ID."""
    failed = [rule.cases[0] for rule in gate.rules if rule.verdict == "do-not-ship" and rule.cases]
    if failed:
        runs = gate.diff.names if gate.diff and gate.diff.names else [run or gate.candidate]
        yield show_step(failed[0], *runs)


def gate_blocks(gate: Gate, extent: Extent) -> Iterator[Block]:
    """The runs, their figures, the blockers, each rule and the verdict, without a next step."""
    if len(gate.rules) > _FEW_RULES:
        yield _headline(gate)
        yield BLANK
    yield _about(gate)
    yield BLANK
    if gate.diff:
        yield from diff_tables(gate.diff)
        yield from error_lines(gate.diff)
        yield from unpaired_lines(gate.diff)
        yield BLANK
    elif gate.score:
        yield from score_tables(gate.score)
        yield BLANK
    yield from _blockers("blocker", gate.blockers, extent)
    yield from _blockers("waived", gate.waived, extent)
    for rule in gate.rules:
        # Other tools' logs have a measure named pass, which would read as the rule's result.
        text = f"the measure {rule.rule}" if rule.rule.startswith("pass ") and _has_measure(gate, "pass") else rule.rule
        yield Labelled(RULE_MARKS[rule.verdict], f"{text}: {rule.finding}", margin=6)
        if rule.cases:
            yield Labelled("", id_list(rule.cases, extent), margin=6)
    yield BLANK
    if gate.verdict == "ship" and gate.caution:
        yield f"caution: {gate.caution}"
    promotion = f"; baseline is now {gate.candidate}" if gate.promoted else ""
    yield f"verdict: {VERDICTS[gate.verdict]}{promotion}"
    for step in gate.settle:
        yield Labelled("to settle:", step, margin=11)


def _has_measure(gate: Gate, name: str) -> bool:
    figures = gate.diff or gate.score
    return figures is not None and name in figures.measures


def _headline(gate: Gate) -> str:
    """The answer, for the top of a long list of rules."""
    counts = Counter(rule.verdict for rule in gate.rules)
    results: dict[Verdict, str] = {"do-not-ship": "failed", "inconclusive": "open", "ship": "passed"}
    parts = [f"{counts[verdict]:,} {result}" for verdict, result in results.items() if counts[verdict]]
    return f"{VERDICTS[gate.verdict]}: of {len(gate.rules):,} rules, {', '.join(parts)}"


def _about(gate: Gate) -> Grid:
    if gate.diff:
        rows = pair_rows(gate.diff)
    else:
        rows = [("candidate", run_text(gate.score.info) if gate.score else gate.candidate)]
    if gate.cases:
        rows.append(("cases", f"{gate.cases:,}{in_split(gate.split)}"))
    if gate.holdout:
        rows.append(("holdout", holdout_text(gate.holdout)))
    rows += [("note", note) for note in (*gate_doubts(gate), *gate.edits)]
    return Grid(rows)


def gate_doubts(gate: Gate) -> Iterator[str]:
    """A decision leaves cases out on purpose, and says so where it tells how it stopped."""
    if gate.diff:
        yield from run_doubts(gate.diff, with_coverage=not gate.may_stop_early)


def _blockers(title: str, blockers: Sequence[Blocker], extent: Extent) -> Iterator[Block]:
    if not blockers:
        return
    shown = blockers if extent is Extent.ALL else blockers[:_FEW_BLOCKERS]
    grid = blockers_grid(shown)
    yield Grid(grid.rows, [title, *map(str.lower, grid.header[1:])])
    if rest := len(blockers) - len(shown):
        yield rest_line(rest)
    yield BLANK


def holdout_text(holdout: HoldoutUse) -> str:
    tried = f"{counted(holdout.candidates, 'distinct candidate')} tried on the holdout, counting any baseline"
    return f"{tried}; it {'was' if holdout.edited else 'was not'} edited since the first look"


def blockers_grid(blockers: Sequence[Blocker]) -> Grid:
    """A gate's blockers, or those that were waived, which have a last column for the reason."""
    header = ["Case", "Rule", "Evidence", "Found by", "Baseline fails too"]
    if any(blocker.waived for blocker in blockers):
        header.append("Reason")
    rows = []
    for blocker in blockers:
        baseline_fails = {True: "yes", False: "no", None: "not known"}[blocker.baseline_fails]
        row = [blocker.case, blocker.rule, blocker.evidence, blocker.found_by, baseline_fails]
        if blocker.waived:
            row.append(blocker.waived)
        rows.append(row)
    return Grid(rows, header)


def rules_grid(gate: Gate) -> Grid:
    rows = [(rule.rule, RULE_MARKS[rule.verdict], rule.finding, some(rule.cases, 20)) for rule in gate.rules]
    return Grid(rows, ("Rule", "Result", "Finding", "Cases"))


def criteria_grid(gate: Gate) -> Grid:
    rows = [
        (each.id, each.requirement, each.threshold, str(each.cases), _CRITERION_MARKS[each.verdict], each.finding)
        for each in gate.criteria
    ]
    return Grid(rows, ("#", "Requirement", "Threshold", "Cases", "Result", "Finding"))


def group_grid(group: Group) -> Grid:
    """How often each case of a group passed, among its trials."""
    rows = [(each.case, f"{each.passes} of {group.trials}", each.first_passed or "never") for each in group.cases]
    return Grid(rows, ("Case", "Passed", "First passed on trial"))
