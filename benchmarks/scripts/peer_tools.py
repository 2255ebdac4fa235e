"""Run tool loops, score and save with Inspect, at its quickest: with no display and no live log."""

import json
import sys

import calculator
import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool
from plain_scoring import is_correct


@tool
def add():
    async def execute(a: int, b: int):
        return calculator.add(a, b)

    execute.__doc__ = calculator.add.__doc__
    return execute


@scorer(metrics=[accuracy()])
def correct():
    async def score(state, target):
        return Score(value=int(is_correct(state.output.completion, target.text)))

    return score


with open("cases.jsonl", encoding="utf-8") as file:
    samples = [Sample(f"Question: {case['input']}", target=case["expected"]) for case in map(json.loads, file)]
[log] = inspect_ai.eval(
    inspect_ai.Task(dataset=samples, solver=[use_tools(add()), generate()], scorer=correct()),
    model=get_model("openai/gpt-4o-mini", base_url=sys.argv[1], api_key="none", responses_api=False),
    max_connections=64,
    display="none",
    log_realtime=False,
    log_dir="peer-logs",
)
print(round(log.results.scores[0].metrics["accuracy"].value * len(samples)))
