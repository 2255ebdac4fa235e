"""Replays answers in OpenAI's format, with as little work as it can. GET /rate ends a round and gives its rate."""

import asyncio
import json
import re
import sys
import time

import msgspec
from replay import ANSWERS

DELAY = float(sys.argv[1])
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def http(body):
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


def completion(question, answer):
    given, written = len(question) // 4, len(answer) // 4
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": answer}}
    usage = {"prompt_tokens": given, "completion_tokens": written, "total_tokens": given + written}
    return http(json.dumps({"id": "1", "model": "gpt-4o-mini", "choices": [choice], "usage": usage}).encode())


REPLIES = {f"Question: {question}": completion(question, answer) for question, answer in ANSWERS.items()}
# By a word that only one tool's prompt has: its forms of a pass and of a fail.
VERDICTS = {
    "VERDICT": [completion("", f"It was compared.\nVERDICT: {word}") for word in ("pass", "fail")],
    "GRADE": [completion("", f"It was compared.\nGRADE: {letter}") for letter in "CI"],
    "JSON": [completion("", json.dumps({"reason": "It was compared.", "score": score})) for score in (10, 0)],
}
arrivals = []


def tool_call(step):
    function = {"name": "add", "arguments": json.dumps({"a": step, "b": 2})}
    message = {"role": "assistant", "tool_calls": [{"id": f"call{step}", "type": "function", "function": function}]}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
    return http(json.dumps({"id": "1", "model": "gpt-4o-mini", "choices": [choice], "usage": usage}).encode())


TOOL_CALLS = list(map(tool_call, range(5)))


def verdict_on(prompt):
    """By the number of sums in the answer, so that all tools get one score only if each shows the judge its answer."""
    forms = next((forms for word, forms in VERDICTS.items() if word in prompt), VERDICTS["VERDICT"])
    return forms[prompt.count("<<") % 2]


def reply_to(request):
    """A request with tools gets five calls, one after another, and then the answer to its first message."""
    messages = request["messages"]
    if "tools" not in request:
        return REPLIES.get(messages[-1]["content"]) or verdict_on(messages[-1]["content"])
    step = len(messages) // 2
    return TOOL_CALLS[step] if step < len(TOOL_CALLS) else REPLIES[messages[0]["content"]]


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.data = transport, b""

    def data_received(self, data):
        self.data += data
        head, blank, body = self.data.partition(b"\r\n\r\n")
        if head.startswith(b"GET"):
            self.transport.write(http(b"%f" % (len(arrivals) / (arrivals[-1] + DELAY - arrivals[0]))))
            arrivals.clear()
        elif blank and len(body) >= int(LENGTH.search(head)[1]):
            self.data = b""
            arrivals.append(time.perf_counter())
            reply = reply_to(msgspec.json.decode(body))
            if DELAY:
                asyncio.get_running_loop().call_later(DELAY, self.transport.write, reply)
            else:
                self.transport.write(reply)


async def serve():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=256)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


asyncio.run(serve())
