"""Run, judge and save with Inspect, at its quickest: with no display and no live log."""

import json
import sys

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, get_model
from inspect_ai.scorer import model_graded_fact
from inspect_ai.solver import solver
from replay import answer


@solver
def replay():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("replay", answer(state.input_text))
        return state

    return solve


with open("cases.jsonl", encoding="utf-8") as file:
    samples = [Sample(case["input"], target=case["expected"], id=case["id"]) for case in map(json.loads, file)]
judge = get_model("openai/gpt-4o-mini", base_url=sys.argv[1], api_key="none", responses_api=False)
[log] = inspect_ai.eval(
    inspect_ai.Task(dataset=samples, solver=replay(), scorer=model_graded_fact(model=judge)),
    model=judge,
    max_connections=64,
    display="none",
    log_realtime=False,
    log_dir="peer-logs",
)
print(round(log.results.scores[0].metrics["accuracy"].value * len(samples)))
