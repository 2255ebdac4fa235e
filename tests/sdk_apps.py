"""A scripted server's replies for apps on the vendors' SDKs. A question's number decides the tokens of its reply."""

import json
import re
import sys
import textwrap

import pytest

from harness import EXACT
from server import completion

needs_openinference = pytest.mark.skipif(sys.version_info >= (3, 15), reason="OpenInference has no release for it")
# gpt-4o-mini's dollars for a token.
INPUT, OUTPUT = 0.15e-6, 0.6e-6
CLIENTS = """\
import openai
client = openai.OpenAI(base_url="{url}/v1", api_key="none", max_retries=0)
aclient = openai.AsyncOpenAI(base_url="{url}/v1", api_key="none", max_retries=0)

def request(text):
    return dict(model="gpt-4o-mini", messages=[dict(role="user", content=text)])

def ask(text):
    return client.chat.completions.create(**request(text)).choices[0].message.content

async def aask(text):
    return (await aclient.chat.completions.create(**request(text))).choices[0].message.content
"""


# A chat model over the SDK, as langchain-openai's is.
CHAT_MODEL = """
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

class Chat(BaseChatModel):
    _llm_type = "test"

    def _generate(self, messages, stop=None, run_manager=None):
        reply = client.chat.completions.create(**request(messages[-1].content))
        usage = dict(input_tokens=reply.usage.prompt_tokens, output_tokens=7, total_tokens=reply.usage.total_tokens)
        said = AIMessage(reply.choices[0].message.content, usage_metadata=usage)
        said.response_metadata["model_name"] = reply.model
        return ChatResult(generations=[ChatGeneration(message=said)])
"""


def app_project(folder, server, code, cases=1, settings="", head=CLIENTS, scorers=EXACT):
    server.script = counting
    config = f'{scorers}[systems.app]\npython = "app:answer"\n{settings}'
    return folder.project(cases, config, (head + textwrap.dedent(code)).replace("{url}", server.url))


def rows_of(folder, run="app"):
    return list(folder.api.results(run).rows())


def usage_in(row):
    return tuple(row.get(name) for name in ("model_calls", "input_tokens", "output_tokens"))


def counting(request):
    """Echoes the number N that was asked, for 100 + N tokens in and 7 out."""
    body = request.body
    if not body:
        return {"object": "list", "data": []}
    text = re.search(r"\d+", json.dumps(body.get("messages") or body["input"]))[0]
    tokens, model = 100 + int(text), body["model"]
    if request.path.endswith("/embeddings"):
        data = [{"object": "embedding", "index": 0, "embedding": [0.5]}]
        return {"object": "list", "model": model, "data": data, "usage": {"prompt_tokens": tokens}}
    if request.path.endswith("/responses"):
        return _response(text, tokens, body)
    if request.path.endswith("/messages"):
        return _message(text, tokens, body)
    usage = {"prompt_tokens": tokens, "completion_tokens": 7, "total_tokens": tokens + 7}
    if not body.get("stream"):
        return completion(text, usage=usage, model=model)
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": model}
    chunks = [chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": text}}]}]
    if body.get("stream_options"):
        chunks.append(chunk | {"choices": [], "usage": usage})
    return _stream(chunks)


def _response(text, tokens, body):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    usage = {"input_tokens": tokens, "output_tokens": 7, "total_tokens": tokens + 7}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    output = [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}]
    reply = {"id": "r", "object": "response", "model": body["model"], "status": "completed"}
    reply |= {"output": output, "usage": usage}
    return _stream([{"type": "response.completed", "response": reply}]) if body.get("stream") else reply


def _message(text, tokens, body):
    usage = {"input_tokens": tokens - 50, "cache_read_input_tokens": 50, "output_tokens": 7}
    reply = {"id": "m", "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    if not body.get("stream"):
        return reply | {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
    return _stream(
        [
            {"type": "message_start", "message": reply | {"content": [], "usage": usage | {"output_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}},
            {"type": "message_stop"},
        ]
    )


def _stream(chunks):
    lines = [
        (f"event: {chunk['type']}\n" if "type" in chunk else "") + f"data: {json.dumps(chunk)}" for chunk in chunks
    ]
    return 200, "".join(line + "\n\n" for line in lines).encode(), {"content-type": "text/event-stream"}
