"""Asks one loopback model server, over 64 connections."""

import statistics
import subprocess
import sys
import urllib.request
from collections import defaultdict
from contextlib import contextmanager

from projects import make_project
from racing import EVALSTORE, peer, race

SYSTEM = """
[systems.model]
model = "openai/gpt-4o-mini"
base_url = "{url}"
prompt = "prompt.md"
concurrency = 64
"""


JUDGE = """
[scorers.judged]
type = "judge"
judge = "model"
rubric = "correctness"
"""


@contextmanager
def served(folder, data, size, delay):
    """Gives the server's address, the rates that each contender has reached, and what notes one."""
    make_project(folder, data, size)
    (folder / "prompt.md").write_text("Question: {{ input }}")
    rates = defaultdict(list)
    command = [sys.executable, "model_server.py", str(delay)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip()
        with open(folder / "evalstore.toml", "a") as config:
            config.write(SYSTEM.format(url=url))

        def note_rate(name):
            with urllib.request.urlopen(f"{url}/rate") as reply:
                rates[name].append(float(reply.read()))

        try:
            yield url, rates, note_rate
        finally:
            server.kill()


def ask_a_judge(folder, data, size, delay, rounds):
    print(f"\nJudge {size:,} answers, with verdicts after {delay * 1000:.0f} ms")
    with served(folder, data, size, delay) as (_, rates, note_rate):
        with open(folder / "evalstore.toml", "a") as config:
            config.write(JUDGE)
        ask = [EVALSTORE, "run", "--split", "all", "--json"]
        contenders = {"run, as a system": [[*ask, "model", "--no-judge"]], "run, as a judge": [[*ask, "replay"]]}
        race(folder, contenders, rounds, note_rate)
    system, judge = map(statistics.median, rates.values())
    print(f"  ratio: a judge gets {judge:,.0f} requests a second, {judge / system:.0%} of a system's")


def ask_a_model(folder, data, size, delay, rounds):
    print(f"\nAsk a model {size:,} cases, which it answers after {delay * 1000:.0f} ms")
    with served(folder, data, size, delay) as (url, rates, note_rate):
        contenders = {
            "evalstore run": [[EVALSTORE, "run", "model", "--split", "all", "--json"]],
            "Project.run": [[sys.executable, "api_model.py"]],
            "lm-eval": [[peer("lm-eval"), "peer_model.py", url]],
            "lm-eval's command": [[peer("lm-eval"), "peer_model_command.py", url]],
            "bare aiohttp loop": [[sys.executable, "bare_model.py", url]],
        }
        seconds = race(folder, contenders, rounds, note_rate)
    rate = {name: statistics.median(found) for name, found in rates.items()}
    for name, found in rates.items():
        print(f"  {name:34}{rate[name]:7,.0f} requests a second  ({min(found):,.0f} to {max(found):,.0f})")
    command_seconds = seconds["lm-eval's command"]
    goals = ("1x", " (goal 95%)", " (goal 5x)") if delay else ("1.5x", "", "")
    for name in ("evalstore run", "Project.run"):
        print(
            f"  ratio: {name} has {rate[name] / rate['lm-eval']:.2f}x lm-eval's rate (goal {goals[0]}) "
            f"and {rate[name] / rate['bare aiohttp loop']:.0%} of the bare loop's{goals[1]}; "
            f"the whole process is {seconds['lm-eval'] / seconds[name]:.1f}x as fast as the tuned script "
            f"and {command_seconds / seconds[name]:.1f}x as fast as lm-eval's command{goals[2]}"
        )
