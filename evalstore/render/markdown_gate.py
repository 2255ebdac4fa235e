"""A gate's verdict as Markdown, for a report and for a pull request."""

from collections.abc import Iterator

from evalstore.cases.fields import HOLDOUT
from evalstore.gate.verdict import Gate
from evalstore.render.gate import (
    BLOCKER_COLUMNS,
    CRITERION_COLUMNS,
    GROUP_COLUMNS,
    RULING_MARKS,
    VERDICTS,
    blocker_row,
    criterion_row,
    group_rows,
)
from evalstore.render.markdown import bullets, plain, table
from evalstore.render.report import run_doubts
from evalstore.render.wording import direction_text, measure_label, total_text
from evalstore.stats.figures import figure, interval_text
from evalstore.text import counted, some

_ROWS_IN_A_SUMMARY = 50


def verdict_opening(gate: Gate) -> Iterator[str]:
    yield f"**Verdict: {VERDICTS[gate.verdict]}**"
    if gate.split not in (HOLDOUT, ""):
        yield "This is not the holdout, so the system may have been tuned on these cases."
    yield bullets([*gate.reasons, *(run_doubts(gate.diff) if gate.diff else ())])
    if gate.settle:
        yield from ("What would settle it:", bullets(gate.settle))
    if gate.holdout:
        yield plain(f"{gate.holdout.text()}.")


def verdict_details(gate: Gate, most: int | None = None) -> Iterator[str]:
    for title, blockers in (("Blockers", gate.blockers), ("Waived", gate.waived)):
        if blockers:
            yield f"## {title}"
            yield table([*BLOCKER_COLUMNS, *["Reason"] * (title == "Waived")], map(blocker_row, blockers[:most]))
            yield from [f"And {len(blockers) - (most or 0):,} more."] * bool(most and len(blockers) > most)
    if gate.criteria:
        yield from ("## Acceptance criteria", table(CRITERION_COLUMNS, map(criterion_row, gate.criteria)))
    yield "## Rules applied"
    rules = ([each.rule, RULING_MARKS[each.verdict], each.finding, some(each.cases, 20)] for each in gate.rules)
    yield table(["Rule", "Result", "Finding", "Cases"], rules)


def groups(gate: Gate) -> Iterator[str]:
    for group in gate.groups:
        yield f"## Trials of the {plain(group.name)} cases"
        yield table(GROUP_COLUMNS, group_rows(group))


def gate_summary(gate: Gate) -> str:
    """Short enough for a comment on a pull request."""
    against = f" against {gate.baseline}" if gate.baseline else ""
    blocks = [
        "# Evaluation gate",
        *verdict_opening(gate),
        plain(f"{gate.candidate}{against}, on {counted(gate.cases, 'case')}."),
    ]
    if gate.diff:
        rows = (
            [
                measure_label(name, each.candidate_score),
                total_text(each.baseline_score),
                total_text(each.candidate_score),
                f"{figure(each.difference, signed=True)} {interval_text(each.interval, signed=True)}",
                direction_text(each),
                str(len(each.better)),
                f"{len(each.worse)} ({some(each.worse)})" if each.worse else "0",
            ]
            for name, each in gate.diff.measures.items()
        )
        blocks.append(
            table(["Measure", "Baseline", "Candidate", "Difference, 95%", "Candidate is", "Better", "Worse"], rows)
        )
    elif gate.score:
        measures = gate.score.measures.items()
        blocks.append(
            table(
                ["Measure", "Candidate", "95% interval"],
                ([name, total_text(each), interval_text(each.interval)] for name, each in measures),
            )
        )
    text = "\n\n".join([*blocks, *verdict_details(gate, _ROWS_IN_A_SUMMARY)]) + "\n"
    # An output that names someone must not notify them.
    return text.replace("@", "@\u2060").replace("pass@\u2060", "pass@")
