from itertools import repeat

import pytest
from langchain_core.language_models import GenericFakeChatModel, ParrotFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda

import evalstore
from evalstore import Project, System
from harness import numbered


def fake(name, text="0", **fields):
    usage = {"input_tokens": 1_000_000, "output_tokens": 0, "total_tokens": 1_000_000}
    reply = AIMessage(text, usage_metadata=usage, response_metadata={"model_name": name}, **fields)
    return GenericFakeChatModel(messages=repeat(reply))


def trial_of(system, root="."):
    project = Project(root, cases=numbered(1), systems={"app": system})
    project.run()
    return project.show("c0", ["app"]).runs[0].trials[0]


def test_the_example_runs_with_its_usage(folder):
    evalstore.init(folder.path, "langchain")
    score = folder.api.run().score
    assert (score.measures["correct"].passed, score.usage.input_tokens, score.usage.cost) == (1, 48, None)


def test_each_model_in_a_chain_is_counted_at_its_own_price():
    trial = trial_of(fake("gpt-4o-mini") | RunnableLambda(lambda message: message.content) | fake("gpt-4o"))
    assert (trial.output, trial.input_tokens, trial.model) == ("0", 2_000_000, "gpt-4o + gpt-4o-mini")
    assert trial.cost == pytest.approx(2.65)


def test_a_chain_with_one_unknown_price_has_no_cost():
    assert trial_of(fake("gpt-4o") | RunnableLambda(lambda message: message.content) | fake("unheard-of")).cost is None


def test_a_chat_model_gets_the_prompts_messages(folder):
    folder.write("p.md", "Q: {{ input }}")
    assert trial_of(System(python=ParrotFakeChatModel(), prompt="p.md"), folder.path).output == "Q: 0"


def test_tool_calls_are_kept():
    model = fake("m", "", tool_calls=[{"name": "find", "args": {"a": 1}, "id": "1"}])
    assert trial_of(model).output["tool_calls"] == [{"name": "find", "arguments": {"a": 1}}]


def replying(about, given=None, written=None):
    usage = {"input_tokens": 1000, "output_tokens": 1000, "total_tokens": 2000}
    usage |= {"input_token_details": given or {}, "output_token_details": written or {}}
    return GenericFakeChatModel(messages=repeat(AIMessage("0", usage_metadata=usage, response_metadata=about)))


def test_each_integrations_details_are_priced():
    writes = {"cache_creation": 0, "ephemeral_5m_input_tokens": 600, "ephemeral_1h_input_tokens": 400}
    trial = trial_of(replying({"model_name": "claude-opus-5-5", "usage": {"speed": "fast"}}, writes))
    assert (trial.cache_write_tokens, trial.cost) == (1000, pytest.approx(2 * (0.003 + 0.0032 + 0.02)))
    flex = {"model_name": "gpt-5.4-mini", "service_tier": "flex"}
    trial = trial_of(replying(flex, {"flex_cache_read": 1000, "flex": 0}, {"flex_reasoning": 900}))
    assert (trial.cached_tokens, trial.reasoning_tokens, trial.cost) == (1000, 900, pytest.approx(0.0022875))
    assert trial_of(replying({"model_name": "a/b", "token_usage": {"cost": 0.5}})).cost == 0.5
    only_in_total = {"prompt_tokens": 1000, "completion_tokens": 1000, "total_tokens": 2500}
    assert trial_of(replying({"token_usage": only_in_total})).output_tokens == 1500


def test_a_reply_that_was_cut_off_filtered_or_broken_off_is_known_as_such():
    cut_off = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    assert trial_of(replying(cut_off)).truncated
    assert trial_of(replying({"finish_reason": "SAFETY"})).refusal == "SAFETY"
    broken = replying({"finish_reason": "error"})
    for chain in (
        broken,
        broken | RunnableLambda(lambda message: message.content) | fake("m"),
        broken | RunnableLambda(len),
    ):
        assert trial_of(System(python=chain, retries=0)).fault == "network"


def test_a_chain_that_fails_keeps_the_cost_of_its_calls():
    trial = trial_of(fake("gpt-4o-mini") | RunnableLambda(lambda message: 1 / 0))
    assert (trial.error, trial.fault, trial.cost) == ("ZeroDivisionError: division by zero", None, 0.15)


@pytest.mark.parametrize(
    "state, output",
    [
        ({}, "No idea"),
        ({"topic": "capitals", "notes": None}, "No idea"),
        ({"steps": 2}, {"text": "No idea", "steps": 2}),
        ({"structured_response": {"city": "Rome"}}, {"city": "Rome"}),
    ],
)
def test_a_graphs_answer_is_without_its_question(state, output):
    graph = RunnableLambda(lambda given: {"messages": [HumanMessage(given["messages"]), AIMessage("No idea")], **state})
    cases = [{"id": "c0", "input": {"messages": "Paris or Rome?", "topic": "capitals"}}]
    project = Project(".", cases=cases, systems={"app": graph})
    project.run()
    assert project.show("c0", ["app"]).runs[0].trials[0].output == output
