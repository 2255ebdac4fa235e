from itertools import repeat

import pytest
from langchain_core.language_models import GenericFakeChatModel, ParrotFakeChatModel
from langchain_core.messages import AIMessage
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
    return project.show("c0").runs[0].trials[0]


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
