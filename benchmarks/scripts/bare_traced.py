"""The floor for a traced run: the app under OpenInference's instrumentation, with spans that go nowhere."""

import asyncio
import json

from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from plain_scoring import is_correct
from sdk_app import answer


async def work(cases):
    return sum([is_correct(await answer(case["input"]), case["expected"]) for case in cases])


async def main():
    with open("cases.jsonl", encoding="utf-8") as file:
        cases = map(json.loads, file)
        print(sum(await asyncio.gather(*(work(cases) for _ in range(32)))))


OpenAIInstrumentor().instrument(tracer_provider=TracerProvider())
asyncio.run(main())
