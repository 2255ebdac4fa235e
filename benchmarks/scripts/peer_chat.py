"""Hold conversations, score and save with Inspect, at its quickest: with no display and no live log."""

import json
import sys

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, get_model
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver
from plain_scoring import is_correct


@solver
def follow_script():
    async def solve(state, generate):
        state = await generate(state)
        for text in state.metadata["later"]:
            state.messages.append(ChatMessageUser(content=text))
            state = await generate(state)
        return state

    return solve


@scorer(metrics=[accuracy()])
def correct():
    async def score(state, target):
        return Score(value=int(is_correct(state.output.completion, target.text)))

    return score


with open("cases.jsonl", encoding="utf-8") as file:
    samples = [
        Sample(case["input"]["turns"][0], target=case["expected"], metadata={"later": case["input"]["turns"][1:]})
        for case in map(json.loads, file)
    ]
[log] = inspect_ai.eval(
    inspect_ai.Task(dataset=samples, solver=follow_script(), scorer=correct()),
    model=get_model("openai/gpt-4o-mini", base_url=sys.argv[1], api_key="none", responses_api=False),
    max_connections=64,
    display="none",
    log_realtime=False,
    log_dir="peer-logs",
)
print(round(log.results.scores[0].metrics["accuracy"].value * len(samples)))
