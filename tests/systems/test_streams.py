"""Replies that come as server-sent events."""

import asyncio
import json
from collections import Counter

import pytest

from evalstore import System
from evalstore.systems.providers.anthropic import needs_stream
from evalstore.systems.providers.streams import ChatStream
from server import completion
from vendors import COST, STREAMED, Chat, Claude, Said, sse, vendor_id

each_vendor = pytest.mark.parametrize("vendor", STREAMED, ids=vendor_id)


@each_vendor
def test_a_stream_gives_what_the_whole_reply_does_and_the_time_to_its_first_token(model, server, vendor):
    said = Said("Zoë\u2028🙂", [("find", {"city": "Oslo"}), ("other", {})], "Hm.", is_cut_off=True)
    server.first(vendor.reply(said), vendor.whole(said))
    folder = model(settings=vendor.settings, name=vendor.model)
    usage = folder.api.run().score.usage
    streamed = folder.trial()
    assert server.requests[0].body["stream"] is True
    assert 0 < streamed.time_to_first_token == usage.p50_time_to_first_token <= streamed.latency
    assert next(folder.api.results("app").rows())["time_to_first_token"] == streamed.time_to_first_token
    # This server ignores the request for a stream.
    folder.api.run()
    whole = folder.trial()
    assert (whole.output["text"], whole.truncated, whole.cost, whole.time_to_first_token) == (
        said.text,
        True,
        COST,
        None,
    )
    for name in ("output", "reasoning", "finish_reason", "model", "input_tokens", "output_tokens", "cost"):
        assert getattr(streamed, name) == getattr(whole, name)


@each_vendor
def test_a_stream_that_breaks_off_is_never_a_short_answer(model, server, vendor):
    events = vendor.events(Said("10"))
    replies = [sse(events[:cut]) for cut in range(len(events) - ("[DONE]" in events))]
    replies += [sse([*events[:-1], vendor.error(), events[-1]]), sse([*events[:-1], "{torn", events[-1]])]
    replies += [sse([*events[:-1], {"error": {"type": "invalid_request_error", "message": "No."}}])]
    status, whole, headers = sse(events)
    replies += [(status, whole[:-30], headers), (status, whole[:-30], headers | {"content-length": len(whole)})]
    server.first(vendor.reply("0"), *replies)
    folder = model(len(replies) + 1, vendor.settings + "retries = 0\nconcurrency = 1", vendor.model)
    folder.api.run()
    ends = Counter((row["output"], row["fault"], row["unpriced_attempts"]) for row in folder.api.results("app").rows())
    assert ends == {("0", None, None): 1, (None, "network", 1): len(replies)}


def test_a_gateway_that_closes_a_broken_stream_as_usual_gives_no_answer(model, server):
    chat, claude = Chat(is_streamed=True), Claude(is_streamed=True)
    for vendor, cut in ((chat, -3), (claude, -2)):
        events = vendor.events(Said("10"))
        server.first(sse([*events[:cut], events[-1]]), vendor.reply("0"))
        folder = model(settings=vendor.settings + "retries = 0", name=vendor.model)
        folder.api.run()
        assert "the stream ended with no" in folder.trial().error
        assert folder.api.run(retry_errors="app").measures["correct"].mean == 1


class Blocks:
    def __init__(self, blocks):
        self.blocks = list(blocks)

    async def readany(self):
        return self.blocks.pop(0) if self.blocks else b""

    def at_eof(self):
        return not self.blocks


def assembled(blocks):
    stream = ChatStream()
    asyncio.run(stream.read(Blocks(blocks)))
    return stream


def test_events_may_be_split_anywhere():
    body = sse(Chat().events(Said("Zoë 🙂")))[1].replace(b"\n", b"\r\n").replace(b', "model"', b',\r\ndata:"model"')
    stream = assembled(body[at : at + 1] for at in range(len(body.rstrip())))
    assert stream.whole["choices"][0]["message"]["content"] == "Zoë 🙂"


def test_the_usage_after_a_finish_reason_closes_a_stream_that_has_no_done():
    assert assembled([sse(Chat().events(Said("x"))[:-1])[1]]).whole["usage"]["completion_tokens"] == 100


def test_an_opening_chunk_is_no_token():
    events = Chat().events(Said("x"))
    assert assembled([sse(events[:2])[1]]).time_to_first_token is None
    assert assembled([sse(events)[1]]).time_to_first_token is not None


def test_geminis_calls_share_an_index_and_openrouters_reasoning_comes_in_pieces():
    def chunk(**delta):
        return {"choices": [{"delta": delta, "finish_reason": "stop"}]}

    signed = {"extra_content": {"google": {"thought_signature": "s"}}}
    calls = [{"function": {"name": "find", "arguments": json.dumps({"n": n})}} for n in (1, 2)]
    thought = {"type": "reasoning.text", "index": 0}
    events = [
        chunk(reasoning_details=[thought | piece]) for piece in ({"text": "H"}, {"text": "m"}, {"signature": "s"})
    ]
    events += [chunk(tool_calls=[calls[0] | signed | {"index": 0}]), chunk(tool_calls=[calls[1] | {"index": 0}])]
    message = assembled([sse([*events, "[DONE]"])[1]]).whole["choices"][0]["message"]
    assert message["tool_calls"] == [calls[0] | signed, calls[1]]
    assert message["reasoning_details"] == [thought | {"text": "Hm", "signature": "s"}]


def test_only_long_replies_of_anthropics_are_streamed_unasked(model, server):
    assert not needs_stream("claude-opus-4-5", {}) and needs_stream("claude-opus-4-1-20250805", {})
    assert needs_stream("claude-opus-4-5", {"thinking": {"budget_tokens": 30_000}})
    server.first(Claude().whole(Said("0")), Claude().whole(Said("0")), completion("0"))
    long = "params = { max_tokens = 21334 }\n"
    for settings, name in ((long, "anthropic/m"), (f"{long}stream = false", "anthropic/m"), (long, "openai/m")):
        model(settings=settings, name=name).api.run()
    assert [request.body.get("stream") for request in server.requests] == [True, None, None]


def test_streaming_is_no_part_of_what_a_system_is():
    assert System(model="openai/m", stream=True).definition() == {"model": "openai/m"}
