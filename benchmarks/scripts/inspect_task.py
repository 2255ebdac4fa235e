"""Inspect at its quickest, with no display and no live log, against the server that the first argument names."""

import json
import sys

import inspect_ai
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, accuracy, scorer
from plain_scoring import is_correct


@scorer(metrics=[accuracy()])
def correct():
    async def score(state, target):
        return Score(value=int(is_correct(state.output.completion, target.text)))

    return score


def served_model():
    return get_model("openai/gpt-4o-mini", base_url=sys.argv[1], api_key="none", responses_api=False)


def count_passes(sample_of, solver, scorer, connections=64):
    with open("cases.jsonl", encoding="utf-8") as file:
        samples = [sample_of(json.loads(line)) for line in file]
    [log] = inspect_ai.eval(
        inspect_ai.Task(dataset=samples, solver=solver, scorer=scorer),
        model=served_model(),
        max_connections=connections,
        display="none",
        log_realtime=False,
        log_dir="peer-logs",
    )
    return round(log.results.scores[0].metrics["accuracy"].value * len(samples))
