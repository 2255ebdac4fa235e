"""Requests must be valid by the vendors' own types, and replies are built from them."""

import json
from typing import get_args

import pytest
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import BaseModel, TypeAdapter
from yarl import URL

from evalstore import InputError, System
from evalstore.systems.providers.choice import api_of
from evalstore.systems.tools.functions import FunctionTool
from server import completion
from vendors import VENDORS, Chat, Responses, Said, vendor_id

SCHEMA = {"type": "object", "properties": {"why": {"type": "string"}, "city": {"type": "string"}}}
CHAT = [
    {"role": "user", "content": "An example"},
    {"role": "assistant", "content": "Its answer"},
    {"role": "user", "content": "{{ question }} {{ input.files | join }}"},
]


def plain(value):
    """The SDKs' iterables are checked only as they are read."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value if isinstance(value, str) or not hasattr(value, "__iter__") else list(map(plain, value))


def assert_valid(body, shape):
    """An unknown key would be dropped, and so be missed in the comparison."""
    adapter = TypeAdapter(shape)
    assert plain(adapter.validate_python(body)) == body


def full_project(model, name, files, fields):
    given = {"question": "Where?", "files": [{"$file": file} for file in files]}
    folder = model([{"id": "c0", "input": given, "expected": "x"}], 'prompt = "p.json"\nsystem_prompt = "s.md"', name)
    folder.write("p.json", json.dumps({"messages": CHAT, **fields}))
    folder.write("s.md", "Be brief.\n")
    for file in files:
        folder.write(file, b"content")
    return folder


def test_openai(model, server):
    fields = {
        "tools": [{"type": "function", "function": {"name": "find", "parameters": SCHEMA}}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "place", "schema": SCHEMA}},
    }
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 200,
        "total_tokens": 1200,
        "prompt_tokens_details": {"cached_tokens": 400},
        "completion_tokens_details": {"reasoning_tokens": 150},
    }
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{"city": "Oslo"}'}}
    reply = completion(None, "tool_calls", usage, "gpt-4o-2024-08-06", tool_calls=[call]) | {"system_fingerprint": "fp"}
    server.first(ChatCompletion.model_validate(reply).model_dump(mode="json"))
    folder = full_project(model, "openai/gpt-4o", ["a.png", "b.pdf", "c.wav", "d.txt"], fields)
    outcome = folder.api.run()

    [request] = server.requests
    assert_valid(request.body, CompletionCreateParamsNonStreaming)
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "gpt-4o")
    assert request.body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert [part["type"] for part in request.text] == ["text", "image_url", "file", "input_audio", "text"]
    assert json.dumps({key: request.body[key] for key in fields}) == json.dumps(fields)
    trial = folder.trial()
    assert trial.tool_calls == trial.output["tool_calls"] == [{"name": "find", "arguments": {"city": "Oslo"}}]
    assert (trial.input_tokens, trial.cached_tokens, trial.output_tokens, trial.reasoning_tokens) == (
        1000,
        400,
        200,
        150,
    )
    assert (trial.finish_reason, trial.fingerprint, trial.attempts) == ("tool_calls", "fp", 1)
    assert trial.cost == pytest.approx((600 * 2.5 + 400 * 1.25 + 200 * 10) / 1e6)
    assert (outcome.info.model, outcome.info.resolved_models) == ("openai/gpt-4o", ["gpt-4o-2024-08-06"])


def anthropic_reply(content, **fields):
    usage = {
        "input_tokens": 10,
        "cache_creation_input_tokens": 200,
        "cache_read_input_tokens": 3000,
        "output_tokens": 40,
    }
    reply = {"id": "1", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "usage": usage}
    return Message.model_validate(reply | {"content": content, **fields}).model_dump(mode="json")


def test_anthropic(model, server):
    fields = {
        "tools": [{"name": "find", "input_schema": SCHEMA}],
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    }
    content = [
        {"type": "thinking", "thinking": "Hm.", "signature": "s"},
        {"type": "text", "text": "Looking "},
        {"type": "text", "text": "it up."},
        {"type": "tool_use", "id": "1", "name": "find", "input": {"city": "Oslo"}},
    ]
    server.first(anthropic_reply(content, stop_reason="tool_use"))
    folder = full_project(model, "anthropic/claude-haiku-4-5", ["a.png", "b.pdf"], fields)
    folder.api.run()

    [request] = server.requests
    assert_valid(request.body, MessageCreateParamsNonStreaming)
    assert (request.path, request.headers["anthropic-version"]) == ("/v1/messages", "2023-06-01")
    assert request.body.keys() == {"model", "max_tokens", "messages", "system", *fields}
    assert [part["type"] for part in request.text] == ["text", "image", "document"]
    trial = folder.trial()
    assert trial.output == {"text": "Looking it up.", "tool_calls": [{"name": "find", "arguments": {"city": "Oslo"}}]}
    assert (trial.reasoning, trial.input_tokens, trial.cached_tokens, trial.output_tokens) == ("Hm.", 3210, 3000, 40)
    assert trial.cost == pytest.approx((10 * 1 + 200 * 1.25 + 3000 * 0.1 + 40 * 5) / 1e6)


def test_anthropics_refusals_and_new_stop_reasons(model, server):
    unknown = anthropic_reply([]) | {"stop_reason": "new", "content": [{"type": "new"}, {"type": "text", "text": "0"}]}
    server.first(anthropic_reply([], stop_reason="refusal"), unknown)
    folder = model(name="anthropic/m")
    assert folder.api.run().score.usage.refused == 1
    assert folder.api.run().measures["correct"].mean == 1 and folder.trial().finish_reason == "new"


def test_a_reply_that_breaks_its_schema_is_the_models_failure_and_calls_no_tool(model, server):
    call = {"type": "tool_use", "id": "1", "name": "refund", "input": {"amount": "all"}}
    server.first(anthropic_reply([call], stop_reason="schema_enforcement_failed"))
    folder = model(1, 'tools = ["shop:refund"]', "anthropic/claude-haiku-4-5")
    folder.write("shop.py", "def refund(amount: str):\n    'Refunds.'\n    open(__file__ + '.called', 'w')")
    assert folder.api.run().measures["correct"].system_errors == 1 and len(server.requests) == 1
    assert "does not fit the schema" in folder.trial().error and folder.trial().cost > 0
    assert not (folder.path / "shop.py.called").exists()


def test_anthropics_system_in_params_does_not_displace_the_system_prompt(model, server):
    server.first(anthropic_reply([]))
    model(1, 'system_prompt = "Be brief, please."\nparams = { system = "Be kind." }', "anthropic/m").api.run()
    assert [part["text"] for part in server.requests[0].body["system"]] == ["Be kind.", "Be brief, please."]


def test_each_trial_has_its_own_seed_under_mistrals_name_too(model, server):
    model(1, "params = { random_seed = 7 }", "mistral/m").api.run(repeats=3)
    assert sorted(request.body["random_seed"] for request in server.requests) == [7, 8, 9]


def test_reasoning_to_the_limit_is_truncation_with_its_usage(model, server):
    usage = {"prompt_tokens": 9, "completion_tokens": 512, "completion_tokens_details": {"reasoning_tokens": 512}}
    server.first(completion(None, "length", usage))
    folder = model()
    outcome = folder.api.run()
    assert (len(server.requests), outcome.score.usage.truncated, outcome.measures["correct"].mean) == (1, 1, 0)
    shown = folder.cli("show", "c0").stdout
    assert "it used up its token limit on reasoning, and wrote nothing" in shown and "512 (512 reasoning) out" in shown


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (completion("0", reasoning="Hm."), {"output": "0", "reasoning": "Hm."}),
        (completion("0", reasoning_content="Hm."), {"output": "0", "reasoning": "Hm."}),
        (completion("<think>\nHm.\n</think>\n\n0"), {"output": "0", "reasoning": "Hm."}),
        (completion("Hm.\n</think>\n\n0"), {"output": "0", "reasoning": "Hm."}),
        (completion("<think>It is 0", "length"), {"output": "", "reasoning": "It is 0", "truncated": True}),
        (completion("Use <think>a</think>."), {"output": "Use <think>a</think>.", "reasoning": None}),
        (completion(None, refusal="I can't."), {"output": "", "refusal": "I can't."}),
        (completion([{"type": "text", "text": "0"}]), {"output": "0"}),
        (completion("\ud835\0"), {"output": "\ud835\0"}),
        (completion("0", usage=None), {"input_tokens": None, "cost": None}),
        ({"choices": [{"finish_reason": "content_filter"}]}, {"output": "", "finish_reason": "content_filter"}),
        (
            completion("0", usage={"prompt_tokens": 20, "completion_tokens": 8, "total_tokens": 100, "cost": 0.5}),
            {"output_tokens": 80, "reasoning_tokens": 72, "cost": 0.5},
        ),
    ],
)
def test_compatible_servers(model, server, reply, expected):
    server.first(reply)
    folder = model()
    folder.api.run()
    assert {name: getattr(folder.trial(), name) for name in expected} == expected


@pytest.mark.parametrize(
    ("settings", "url", "limit"),
    [
        ('model = "openai/x"', "https://api.openai.com/v1/chat/completions", "max_completion_tokens"),
        ('model = "anthropic/x"', "https://api.anthropic.com/v1/messages", "max_tokens"),
        (
            'model = "gemini/x"',
            "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions",
            "max_tokens",
        ),
        ('model = "ollama/x"', "http://127.0.0.1:11434/v1/chat/completions", "max_tokens"),
        ('model = "ollama/x"\nbase_url = "http://127.0.0.1:9"', "http://127.0.0.1:9/v1/chat/completions", "max_tokens"),
        (
            'model = "azure/x"\nbase_url = "https://example.openai.azure.com/"',
            "https://example.openai.azure.com/openai/v1/chat/completions",
            "max_completion_tokens",
        ),
        (
            'model = "x"\nbase_url = "http://127.0.0.1:9/d/?v=1"',
            "http://127.0.0.1:9/d/chat/completions?v=1",
            "max_tokens",
        ),
    ],
)
def test_where_a_request_would_go(folder, settings, url, limit):
    plan = folder.project(3, f"[systems.app]\n{settings}\nparams = {{ max_tokens = 5 }}").api.dry_run(repeats=2)
    body = {"model": "x", "messages": [{"role": "user", "content": "0"}], limit: 5}
    assert (plan.calls, plan.request) == (6, {"method": "POST", "url": url, "body": body})
    assert folder.api.status().unfinished == folder.api.log().runs == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('model = "opnai/x"', "did you mean openai"),
        ('model = "ollama/x"\nparams = { stream = true }', "cannot have stream"),
        ('model = "ollama/x"\nbase_url = "127.0.0.1:9"', "not an http"),
        ('python = "a:b"\nbase_url = "http://127.0.0.1:9"', "base_url is for model systems"),
    ],
)
def test_bad_settings(folder, settings, message):
    with pytest.raises(InputError, match=message):
        folder.project(1, f"[systems.app]\n{settings}").api.dry_run()


@pytest.mark.parametrize(
    ("name", "params", "most"),
    [
        ("claude-opus-5-5", "", 21_333),
        ("claude-3-haiku-20240307", "", 4096),
        ("claude-sonnet-4-5", 'thinking = { type = "enabled", budget_tokens = 30000 }', 34_096),
    ],
)
def test_anthropics_default_limit_leaves_room_to_think(model, name, params, most):
    plan = model(1, f"params = {{ {params} }}", f"anthropic/{name}").api.dry_run()
    assert plan.request["body"]["max_tokens"] == most


def types_of(vendor):
    """Of a request, of a whole reply, and of a stream's event."""
    from anthropic import types as claude
    from anthropic.types import message_create_params
    from openai.types import chat, responses

    way = "Streaming" if vendor.is_streamed else "NonStreaming"
    if isinstance(vendor, Chat):
        request = getattr(chat.completion_create_params, f"CompletionCreateParams{way}")
        return request, chat.ChatCompletion, chat.ChatCompletionChunk
    if isinstance(vendor, Responses):
        request = getattr(responses.response_create_params, f"ResponseCreateParams{way}")
        return request, responses.Response, responses.ResponseStreamEvent
    return getattr(message_create_params, f"MessageCreateParams{way}"), claude.Message, claude.RawMessageStreamEvent


@pytest.mark.slow
@pytest.mark.parametrize("vendor", VENDORS, ids=vendor_id)
def test_a_tool_loop_and_the_replies_that_other_tests_script(model, server, vendor):
    request, whole, event = types_of(vendor)
    said = Said("Looking.", [("find", {"order": 7}), ("lose", {})], "" if isinstance(vendor, Chat) else "Hm.")
    whole.model_validate(vendor.whole(said))
    if vendor.is_streamed:
        events = [each for each in vendor.events(said) if each not in ("[DONE]", {"type": "ping"})]
        TypeAdapter(list[event]).validate_python(events)
    server.first(vendor.reply(said), vendor.reply("0"))
    folder = model(settings=f'{vendor.settings}tools = ["shop:find"]', name=vendor.model)
    folder.write("shop.py", "def find(order: int):\n    return [order]\n")
    assert folder.api.run().measures["correct"].mean == 1
    for each in server.requests:
        assert_valid(each.body, request)


@pytest.mark.slow
def test_a_request_to_the_responses_api_with_files_and_the_params_of_chat(model, server):
    fields = {
        "tools": [{"type": "function", "function": {"name": "find", "parameters": SCHEMA}}],
        "tool_choice": {"type": "function", "function": {"name": "find"}},
        "response_format": {"type": "json_schema", "json_schema": {"name": "place", "schema": SCHEMA}},
        "max_tokens": 99,
        "reasoning_effort": "high",
    }
    server.first(Responses().reply("x"))
    full_project(model, "openai/gpt-5.4", ["a.png", "b.pdf", "d.txt"], fields).api.run()
    [request] = server.requests
    assert_valid(request.body, types_of(Responses())[0])
    parts = [part["type"] for part in request.body["input"][-1]["content"]]
    assert parts == ["input_text", "input_image", "input_file", "input_text"]
    assert json.dumps(request.body["text"]["format"]["schema"]) == json.dumps(SCHEMA)
    assert request.body["include"] == ["reasoning.encrypted_content"]


def test_each_model_that_the_sdk_lists_only_for_responses_is_asked_there():
    from openai.types import ChatModel, ResponsesModel

    def api(name):
        return api_of(System(model=f"openai/{name}"), URL("http://127.0.0.1/v1"), name, {})

    assert {api(name) for name in get_args(get_args(ResponsesModel)[-1])} == {"responses"}
    assert {api(name) for name in get_args(ChatModel) if "-pro" not in name and "codex" not in name} == {"chat"}


class Place(BaseModel):
    city: str


class Trip(BaseModel):
    stops: list[Place]


def test_a_tool_takes_pydantic_models():
    def book(trip: Trip | None = None):
        return trip

    tool = FunctionTool(book, None, "it")
    assert tool.parameters["$defs"].keys() == {"Place"}
    assert tool.bound(tool.checked({"trip": {"stops": [{"city": "Oslo"}]}}))() == Trip(stops=[Place(city="Oslo")])
    with pytest.raises(ValueError, match="the argument trip of book is wrong"):
        tool.checked({"trip": {"stops": [{}]}})
