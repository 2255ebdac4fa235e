"""An app on the openai SDK, which knows nothing of who calls it."""

from pathlib import Path

import openai

client = openai.AsyncOpenAI(base_url=Path("url.txt").read_text(), api_key="none")


async def answer(question):
    messages = [{"role": "user", "content": f"Question: {question}"}]
    reply = await client.chat.completions.create(model="gpt-4o-mini", messages=messages)
    return reply.choices[0].message.content
