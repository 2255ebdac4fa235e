"""What sets a benchmark's run apart: it has one fixed case, which is asked several times and must score steadily."""

import math

from evalstore.runs.record import Run
from evalstore.systems.system import System

BENCHMARK_CASE = {"id": "benchmark", "input": ""}
_FEWEST_RUNS = 3
_MAX_SPREAD = 0.05


def fewest_repeats(system: System) -> int:
    return _FEWEST_RUNS if system.benchmark else 1


def benchmark_fault(run: Run) -> str | None:
    """Why its figures cannot be relied on, if it is a benchmark's."""
    if not run.is_benchmark:
        return None
    trials = run.trials_of(BENCHMARK_CASE["id"])
    values = [trial.scores["primary"] for trial in trials if trial.scores]
    if len(values) < len(trials):
        return f"only {len(values)} of its {len(trials)} runs finished with a score"
    spread, centre = max(values) - min(values), abs(math.fsum(values) / len(values))
    if spread and spread >= _MAX_SPREAD * centre:
        return (
            f"its runs gave {min(values):g} to {max(values):g}, and may differ by under {_MAX_SPREAD:.0%} of their mean"
        )
    return None
