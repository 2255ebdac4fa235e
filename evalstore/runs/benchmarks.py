"""A benchmark script is a system with one case, asked several times."""

import math

from evalstore.runs.record import Run

CASE = {"id": "benchmark", "input": ""}
FEWEST_RUNS = 3
MAX_SPREAD = 0.05


def benchmark_fault(run: Run) -> str | None:
    """Why its figures cannot be relied on, if it is a benchmark's."""
    if not run.is_benchmark:
        return None
    rows = run.outputs.find(CASE["id"])
    values = [row["scores"]["primary"] for row in rows if row.get("scores")]
    if len(values) < len(rows):
        return f"only {len(values)} of its {len(rows)} runs finished with a score"
    spread, centre = max(values) - min(values), abs(math.fsum(values) / len(values))
    if spread and spread >= MAX_SPREAD * centre:
        return (
            f"its runs gave {min(values):g} to {max(values):g}, and may differ by under {MAX_SPREAD:.0%} of their mean"
        )
    return None
