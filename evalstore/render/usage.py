"""Tokens, cost and time, of a run or of one call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evalstore.render.document import Grid
from evalstore.render.runs import sides_header
from evalstore.stats.figures import money
from evalstore.text import counted, excerpt

if TYPE_CHECKING:
    from evalstore.analysis.case_view import Trial
    from evalstore.analysis.usage import SimulatorUsage, Usage
    from evalstore.scorers.grader import Judging

_ENDINGS: dict[str | None, str] = {"done": "by the user", "max_turns": "at max_turns", "refusal": "by a refusal"}


def is_worth_showing(usage: Usage) -> bool:
    """A plain function that answers at once has nothing to show."""
    has_counts = usage.input_tokens is not None or usage.known_cost is not None or usage.truncated or usage.refused
    has_more = usage.retry_cost or usage.unpriced_attempts
    if simulator := usage.simulator:
        has_more = has_more or simulator.input_tokens or simulator.known_cost or simulator.cut_short
    return bool(has_counts or has_more) or (usage.p95_latency or 0) >= 0.005


def usage_rows(usages: Sequence[Usage]) -> list[list[str]]:
    """A label, then a text for each run. A row that no run has a record of is left out."""
    columns = list(map(_usage_texts, usages))
    rows = []
    for label in columns[0]:
        texts = [column[label] for column in columns]
        if any(texts):
            absent = "0" if label in ("truncated", "refused", "failed attempts", "reached max_turns") else "unknown"
            if label == "simulated user":
                absent = "none"
            rows.append([label, *(text or absent for text in texts)])
    return rows


def compared_usage_rows(usages: Sequence[Usage]) -> list[list[str]]:
    """With more repeats, a run would look dearer by its totals alone, so then it says what they add up."""
    rows = usage_rows(usages)
    if not rows or len({usage.trials for usage in usages}) == 1:
        return rows
    if any(usage.cost is not None for usage in usages):
        place = [label for label, *_ in rows].index("cost") + 1
        rows.insert(place, ["cost per trial", *map(_cost_per_trial, usages)])
    return [["trials", *(f"{usage.trials:,}" for usage in usages)], *rows]


def _cost_per_trial(usage: Usage) -> str:
    return "unknown" if usage.cost is None else money(usage.cost / usage.priced)


def usage_grid(usage: Usage) -> Grid:
    """One run's usage, for a page."""
    return Grid(usage_rows([usage]), sides_header(1))


def _usage_texts(usage: Usage) -> dict[str, str | None]:
    """By label, and None for what the run has no record of."""
    simulator = usage.simulator
    cost = "unknown" if usage.input_tokens is not None else None
    if usage.cost is not None:
        cost = money(usage.cost)
    elif usage.known_cost is not None:
        cost = f"{money(usage.known_cost)} for {usage.priced:,} of {usage.trials:,} trials, the rest unknown"
    given = _tokens(usage.input_tokens, usage.cached_tokens, "cached")
    written = _tokens(usage.output_tokens, usage.reasoning_tokens, "reasoning")
    lacking = f", and {counted(usage.uncounted, 'trial')} unknown" if usage.uncounted else ""
    return {
        "input tokens": given and given + lacking,
        "output tokens": written and written + lacking,
        "cost": cost,
        "failed attempts": _failed_attempts(usage.retry_cost, usage.unpriced_attempts),
        "p50 latency": _seconds(usage.p50_latency),
        "p95 latency": _seconds(usage.p95_latency),
        "p50 first token": _seconds(usage.p50_time_to_first_token),
        "p95 first token": _seconds(usage.p95_time_to_first_token),
        "truncated": f"{usage.truncated:,}" if usage.truncated else None,
        "refused": f"{usage.refused:,}" if usage.refused else None,
        "reached max_turns": f"{simulator.cut_short:,}" if simulator and simulator.cut_short else None,
        "simulated user": _simulator_text(simulator) if simulator else None,
    }


def _simulator_text(usage: SimulatorUsage) -> str:
    text = _spend(usage.input_tokens, usage.output_tokens, usage.known_cost, usage.seconds)
    if 0 < usage.priced < usage.conversations:
        text += f", {counted(usage.conversations - usage.priced, 'trial')} of unknown cost"
    elif usage.unpriced_attempts:
        text += f", {counted(usage.unpriced_attempts, 'failed attempt')} of unknown cost"
    return text


def _spend(given: int | None, written: int | None, cost: float | None, seconds: float) -> str:
    """A simulator's, in a few words."""
    if not given and not cost:
        return f"{seconds:.3f} s"
    parts = ["cost unknown" if cost is None else money(cost)]
    if given is not None:
        parts.append(counted(given + (written or 0), "token"))
    return ", ".join([*parts, f"{seconds:.3f} s"])


def call_texts(trial: Trial) -> dict[str, str]:
    """What is on record of one call, by label."""
    counts = {
        "in": _tokens(trial.input_tokens, trial.cached_tokens, "cached"),
        "out": _tokens(trial.output_tokens, trial.reasoning_tokens, "reasoning"),
    }
    tokens = ", ".join(f"{count} {way}" for way, count in counts.items() if count)
    cost = "unknown" if tokens else None
    if trial.cost is not None:
        cost = money(trial.cost)
    texts = {
        "model": " ".join(filter(None, (trial.model, trial.fingerprint))),
        "finish": trial.finish_reason,
        "tokens": tokens,
        "tier": trial.tier if trial.tier not in ("default", "standard") else None,
        "cost": cost,
        "failed attempts": _failed_attempts(trial.retry_cost, trial.unpriced_attempts),
        "latency": _seconds(trial.latency),
        "attempts": str(trial.attempts) if (trial.attempts or 0) > 1 else None,
        "reused": "from the run's parent" if trial.reused else None,
        "ended": _ENDINGS.get(trial.ending),
    }
    if trial.latency is not None and trial.time_to_first_token is not None:
        texts["latency"] = f"{_seconds(trial.latency)}, first token at {_seconds(trial.time_to_first_token)}"
    if trial.simulator_latency is not None:
        texts["simulated user"] = _spend(
            trial.simulator_input_tokens, trial.simulator_output_tokens, trial.simulator_cost, trial.simulator_latency
        )
    return {label: text for label, text in texts.items() if text}


def judging_text(judging: Judging) -> str:
    """What it took to get a judge's verdicts."""
    parts = [counted(judging.calls, "call")]
    if judging.reused:
        parts.append(f"{counted(judging.reused, 'verdict')} reused")
    if judging.cost:
        parts.append(money(judging.cost))
    if judging.errors:
        parts.append(counted(judging.errors, "error"))
    if judging.first_error:
        parts.append(f"first error: {excerpt(judging.first_error, 240)}")
    return ", ".join(parts)


def _failed_attempts(cost: float | None, unpriced: int | None) -> str | None:
    parts = []
    if cost:
        parts.append(f"{money(cost)} more")
    if unpriced:
        parts.append(f"{unpriced:,} of unknown cost")
    return ", ".join(parts) or None


def _tokens(total: int | None, part: int | None, noun: str) -> str | None:
    if total is None:
        return None
    return f"{total:,} ({part:,} {noun})" if part else f"{total:,}"


def _seconds(value: float | None) -> str | None:
    return None if value is None else f"{value:.3f} s"
