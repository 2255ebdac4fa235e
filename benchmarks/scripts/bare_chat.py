"""The floor for conversations: tasks on aiohttp, which keep nothing."""

import asyncio
import json
import sys

import aiohttp
from plain_scoring import is_correct


async def last_reply(session, turns):
    chat = []
    for text in turns:
        chat.append({"role": "user", "content": text})
        request = session.post(f"{sys.argv[1]}/chat/completions", json={"model": "gpt-4o-mini", "messages": chat})
        async with request as reply:
            chat.append(json.loads(await reply.read())["choices"][0]["message"])
    return chat[-1]["content"]


async def work(session, cases):
    return sum([is_correct(await last_reply(session, case["input"]["turns"]), case["expected"]) for case in cases])


async def main():
    with open("cases.jsonl", encoding="utf-8") as file:
        cases = map(json.loads, file)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            print(sum(await asyncio.gather(*(work(session, cases) for _ in range(int(sys.argv[2]))))))


asyncio.run(main())
