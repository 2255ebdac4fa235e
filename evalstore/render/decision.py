"""What a decision adds to the gate's verdict: where it stopped, and what it took from the store."""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec.structs import replace

from evalstore.gate.stopped import Decision, Stopped, StoredUse
from evalstore.render.document import Block, Extent, Labelled
from evalstore.render.gate import gate_blocks, step_after_gate
from evalstore.text import counted


def describe_decision(decision: Decision, extent: Extent) -> Iterator[Block]:
    yield from gate_blocks(_without_unasked(decision), extent)
    for label, text in decision_rows(decision):
        yield Labelled(f"{label}:", text, margin=max(9, len(label) + 2))
    yield from step_after_gate(decision)


def _without_unasked(decision: Decision) -> Decision:
    """The line `stopped` says how many cases were asked, so neither run is called incomplete for the others."""
    if not (diff := decision.diff) or not 0 < decision.cases < decision.cases_in_split:
        return decision
    before, after = (replace(gap, not_asked=0) for gap in (diff.baseline_left_out, diff.candidate_left_out))
    return replace(decision, diff=replace(diff, baseline_left_out=before, candidate_left_out=after))


def decision_rows(decision: Decision) -> Iterator[tuple[str, str]]:
    where = stopping_text(decision.stopped, decision.cases, decision.cases_in_split, decision.repeats)
    yield "stopped", f"{where}; {counted(decision.calls, 'call')} made"
    for use in decision.stored:
        yield "reused", f"{counted(use.answers, 'stored answer')} of {use.name}{_age(use)}"
    if decision.verdict != "do-not-ship":
        for command in decision.finish:
            yield "to ask the rest", command


def stopping_text(stopped: Stopped, cases: int, cases_in_split: int, repeats: int) -> str:
    reason = {"certain": "the verdict is clear", "complete": "every case was asked", "limit": "a limit was reached"}
    text = reason[stopped]
    if 0 < cases < cases_in_split:
        text += f" after {cases:,} of {cases_in_split:,} cases, and the figures cover only those"
    elif repeats > 1:
        text += f" after {repeats} trials of each case"
    return text


def _age(use: StoredUse) -> str:
    if use.since is None:
        return ""
    days = (datetime.now(UTC) - datetime.fromisoformat(use.since)).days
    return f", up to {counted(days, 'day')} old" if days > 0 else ", less than a day old"
