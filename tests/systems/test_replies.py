"""What a conversation makes of each turn's answer, and when two runs' conversations can be compared."""

import json

import pytest

from evalstore import Project, Response, System, User
from evalstore.systems.transcripts.replies import read_reply
from harness import EXACT
from server import completion

SCRIPTED = [{"id": "c0", "input": {"turns": ["one", "two", "three"]}, "expected": "three"}]
LOOKUP = [
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "function": {"name": "find", "arguments": "{}"}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "internal"},
    {"role": "assistant", "content": "Sent."},
]


def only_trial(path, function):
    project = Project(path, cases=SCRIPTED, systems={"app": System(python=function, user=User(script="turns"))})
    project.run()
    return project.show("c0", ["app"]).runs[0].trials[0]


def assert_each_turn_looks_up(trial):
    said = [(event["role"][0], event["text"]) for event in trial.events if event["type"] == "message"]
    assert said == [each for text in ("one", "two", "three") for each in (("u", text), ("a", "Sent."))]
    assert [event["type"] for event in trial.events if event["type"] != "span"] == [
        "message",
        "tool_call",
        "tool_result",
        "message",
    ] * 3


@pytest.mark.parametrize(
    ("answer", "output"),
    [
        (lambda chat: LOOKUP, "Sent."),
        (lambda chat: chat + LOOKUP, "Sent."),
        (lambda chat: json.dumps(chat + LOOKUP), "Sent."),
        (lambda chat: Response(chat + LOOKUP, events=LOOKUP), "Sent."),
        (lambda chat: {"messages": chat + LOOKUP}, "Sent."),
        (lambda chat: {"messages": chat + LOOKUP, "team": "post"}, {"text": "Sent.", "team": "post"}),
    ],
)
def test_an_answer_that_is_a_chat_gives_its_turns_calls_and_its_reply(tmp_path, answer, output):
    trial = only_trial(tmp_path, answer)
    assert trial.output == output
    assert_each_turn_looks_up(trial)


@pytest.mark.slow
def test_a_graphs_state_gives_its_turns_calls(tmp_path):
    messages = pytest.importorskip("langchain_core.messages")
    from langchain_core.runnables import RunnableLambda

    call = messages.AIMessage("", tool_calls=[{"id": "1", "name": "find", "args": {}}])
    graph = RunnableLambda(lambda chat: {"messages": messages.convert_to_messages([*chat, call, *LOOKUP[1:]])})
    assert_each_turn_looks_up(only_trial(tmp_path, graph))


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ({"role": "user", "content": "Hi"}, "Hi"),
        ({"type": "ai", "content": "Hi", "tool_calls": []}, "Hi"),
        (
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "?"}, {"type": "text", "text": "Hi"}]},
            "Hi",
        ),
        ({"role": "assistant", "content": None}, ""),
        ({"history": [{"role": "user", "content": "secret"}], "reply": "Hi"}, '{"reply":"Hi"}'),
        ([1, 2], "[1,2]"),
    ],
)
def test_what_the_other_side_hears_of_an_answer(answer, text):
    assert read_reply(answer).text == text


def test_an_earlier_reply_that_was_cut_off_or_refused_counts(model, server):
    folder = model(SCRIPTED, 'user = { script = "turns" }')
    server.script = lambda request: completion("three")
    server.first(completion("on", "length"), completion("tw", "content_filter"))
    usage = folder.api.run().score.usage
    assert (usage.truncated, usage.refused, folder.trial().output) == (1, 1, "three")


def test_the_gate_compares_no_runs_that_met_different_simulated_users(folder, server):
    server.script = lambda request: completion("hello")
    config = (
        f'{EXACT}[systems.app]\npython = "app:reply"\nuser = {{ system = "customer", max_turns = 1 }}\n'
        f'[systems.customer]\nmodel = "vllm/m"\nbase_url = "{server.url}"\nsystem_prompt = "role.md"\n'
    )
    folder.project(SCRIPTED, config, "def reply(chat):\n    return 'three'  # first\n")
    folder.write("role.md", "Be curt.")
    folder.api.run(ref="baseline")
    for name, old, new, verdict in [
        ("app.py", "first", "1st", "ship"),
        ("role.md", "curt", "kind", "inconclusive"),
        ("evalstore.toml", "max_turns = 1", "max_turns = 2", "inconclusive"),
    ]:
        folder.edit(name, old, new)
        folder.api.run(ref="candidate")
        assert folder.api.gate().verdict == verdict
        folder.edit(name, new, old)


@pytest.mark.slow
def test_a_commits_system_meets_todays_simulated_user(folder, server):
    server.script = lambda request: completion("hello")
    config = (
        f'{EXACT}[systems.app]\npython = "app:reply"\nuser = {{ system = "customer", max_turns = 1 }}\n'
        f'[systems.customer]\nmodel = "vllm/m"\nbase_url = "{server.url}"\nsystem_prompt = "role.md"\n'
    )
    folder.project(SCRIPTED, config, "def reply(chat):\n    return 'three'  # first\n")
    folder.write("role.md", "Be curt.")
    folder.commit()
    folder.api.run(ref="baseline")
    folder.write("role.md", "Be kind.")
    folder.edit("evalstore.toml", "max_turns = 1", "max_turns = 2")
    folder.edit("app.py", "first", "1st")
    folder.api.run()
    [step] = folder.api.gate().settle
    assert step.endswith("evalstore decide app --at " + folder.api.score("baseline").info.commit[:12])
    decision = folder.api.decide(at="HEAD")
    assert (decision.verdict, [change.what for change in decision.diff.changed]) == ("ship", ["code"])
    assert folder.read("role.md") == "Be kind."
