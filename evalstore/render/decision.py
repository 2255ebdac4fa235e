"""What a decision adds to the gate's verdict: where it stopped, and what it took from the store."""

from collections.abc import Iterator
from datetime import UTC, datetime

from evalstore.gate.stopped import Decision, Stopped, StoredUse
from evalstore.render.document import Block, Extent, Labelled
from evalstore.render.gate import gate_blocks, step_after_gate
from evalstore.text import counted


def describe_decision(decision: Decision, extent: Extent) -> Iterator[Block]:
    yield from gate_blocks(decision, extent)
    for label, text in decision_rows(decision):
        yield Labelled(f"{label}:", text, margin=max(9, len(label) + 2))
    yield from step_after_gate(decision)


def decision_rows(decision: Decision) -> Iterator[tuple[str, str]]:
    where = stopping_text(decision.stopped, decision.cases, decision.cases_in_split, decision.repeats)
    yield "stopped", f"{where}; {counted(decision.calls, 'call')} made"
    for use in decision.stored:
        yield "reused", f"{counted(use.answers, 'stored answer')} of {use.name}{_age(use)}"
    if decision.verdict != "do-not-ship":
        for command in decision.finish:
            yield "to finish", command


def stopping_text(stopped: Stopped, cases: int, cases_in_split: int, repeats: int) -> str:
    reason = {"certain": "the verdict is certain", "complete": "every case was asked", "limit": "a limit was reached"}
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
