"""Run, judge and save with DeepEval, at its quickest: given steps, one shared client, no cache and no display."""

import json
import sys
from contextlib import redirect_stdout

from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import GEval
from deepeval.models import DeepEvalBaseLLM
from deepeval.test_case import LLMTestCase, LLMTestCaseParams
from openai import AsyncOpenAI
from replay import answer


class Judge(DeepEvalBaseLLM):
    generate = None

    def load_model(self):
        return AsyncOpenAI(base_url=sys.argv[1], api_key="none")

    def get_model_name(self):
        return "gpt-4o-mini"

    async def a_generate(self, prompt):
        messages = [{"role": "user", "content": prompt}]
        reply = await self.model.chat.completions.create(model="gpt-4o-mini", messages=messages)
        return reply.choices[0].message.content


with open("cases.jsonl", encoding="utf-8") as file:
    cases = [
        LLMTestCase(input=case["input"], actual_output=answer(case["input"]), expected_output=case["expected"])
        for case in map(json.loads, file)
    ]
metric = GEval(
    name="Correct",
    model=Judge(),
    evaluation_steps=["Check that the actual output gives the expected output."],
    evaluation_params=[LLMTestCaseParams.INPUT, LLMTestCaseParams.ACTUAL_OUTPUT, LLMTestCaseParams.EXPECTED_OUTPUT],
)
with redirect_stdout(sys.stderr):
    result = evaluate(
        cases,
        [metric],
        async_config=AsyncConfig(max_concurrent=64),
        cache_config=CacheConfig(write_cache=False),
        display_config=DisplayConfig(show_indicator=False, print_results=False),
    )
print(sum(each.success for each in result.test_results))
