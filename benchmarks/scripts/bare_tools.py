"""The floor for tool loops: tasks on aiohttp, which call the tool in place and keep nothing."""

import asyncio
import json
import sys

import aiohttp
from calculator import add
from plain_scoring import is_correct

PARAMETERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}
TOOLS = [{"type": "function", "function": {"name": "add", "description": add.__doc__, "parameters": PARAMETERS}}]


async def answer(session, question):
    chat = [{"role": "user", "content": f"Question: {question}"}]
    for _ in range(10):
        body = {"model": "gpt-4o-mini", "messages": chat, "tools": TOOLS}
        async with session.post(f"{sys.argv[1]}/chat/completions", json=body) as reply:
            chat.append(message := json.loads(await reply.read())["choices"][0]["message"])
        if "tool_calls" not in message:
            return message["content"]
        for call in message["tool_calls"]:
            result = add(**json.loads(call["function"]["arguments"]))
            chat.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})
    return ""


async def work(session, cases):
    return sum([is_correct(await answer(session, case["input"]), case["expected"]) for case in cases])


async def main():
    with open("cases.jsonl", encoding="utf-8") as file:
        cases = map(json.loads, file)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            print(sum(await asyncio.gather(*(work(session, cases) for _ in range(int(sys.argv[2]))))))


asyncio.run(main())
