"""A system that plays the user of another."""

import json

import pytest

from evalstore import InputError, Project, Response, RunStopped, System, User
from evalstore.systems.users import for_simulator, read_user
from server import completion, failure
from talks import GOALS, SIDES, copies, said, slow


@pytest.mark.parametrize(
    ("own", "user"),
    [
        ("model", "function"),
        ("function", "model"),
        ("async", "service"),
        ("service", "async"),
        slow("async", "command"),
    ],
)
def test_each_kind_of_system_can_play_the_user(talk, own, user):
    folder = talk(own, user)
    folder.api.run()
    trial = folder.trial()
    assert (trial.output, trial.ending) == ("more", "done")
    assert said(trial) == [("u", "hello"), ("a", "hello"), ("u", "more"), ("a", "more")]


def test_a_model_simulator_sees_the_roles_swapped_and_pays_for_itself(talk, server):
    folder = talk("model", "model", "params = { seed = 1 }\n", "params = { seed = 10 }\n")
    folder.api.run(repeats=2, concurrency=1)
    own, users = (
        [each.body for each in server.requests if each.body["model"] == name] for name in ("echo", "customer")
    )
    assert [message["role"] for message in users[2]["messages"]] == ["system", "user", *["assistant", "user"] * 2]
    assert users[0]["messages"][0]["content"].endswith("Your goal: a refund\nYour persona: curt\nYour plan: gold")
    assert "refund" not in json.dumps(own)
    assert [body["seed"] for body in own + users] == [1, 1, 2, 2, 10, 10, 10, 11, 11, 11]
    trial = folder.trial()
    assert (trial.input_tokens, trial.cost, trial.model_calls) == (2000, 0.002, 2)
    assert (trial.simulator_input_tokens, trial.simulator_cost, trial.simulator_model_calls) == (3000, 0.003, 3)


def test_a_simulators_own_prompts_stand_for_the_input(talk, server):
    folder = talk("function", "model", users_settings='system_prompt = "role.md"\nprompt = "goal.md"\n')
    folder.write("role.md", "Be {{ persona }}.")
    folder.write("goal.md", "You want {{ input.goal }}.")
    folder.api.run()
    system, opening = server.requests[0].body["messages"]
    assert system["content"].endswith("[DONE].\n\nBe curt.")
    assert opening["content"] == "You want a refund."


@pytest.mark.parametrize(("user", "name"), [("function", "goal"), ("function", "input"), (None, "turns")])
def test_no_prompt_of_the_system_can_name_what_is_the_users(talk, server, user, name):
    folder = talk("model", user, 'system_prompt = "role.md"\n')
    folder.write("role.md", f"{{{{ {name} }}}}")
    with pytest.raises(InputError, match=f"case \"c0\": '{name}' is undefined"):
        folder.api.run()
    assert not server.requests
    folder.write("role.md", "They have {{ plan }}.")
    folder.api.run()
    assert server.requests[-1].body["messages"][0] == {"role": "system", "content": "They have gold."}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *((text, "") for text in ("[DONE]", "DONE", "**DONE**", "`[done]`.", "<Done>", "###DONE###", '"[ DONE ]"', "")),
        ("Thanks! [DONE]", "Thanks!"),
        ("Thanks. DONE.", "Thanks."),
        ("Thanks\nDONE", "Thanks"),
        ("thanks **DONE**", "thanks"),
        ("Thank you, DONE", "Thank you,"),
        ("Thanks! [DONE] Bye.", "Thanks! Bye."),
        ("[DONE] Bye", "Bye"),
        ("Bye\n[DONE]\nThe goal is met.", "Bye\n\nThe goal is met."),
        *((text, None) for text in ("Done.", "I want this DONE", "DONE already, and now?", "Is [done] a tag?", "?")),
    ],
)
def test_how_a_simulator_says_that_it_is_done(text, words):
    assert read_user(text) == ((text, False) if words is None else (words, True))
    assert not read_user(for_simulator(text))[1]


@pytest.mark.parametrize("reply", ["[DONE]", "[**DONE**]", ""])
def test_the_system_cannot_end_the_conversation(tmp_path, reply):
    system = System(python=lambda chat: reply, user=User(system=lambda chat: chat[-1]["content"], max_turns=3))
    project = Project(tmp_path, cases=GOALS, systems={"app": system})
    project.run()
    trial = project.show("c0", ["app"]).runs[0].trials[0]
    assert (trial.ending, trial.output, len(trial.events)) == ("max_turns", reply, 6)


def test_a_simulators_outage_is_unknown_and_can_be_retried(talk, server):
    folder = talk("model", "model")
    server.first(completion("hello"), completion("hi"), failure(400, "too long"))
    folder.api.run()
    trial = folder.trial()
    assert (trial.fault, trial.cost, trial.simulator_cost) == ("network", 0.001, 0.001)
    folder.api.run(retry_errors="app")
    assert folder.trial().output == "more"


def test_the_simulators_cost_counts_toward_the_limit(talk, server):
    folder = talk("model", "model", cases=copies(GOALS, 6))
    with pytest.raises(RunStopped, match=r"\$0.01 spent"):
        folder.api.run(max_cost=0.012)
    assert len(server.requests) == 10
    folder.api.run(resume=True, max_cost=1)
    assert len(server.requests) == 30


@pytest.mark.slow
def test_a_change_to_the_simulator_is_a_change_to_the_run(talk):
    folder = talk("model", "function")
    folder.api.run(ref="before")
    folder.api.run(reuse="before")
    assert folder.trial().reused
    assert folder.api.status().never_run == []
    for name, old, new, detail in [
        ("app.py", '"hello"', '"hi"', "app.py"),
        ("evalstore.toml", "max_turns = 4", "max_turns = 5", "max_turns 4 → 5"),
        ("evalstore.toml", "app:customer", "app:customer_async", "python app:customer → app:customer_async"),
    ]:
        folder.edit(name, old, new)
        changes = next(each.changed for each in folder.api.status().refs if each.ref == "before")
        assert "has changed" in folder.api.run(reuse="before").notes[0]
        for found in (changes, folder.api.diff("before", "app").changed):
            assert ("simulated user", detail) in [(each.what, each.detail) for each in found]
        folder.edit(name, new, old)


@pytest.mark.slow
def test_a_simulator_that_no_hash_can_see_needs_a_version_of_its_own(talk):
    folder = talk("model", "service", 'version = "1"\n')
    folder.api.run()
    assert "behind a service for its simulated user" in folder.api.run(reuse="app").notes[0]
    talk("model", "service", users_settings='version = "1"\n').api.run()
    folder.api.run(reuse="app")
    assert folder.trial().reused


@pytest.mark.slow
def test_a_sweep_varies_the_user(talk):
    sweep = talk("model", "function").api.sweep("app", {"user.max_turns": [1, 2]})
    assert [talk("model").trial(run=each.name).output for each in sweep.variants] == ["hello", "more"]


def test_each_turns_events_are_in_order_and_a_simulators_are_its_own(tmp_path):
    def traced(chat):
        call = {"type": "model_call", "span": "s1", "start": 0, "input_tokens": 1, "output_tokens": 1}
        return Response("hi", events=[*chat, call], input_tokens=1, output_tokens=1, latency=2)

    system = System(python=traced, user=User(system=traced, max_turns=2))
    project = Project(tmp_path, cases=GOALS, systems={"app": system})
    project.run()
    trial = project.show("c0", ["app"]).runs[0].trials[0]
    assert [event.get("role") or (event["span"], event["start"]) for event in trial.events] == [
        *("user", ("s1", 0), "assistant"),
        *("user", ("2.s1", 2), "assistant"),
    ]
    assert (trial.input_tokens, trial.simulator_input_tokens, len(trial.simulator_events)) == (2, 2, 4)


@pytest.mark.slow
def test_a_simulator_that_ends_the_process_is_not_the_systems_failure(talk):
    folder = talk("function", "crashes")
    folder.write("app.py", f"{SIDES}\n    def crashes(chat):\n        return 'hi' if len(chat) == 2 else os.abort()\n")
    folder.cli("run")
    assert (folder.trial().fault, folder.trial().error.partition(" ended")[0]) == ("network", "the simulated user")


def test_a_simulator_without_a_key_stops_the_run(talk, server):
    folder = talk("model", "model")
    server.script = lambda request: failure(401, "bad key")
    with pytest.raises(RunStopped, match=r"the simulated user failed.*bad key"):
        folder.api.run()


@pytest.mark.parametrize("imports, is_free", [("import re", True), ("import urllib.request", False)])
def test_a_simulated_user_that_can_reach_no_model_is_free(folder, imports, is_free):
    config = '[systems.app]\npython = "app:reply"\nuser = { system = "user" }\n[systems.user]\npython = "user:talk"\n'
    app = "from evalstore import Response\ndef reply(chat):\n    return Response('Hi', cost=0.01)\n"
    folder.project(copies(GOALS, 3), config, app)
    folder.write("user.py", f"{imports}\ndef talk(chat):\n    return '[DONE]' if len(chat) > 2 else 'Hello'\n")
    if is_free:
        folder.api.run("app", max_cost=1)
        assert {(row["cost"], row["simulator_cost"]) for row in folder.api.results("app").rows()} == {(0.01, 0)}
    else:
        with pytest.raises(RunStopped, match="a message of the simulated user came with no known cost"):
            folder.api.run("app", max_cost=1)
