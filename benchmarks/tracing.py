"""Runs an unchanged app on the openai SDK, with its calls traced."""

import json
import sys
from contextlib import contextmanager

from models import served
from racing import EVALSTORE, peer, race, timed

SYSTEM = """
[systems.app]
python = "sdk_app:answer"
concurrency = 32
"""
OURS = [[EVALSTORE, "run", "app", "--split", "all", "--json"]]


@contextmanager
def app_served(folder, data, size):
    with served(folder, data, size, 0) as (url, _, _):
        (folder / "url.txt").write_text(url)
        with open(folder / "evalstore.toml", "a") as config:
            config.write(SYSTEM)
        yield


def trace_an_app(folder, data, size, rounds):
    print(f"\nTrace an app on the openai SDK for {size:,} cases")
    contenders = {
        "the instrumentation alone": [[sys.executable, "bare_traced.py"]],
        "pydantic-evals with Logfire": [[peer("pydantic-evals-traced"), "peer_traced.py"]],
        "evalstore run": OURS,
    }
    with app_served(folder, data, size):
        alone, other, ours = race(folder, contenders, rounds).values()
    *_, printed = timed(folder, [EVALSTORE, "score", "app", "--split", "all", "--json"])
    if json.loads(printed)["usage"]["priced"] != size:
        sys.exit("some of the app's calls were not traced")
    print(
        f"  ratio: {ours / alone:.2f}x the time of the instrumentation alone (goal 1.2x), "
        f"and {other / ours:.1f}x as fast as pydantic-evals (goal 2x)"
    )


def memory_of_traces(folder, data, sizes, rounds):
    print("\nPeak memory for a traced app")
    peaks = {}
    for size in sizes:
        with app_served(folder / str(size), data, size):
            race(folder / str(size), {f"{size:,} trials": OURS}, rounds, peaks=peaks)
    small, large = peaks.values()
    print(f"  ratio: {large / small:.2f}x the memory for {sizes[1] / sizes[0]:g}x the trials (goal: flat)")
