import genai_prices
import pytest

from evalstore import InputError, Project, Response, RunStopped, System
from evalstore.systems.pricing import Pricer
from evalstore.systems.transcripts.parsing import events_of
from evalstore.systems.transcripts.usage import add_usage
from harness import numbered
from sdk_apps import app_project, needs_openinference
from server import USAGE, completion
from vendors import Responses, Said

# A call of the scripted server's costs $0.25.
PRICES = "prices = { input = 200, output = 500 }\n"


def test_own_prices_are_fixed_when_the_run_is_made(model, server):
    server.first(completion("0", usage=USAGE | {"prompt_tokens_details": {"cached_tokens": 500}}))
    folder = model(1, "prices = { input = 200, cached_input = 20, output = 500 }", "openai/gpt-4o")
    folder.api.run()
    folder.edit("evalstore.toml", "200", "999")
    assert folder.api.score().usage.cost == pytest.approx(0.16)
    assert not folder.api.status().refs[0].needs_run


@pytest.mark.parametrize("name", ["openai/no-such-model", "ollama/gpt-4o"])
def test_an_unknown_price_is_unknown_and_keeps_no_limit(model, server, name):
    folder = model(1, name=name)
    with pytest.raises(InputError, match="unknown"):
        folder.api.run(max_cost=1)
    assert server.requests == []
    assert "cost unknown" in " ".join(folder.cli("run").stdout.split()) and folder.api.score().usage.cost is None


def test_a_cost_that_is_known_in_part_is_no_total(model, server):
    server.first(completion("0", usage=None))
    usage = model(3, PRICES).api.run().score.usage
    assert (usage.cost, usage.known_cost, usage.priced) == (None, 0.5, 2)


def test_a_limit_stops_the_run_resumably_and_is_for_the_whole_run(model, server):
    folder = model(40, PRICES + "concurrency = 4")
    assert "limit of $5" in folder.cli("run", "--max-cost", "5", status=4).stderr
    assert len(server.requests) == 20
    with pytest.raises(RunStopped):
        folder.api.run(resume=True, max_cost=6)
    assert len(server.requests) == 24
    assert folder.api.run(resume=True, max_cost=10).score.usage.cost == 10 and len(server.requests) == 40


def test_a_function_reports_the_same_evidence():
    def answer(text):
        tokens = "many" if text == "1" else 1_000_000
        return Response(text, model="gpt-4o-mini", input_tokens=tokens, output_tokens=0, latency=3)

    project = Project(cases=numbered(2), systems={"app": System(python=answer)})
    project.run()
    good, bad = (project.show(case).runs[0].trials[0] for case in ("c0", "c1"))
    assert (good.output, good.cost, good.latency) == ("0", 0.15, 3) and "input_tokens" in bad.error


def test_a_diff_shows_usage_and_a_model_that_resolved_to_two(model, server):
    folder = model(2, PRICES)
    folder.api.run()
    server.first(completion("0", model="newer"))
    folder.api.run()
    printed = " ".join(folder.cli("diff").stdout.split())
    for text in ("vllm/m resolved to m, then to m and newer", "input tokens 2,000 2,000", "cost $0.500 $0.500", "p95"):
        assert text in printed


def test_cases_are_tried_by_id(model, server):
    folder = model(5)
    assert "calls 3" in " ".join(folder.cli("run", "--dry-run", "--cases", "c1", "c2,c4").stdout.split())
    folder.cli("run", "app", "--cases", "c1", "c3")
    assert sorted(request.text for request in server.requests) == ["1", "3"]


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4-5", "openai/gpt-5.4", "deepseek/deepseek-chat"])
@pytest.mark.parametrize("given", [5000, 200_000, 200_001, 300_000])
def test_costs_are_the_price_tables_own(model, given):
    provider, name = model.split("/")
    usage = genai_prices.Usage(input_tokens=given, cache_read_tokens=900, cache_write_tokens=80, output_tokens=70)
    response = Response("", input_tokens=given, cached_tokens=900, cache_write_tokens=80, output_tokens=70)
    listed = genai_prices.calc_price(usage, name, provider_id=provider).total_price
    assert Pricer(System(model=model)).cost(response) == pytest.approx(float(listed))


def claude(**usage):
    return {"content": [], "model": "claude-opus-5-5", "usage": {"input_tokens": 1000, "output_tokens": 1000, **usage}}


def mini(tier=None, **usage):
    used = {"prompt_tokens": 1000, "completion_tokens": 1000, **usage}
    return completion("0", usage=used, model="gpt-5.4-mini") | {"service_tier": tier}


HOUR_LONG = {"cache_creation_input_tokens": 3000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}
UPSTREAM = {"cost": 0.05, "cost_details": {"upstream_inference_cost": 1}}


@pytest.mark.parametrize(
    ("name", "params", "reply", "billed"),
    [
        ("anthropic/claude-opus-5-5", "", claude(speed="fast"), 0.048),
        ("anthropic/claude-opus-5-5", 'speed = "fast"', claude(speed="standard"), 0.024),
        ("anthropic/claude-opus-5-5", 'speed = "fast"', claude(service_tier="standard"), 0.048),
        ("anthropic/claude-opus-5-5", "", claude(**HOUR_LONG), 0.024 + 0.010 + 0.008),
        ("openai/gpt-5.4-mini", "", mini("priority"), 0.0105),
        ("openai/gpt-5.4-mini", 'service_tier = "priority"', mini("default"), 0.00525),
        ("openai/gpt-5.4-mini", 'service_tier = "flex"', mini(), 0.002625),
        ("xai/grok-4.3", "", mini(cost_in_usd_ticks=500_000_000), 0.05),
        ("openrouter/a/b", "", mini(is_byok=True, **UPSTREAM), 1.05),
        ("openrouter/a/b", "", mini(is_byok=False, **UPSTREAM), 0.05),
        ("litellm/own-name", "", (200, mini(), {"x-litellm-response-cost": "2.5e-05"}), 0.000025),
    ],
)
def test_a_cost_follows_the_tier_and_the_price_that_the_reply_reports(model, server, name, params, reply, billed):
    server.first(reply)
    assert model(1, f"params = {{ {params} }}", name).api.run().score.usage.cost == pytest.approx(billed)


def usage_of(*lines):
    add_usage(response := Response(None, events=events_of(lines)), Pricer(System(python=str)))
    return response


def test_an_agents_tokens_include_those_of_its_sub_agents():
    used = {"inputTokens": 100, "outputTokens": 10, "cacheReadInputTokens": 50}
    line = {"type": "result", "usage": {"input_tokens": 100}, "modelUsage": {"large": used, "small": used}}
    found = usage_of(line)
    assert (found.input_tokens, found.cached_tokens, found.output_tokens) == (300, 100, 20)


def test_an_agents_running_totals_are_counted_once():
    def result(turn, so_far):
        usage = {"usage": {"input_tokens": turn}, "modelUsage": {"m": {"inputTokens": so_far}}}
        return {"type": "result", "session_id": "s", "total_cost_usd": so_far / 100} | usage

    one_process = usage_of(result(100, 100), result(200, 300))
    two_processes = usage_of(result(100, 100), result(200, 200))
    assert [(each.input_tokens, each.cost) for each in (one_process, two_processes)] == [(300, 3), (300, 3)]


def listed_price(model, **usage):
    price = genai_prices.calc_price(genai_prices.Usage(input_tokens=1000, output_tokens=100, **usage), model)
    return pytest.approx(float(price.total_price))


def searching_reply():
    reply = Responses().whole(Said("0"), model="gpt-5-mini")
    actions = [{"type": "search", "query": "a"}, {"type": "open_page"}, {"type": "search", "query": "b"}]
    searches = [{"type": "web_search_call", "id": "w", "status": "completed", "action": each} for each in actions]
    files = {"type": "file_search_call", "id": "f", "status": "completed", "queries": []}
    return reply | {"output": [*searches, files, *reply["output"]]}


SEARCHED = {"input_tokens": 1000, "output_tokens": 100, "server_tool_use": {"web_search_requests": 3}}
HEARD = USAGE | {"prompt_tokens_details": {"audio_tokens": 900}, "completion_tokens_details": {"audio_tokens": 50}}


@pytest.mark.parametrize(
    ("name", "settings", "reply", "used"),
    [
        ("openai/gpt-5-mini", 'api = "responses"', searching_reply(), {"web_searches": 2, "storage_searches": 1}),
        ("anthropic/claude-haiku-4-5", "", {"content": [], "usage": SEARCHED}, {"web_searches": 3}),
        (
            "openai/gpt-audio",
            "",
            completion("0", usage=HEARD, model="gpt-audio"),
            {"input_audio_tokens": 900, "output_audio_tokens": 50},
        ),
    ],
)
def test_searches_and_audio_are_priced_as_the_table_does(model, server, name, settings, reply, used):
    server.first(reply)
    assert model(1, settings, name).api.run().score.usage.cost == listed_price(name.partition("/")[2], **used)


def test_a_batch_halves_the_price_of_audio_but_not_of_a_search():
    reply = Response("", input_tokens=10**6, output_tokens=0, tier="batch")
    assert Pricer(System(model="openai/gpt-audio")).cost(reply, {"input_audio_tokens": 10**6}) == 16
    assert Pricer(System(model="anthropic/claude-haiku-4-5")).cost(reply, {"web_searches": 100}) == 1.5


@needs_openinference
def test_an_apps_searches_are_priced(folder, server):
    app_project(folder, server, "def answer(text): return client.responses.create(model='m', input=text).output_text")
    server.first(searching_reply())
    assert folder.api.run().score.usage.cost == listed_price("gpt-5-mini", web_searches=2, storage_searches=1)


def test_a_runnables_searches_are_priced():
    from langchain_core.language_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage

    tokens = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    said = AIMessage("0", usage_metadata=tokens, response_metadata={"model": "claude-haiku-4-5", "usage": SEARCHED})
    project = Project(cases=numbered(1), systems={"app": FakeMessagesListChatModel(responses=[said])})
    assert project.run().score.usage.cost == listed_price("claude-haiku-4-5", web_searches=3)
