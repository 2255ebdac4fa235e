"""Holds conversations, and runs tool loops, of six turns with one loopback model server."""

import json
import statistics
import sys

from models import served
from projects import read_rows
from racing import EVALSTORE, peer, race

FIRST_TURNS = ["Hello.", "I have a sum for you.", "Are you ready?", "Take your time.", "Here it comes."]
SYSTEM = """
[systems.chat]
model = "openai/gpt-4o-mini"
base_url = "{url}"
concurrency = {connections}
user = {{ script = "turns" }}
"""
WITH_TOOLS = """
[systems.chat]
model = "openai/gpt-4o-mini"
base_url = "{url}"
concurrency = {connections}
prompt = "prompt.md"
tools = ["calculator:add"]
"""
OURS = [[EVALSTORE, "run", "chat", "--split", "all", "--json"]]


def make_conversations(folder, url, connections=64):
    """Each case's question becomes the last of its turns, so that the last reply can be scored."""
    cases = read_rows(folder / "cases.jsonl")
    with open(folder / "cases.jsonl", "w") as file:
        for case in cases:
            print(json.dumps(case | {"input": {"turns": [*FIRST_TURNS, f"Question: {case['input']}"]}}), file=file)
    with open(folder / "evalstore.toml", "a") as config:
        config.write(SYSTEM.format(url=url, connections=connections))


def hold_conversations(folder, data, size, delay, connections, rounds):
    print(f"\nHold {size:,} conversations of 6 turns, {connections} at once, with replies after {delay * 1000:.0f} ms")
    with served(folder, data, size, delay) as (url, rates, note_rate):
        make_conversations(folder, url, connections)
        contenders = {
            "evalstore run": OURS,
            "Inspect": [[peer("inspect"), "peer_chat.py", url, str(connections)]],
            "bare aiohttp loop": [[sys.executable, "bare_chat.py", url, str(connections)]],
        }
        race(folder, contenders, rounds, note_rate)
    compare_rates(rates)


def loop_with_tools(folder, data, size, delay, connections, rounds):
    print(f"\nRun {size:,} tool loops of 6 turns, {connections} at once, with replies after {delay * 1000:.0f} ms")
    with served(folder, data, size, delay) as (url, rates, note_rate):
        with open(folder / "evalstore.toml", "a") as config:
            config.write(WITH_TOOLS.format(url=url, connections=connections))
        contenders = {
            "evalstore run": OURS,
            "Inspect": [[peer("inspect"), "peer_tools.py", url, str(connections)]],
            "bare aiohttp loop": [[sys.executable, "bare_tools.py", url, str(connections)]],
        }
        race(folder, contenders, rounds, note_rate)
    compare_rates(rates)


def compare_rates(rates):
    for name, found in rates.items():
        print(
            f"  {name:34}{statistics.median(found):7,.0f} requests a second  ({min(found):,.0f} to {max(found):,.0f})"
        )
    ours, inspect, bare = map(statistics.median, rates.values())
    print(f"  ratio: {ours / bare:.0%} of the bare loop's rate (goal 90%), {ours / inspect:.1f}x Inspect's (goal 10x)")


def memory_of_conversations(folder, data, sizes, rounds):
    print("\nPeak memory for conversations of 6 turns")
    peaks = {}
    for size in sizes:
        with served(folder / str(size), data, size, 0) as (url, _, _):
            make_conversations(folder / str(size), url)
            race(folder / str(size), {f"{size:,} conversations": OURS}, rounds, peaks=peaks)
    small, large = peaks.values()
    print(f"  ratio: {large / small:.2f}x the memory for {sizes[1] / sizes[0]:g}x the conversations (goal: flat)")
