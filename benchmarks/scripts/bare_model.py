"""The floor for asking a model: 64 tasks on aiohttp, which keep nothing."""

import asyncio
import json
import sys

import aiohttp
from plain_scoring import is_correct


async def work(session, cases):
    passed = 0
    for case in cases:
        body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": f"Question: {case['input']}"}]}
        async with session.post(f"{sys.argv[1]}/chat/completions", json=body) as reply:
            answer = json.loads(await reply.read())["choices"][0]["message"]["content"]
        passed += is_correct(answer, case["expected"])
    return passed


async def main():
    with open("cases.jsonl", encoding="utf-8") as file:
        cases = iter(list(map(json.loads, file)))
    async with aiohttp.ClientSession() as session:
        print(sum(await asyncio.gather(*(work(session, cases) for _ in range(64)))))


asyncio.run(main())
