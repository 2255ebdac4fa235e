"""OpenAI's Responses API."""

import pytest
from yarl import URL

from evalstore import InputError, RunStopped, System
from evalstore.systems.providers.choice import api_of
from evalstore.systems.providers.responses_request import translated
from vendors import COST, PRICES, Responses, Said

API = Responses()
FUNCTION = {"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}


@pytest.mark.parametrize(
    ("name", "params", "api"),
    [
        ("openai/gpt-5.5-pro-2026-04-23", {}, "responses"),
        ("azure/gpt-5.1-codex-mini", {}, "responses"),
        ("openai/o4-mini-deep-research", {}, "responses"),
        ("openai/gpt-5.6-sol", {}, "chat"),
        ("openai/gpt-5.6-sol", {"reasoning_effort": "max"}, "responses"),
        ("openai/gpt-5.6-sol", {"tools": [FUNCTION]}, "responses"),
        ("openai/gpt-6-luna", {"tools": [FUNCTION], "reasoning_effort": "none"}, "chat"),
        ("openai/gpt-5.4-mini", {"tools": [FUNCTION]}, "chat"),
        ("openai/gpt-5.4-mini", {"tools": [FUNCTION], "reasoning_effort": "low"}, "responses"),
        ("openai/gpt-5.2", {"tools": [FUNCTION], "reasoning_effort": "low"}, "chat"),
        ("openai/gpt-4o", {"tools": [{"type": "web_search"}]}, "responses"),
        ("openai/ft:gpt-4o-mini:law:my-pro-model:1", {}, "chat"),
        ("openai/gemini-2.5-pro", {}, "chat"),
        ("openrouter/gpt-5-pro", {}, "chat"),
    ],
)
def test_it_is_chosen_where_chat_completions_would_refuse(name, params, api):
    assert api_of(System(model=name), URL("http://127.0.0.1/v1"), name.partition("/")[2], params) == api


def test_functions_and_addresses_choose_it_too(model, server):
    base = URL("http://127.0.0.1/v1")
    assert api_of(System(model="openai/gpt-6-sol", tools=["a:b"]), base, "gpt-6-sol", {}) == "responses"
    assert api_of(System(model="openai/gpt-5-pro", api="chat"), base, "gpt-5-pro", {}) == "chat"
    assert api_of(System(model="vllm/m"), base / "responses", "m", {}) == "responses"
    with pytest.raises(InputError, match="api is for providers that speak OpenAI's format"):
        model(settings=API.settings, name="anthropic/m").api.run()


def test_params_in_the_style_of_chat_are_translated():
    schema = {"name": "place", "schema": {"type": "object"}}
    params = {"max_tokens": 9, "reasoning_effort": "low", "reasoning": {"summary": "auto"}, "verbosity": "low", "n": 1}
    params |= {"response_format": {"type": "json_schema", "json_schema": schema}, "tools": [FUNCTION]}
    assert translated(params | {"tool_choice": {"type": "function", "function": {"name": "find"}}}, "it") == {
        "store": False,
        "max_output_tokens": 9,
        "reasoning": {"summary": "auto", "effort": "low"},
        "text": {"format": {"type": "json_schema", **schema}, "verbosity": "low"},
        "tools": [{"type": "function", "name": "find", "parameters": {"type": "object"}, "strict": False}],
        "tool_choice": {"type": "function", "name": "find"},
    }


@pytest.mark.parametrize(
    ("params", "problem"),
    [
        ({"seed": 0}, "has no seed"),
        ({"stop": ["."]}, "has no stop"),
        ({"background": True}, "cannot have background"),
        ({"max_tokens": 1, "max_output_tokens": 2}, "both max_tokens and max_output_tokens"),
    ],
)
def test_no_param_is_dropped_in_silence(params, problem):
    with pytest.raises(InputError, match=problem):
        translated(params, "it")


def test_usage_and_tier_are_priced_and_commentary_is_no_part_of_the_answer(model, server):
    reply = API.whole(Said("0", thought="Hm."), model="gpt-5.4-mini", service_tier="flex")
    reply["output"].insert(1, API.whole(Said("Let me see."))["output"][0] | {"phase": "commentary"})
    reply["usage"]["output_tokens_details"]["reasoning_tokens"] = 60
    server.first(reply)
    folder = model(settings=API.api, name="openai/gpt-5.4-mini")
    folder.api.run()
    assert server.requests[0].body == {
        "model": "gpt-5.4-mini",
        "input": [{"role": "user", "content": "0"}],
        "store": False,
    }
    trial = folder.trial()
    assert (trial.output, trial.reasoning, trial.reasoning_tokens, trial.finish_reason) == ("0", "Hm.", 60, "stop")
    assert trial.cost == pytest.approx((1000 * 0.75 + 100 * 4.5) / 2e6)


def test_each_status_and_each_error_inside_a_200(model, server):
    def failed(code):
        return API.whole(Said("0"), status="failed", error={"code": code, "message": "No."})

    def incomplete(reason):
        return API.whole(Said("part"), status="incomplete", incomplete_details={"reason": reason})

    refusal = API.whole(Said("x"))
    refusal["output"][0]["content"] = [{"type": "refusal", "refusal": "I will not."}]
    replies = [incomplete("max_output_tokens"), incomplete("new"), incomplete("content_filter"), refusal]
    replies += [failed("bio_policy"), failed("image_file_too_large"), failed("server_error")]
    replies += [API.whole(Said("7"), status="in_progress"), API.whole(Said("8"), status="cancelled")]
    server.script = lambda request: replies[int(request.body["input"][0]["content"])]
    folder = model(len(replies), API.settings + "retries = 0", API.model)
    folder.api.run()
    trials = [folder.trial(f"c{at}") for at in range(len(replies))]
    assert [(each.truncated, bool(each.refusal), bool(each.error), each.fault) for each in trials] == [
        *[(True, False, False, None)] * 2,
        *[(False, True, False, None)] * 3,
        (False, False, True, None),
        *[(False, False, True, "network")] * 3,
    ]
    assert [each.cost for each in trials] == [COST] * len(replies)


def test_no_credit_inside_a_200_stops_the_run(model, server):
    server.first(
        API.whole(Said(), status="failed", error={"code": "insufficient_quota", "message": "Pay."}, usage=None)
    )
    with pytest.raises(RunStopped, match="Pay"):
        model(settings=API.settings, name=API.model).api.run()


def test_a_judge_is_asked_through_it(model, server):
    server.script = lambda request: API.whole(Said("VERDICT: pass" if request.body["model"] != "m" else "0"))
    judge = f'[systems.grader]\nmodel = "openai/gpt-5-pro"\nbase_url = "{server.url}/v1"\n{PRICES}'
    scorer = '[scorers.good]\ntype = "judge"\njudge = "grader"\nrubric = "correctness"\n'
    assert model(settings=API.settings + judge + scorer, name=API.model).api.run("app").measures["good"].mean == 1
    assert [request.path for request in server.requests] == ["/v1/responses"] * 2
