"""A gate as lines of text."""

from collections.abc import Iterator

from evalstore.gate.verdict import Gate
from evalstore.render.gate import BLOCKER_COLUMNS, RULING_MARKS, VERDICTS, blocker_row
from evalstore.render.report import run_doubts
from evalstore_cli.figures import changes_rows, diff_table, id_list, run_text, score_table
from evalstore_cli.terminal import labelled, table

_FEW_BLOCKERS = 20


def gate_lines(gate: Gate, everything: bool | None) -> Iterator[str]:
    head = [("candidate", run_text(gate.score.info) if gate.score else gate.candidate)]
    if diff := gate.diff:
        head = [
            ("baseline", run_text(diff.baseline_info)),
            ("candidate", run_text(diff.candidate_info)),
            *changes_rows(diff),
        ]
    head += [("cases", f"{gate.cases:,} in {gate.split}")] * bool(gate.cases)
    head += [("holdout", gate.holdout.text())] if gate.holdout else []
    head += (("mind", doubt) for doubt in (run_doubts(diff) if diff else ()))
    yield from (*table(head), "")
    if gate.diff or gate.score:
        yield from (*(diff_table(gate.diff) if gate.diff else score_table(gate.score) if gate.score else ()), "")
    for title, blockers in (("blocker", gate.blockers), ("waived", gate.waived)):
        if blockers:
            header = [title, *map(str.lower, BLOCKER_COLUMNS[1:]), *["reason"] * (title == "waived")]
            shown = blockers if everything else blockers[:_FEW_BLOCKERS]
            yield from table([header, *map(blocker_row, shown)])
            yield from (*[f"and {len(blockers) - len(shown):,} more (--all)"] * (len(shown) < len(blockers)), "")
    for ruling in gate.rules:
        yield labelled(RULING_MARKS[ruling.verdict], f"{ruling.rule}: {ruling.finding}", 6)
        yield from [labelled("", id_list(ruling.cases, everything), 6)] * bool(ruling.cases)
    yield from ("", f"verdict: {VERDICTS[gate.verdict]}" + f"; baseline is now {gate.candidate}" * gate.promoted)
    yield from (labelled("settle:", step, 9) for step in gate.settle)
