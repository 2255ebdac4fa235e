"""What a run took, on some of its cases: tokens, cost and time."""

import math
from collections import Counter
from itertools import compress
from typing import Any

from msgspec import Struct

from evalstore.analysis.scored import Scored
from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.scorers.alignment import ANSWERED, NETWORK_ERROR, align
from evalstore.scorers.measures import per_trial
from evalstore.stats.intervals import STATISTICS_VERSION
from evalstore.systems.faults.finish_reasons import is_truncated
from evalstore.systems.pricing import BATCH_SHARE, BATCH_TIER

TOKENS = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
_TIMES = ("latency", "time_to_first_token")
_OTHER_COLUMNS = ("cost", *_TIMES, "tier", "finish_reason", "refusal", "retry_cost", "unpriced_attempts")
_SIMULATOR_COLUMNS = tuple(
    f"simulator_{name}" for name in ("input_tokens", "output_tokens", "cost", "latency", "unpriced_attempts")
)


class SimulatorUsage(Struct, frozen=True, kw_only=True):
    """What the simulated user took. `known_cost` adds up the `priced` ones of its `conversations`."""

    conversations: int
    # Those in which it was not yet done at `max_turns`.
    cut_short: int
    input_tokens: int | None
    output_tokens: int | None
    known_cost: float | None
    priced: int
    seconds: float
    unpriced_attempts: int


class Usage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was not recorded is None, never zero."""

    trials: int
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    reasoning_tokens: int | None
    # Only where every answer has a cost. `known_cost` adds up the `priced` trials that have one.
    cost: float | None
    known_cost: float | None
    priced: int
    seconds: float | None
    # These three leave out the trials that ended in a network error, which say nothing of the system.
    # The mean is without a batch's discount, which the system will not have when it is in use.
    mean_cost: float | None
    p50_latency: float | None
    p95_latency: float | None
    truncated: int
    refused: int
    # Beside `cost`: that of the attempts that were made again, and the failed ones whose cost is not known.
    retry_cost: float
    unpriced_attempts: int
    # Of the replies that were streamed.
    p50_time_to_first_token: float | None = None
    p95_time_to_first_token: float | None = None
    # The answers whose tokens are unknown, where other trials have theirs. The totals of tokens lack them.
    uncounted: int = 0
    # Likewise, those whose latency is unknown.
    untimed: int = 0
    # No part of the figures above.
    simulator: SimulatorUsage | None = None


def usage_of(scored: Scored, side: int) -> Usage:
    run, dataset = scored.runs[side], scored.dataset
    return dataset.remembered(
        lambda: ["run usage", STATISTICS_VERSION, run.hash, scored.shared_hash],
        Usage,
        lambda: _usage(run, dataset, scored.shared),
        run.repeats,
    )


def _usage(run: Run, dataset: Dataset, flags: list[bool]) -> Usage:
    names = [name for name in (*TOKENS, *_OTHER_COLUMNS) if name in run.outputs]
    if "simulator_latency" in run.outputs:
        names += (name for name in (*_SIMULATOR_COLUMNS, "ending") if name in run.outputs)
    known: dict[str, list[Any]] = {name: [] for name in names}
    reached: dict[str, list[float]] = {name: [] for name in ("cost", *_TIMES) if name in names}
    # By column, the answers that have no value in it.
    lacking = dict.fromkeys(known.keys() & {"cost", "input_tokens", "latency"}, 0)
    rows, start = per_trial(flags, run.repeats), 0
    if names:
        for chunk in align(run, dataset, names):
            chosen = rows[start : start + len(chunk.states)]
            start += len(chosen)
            for name, values in known.items():
                values += [value for value in compress(chunk.columns[name], chosen) if value is not None]
            is_reached = chosen
            if NETWORK_ERROR in chunk.states:
                is_reached = [flag and state != NETWORK_ERROR for flag, state in zip(chosen, chunk.states, strict=True)]
            for name, values in reached.items():
                column = chunk.columns[name]
                if name == "cost" and BATCH_TIER in chunk.columns.get("tier", ()):
                    column = list(map(undiscounted, column, chunk.columns["tier"]))
                values += [value for value in compress(column, is_reached) if value is not None]
            for name in lacking:
                if None in chunk.columns[name]:
                    trials = compress(zip(chunk.states, chunk.columns[name], strict=True), chosen)
                    lacking[name] += list(trials).count((ANSWERED, None))
    unpriced = lacking.get("cost")
    costs, latencies = known.get("cost"), sorted(reached.get("latency", ()))
    waits = sorted(reached.get("time_to_first_token", ()))
    total = math.fsum(costs) if costs else None
    return Usage(
        trials=sum(rows),
        **{name: sum(known[name]) if known.get(name) else None for name in TOKENS},
        cost=None if unpriced else total,
        known_cost=total,
        priced=len(costs or ()),
        seconds=math.fsum(known["latency"]) if known.get("latency") else None,
        mean_cost=math.fsum(reached["cost"]) / len(reached["cost"]) if reached.get("cost") and not unpriced else None,
        p50_latency=_percentile(latencies, 50),
        p95_latency=_percentile(latencies, 95),
        p50_time_to_first_token=_percentile(waits, 50),
        p95_time_to_first_token=_percentile(waits, 95),
        truncated=sum(count for reason, count in Counter(known.get("finish_reason")).items() if is_truncated(reason)),
        refused=len(known.get("refusal", ())),
        retry_cost=math.fsum(known.get("retry_cost", ())),
        unpriced_attempts=sum(known.get("unpriced_attempts", ())),
        uncounted=lacking["input_tokens"] if known.get("input_tokens") else 0,
        untimed=lacking["latency"] if known.get("latency") else 0,
        simulator=_simulator_usage(known) if known.get("simulator_latency") else None,
    )


def _simulator_usage(known: dict[str, list[Any]]) -> SimulatorUsage:
    given, written, costs, seconds, unpriced = (known.get(name, []) for name in _SIMULATOR_COLUMNS)
    return SimulatorUsage(
        conversations=len(seconds),
        cut_short=known.get("ending", []).count("max_turns"),
        input_tokens=sum(given) if given else None,
        output_tokens=sum(written) if written else None,
        known_cost=math.fsum(costs) if costs else None,
        priced=len(costs),
        seconds=math.fsum(seconds),
        unpriced_attempts=sum(unpriced),
    )


def is_one_call(run: Run) -> bool:
    """Whether each of its trials is a single call to a model, which records no `model_calls`."""
    definition = run.settings.definition
    return "model_calls" not in run.outputs and "endpoint" in definition and "http" not in definition


def undiscounted(cost: float | None, tier: str | None) -> float | None:
    """Without a batch's discount, which the system will not have when it is in use."""
    return cost / BATCH_SHARE if cost and tier == BATCH_TIER else cost


def _percentile(ordered: list[float], percent: int) -> float | None:
    """By nearest rank, so it is a value that occurred."""
    return ordered[(len(ordered) * percent - 1) // 100] if ordered else None
