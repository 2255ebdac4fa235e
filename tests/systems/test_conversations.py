"""A system that has a user: a script, or another system."""

import asyncio
import json
import signal
import sys
import threading
from collections import Counter
from functools import partial

import pytest

from evalstore import Exact, InputError, Project, Response, RunStopped, System, User, init
from evalstore.systems.transcripts.events import whole_answer
from evalstore.systems.users import for_simulator, read_user
from harness import EXACT, wait_until
from sdk_apps import INPUT, OUTPUT, app_project
from server import completion, failure

SCRIPTED = [{"id": "c0", "input": {"turns": ["one", "two", "three"], "plan": "gold"}, "expected": "three"}]
GOALS = [{"id": "c0", "input": {"goal": "a refund", "persona": "curt", "plan": "gold"}, "expected": "more"}]
SCRIPT = 'user = { script = "turns" }\n'
SIMULATED = 'user = { system = "customer", max_turns = 4 }\n'
BODY = 'body = { messages = "{{ messages }}" }\noutput = "reply"\n'
PRICES = "prices = { input = 1, output = 0 }\nretries = 0\n"
SIDES = """
    import os, time
    from evalstore import Response

    def echo(chat):
        return chat[-1]["content"]

    async def echo_async(chat):
        return echo(chat)

    def customer(chat):
        return {2: "hello", 4: "more"}.get(len(chat), "Thanks! [DONE]")

    async def customer_async(chat):
        return customer(chat)

    def paid(chat):
        if len(chat) > 1:
            return time.sleep(5) if os.path.exists("hang") else 1 / 0
        return Response("first", input_tokens=10, output_tokens=1, cost=0.5)

    def leaves(chat):
        return "hello" if len(chat) == 2 else time.sleep(5) if os.path.exists("hang") else 1 / 0
"""
FILTER = "import json, sys, app; print(getattr(app, sys.argv[1])(json.load(sys.stdin)))"
slow = partial(pytest.param, marks=pytest.mark.slow)


@pytest.fixture
def talk(folder, server):
    """Makes a project whose system `app` and, if given, simulator `customer` are of these kinds."""

    def script(request):
        chat = request.body["messages"]
        is_customer = "customer" in (request.body.get("model"), request.path[1:])
        text = {2: "hello", 4: "more"}.get(len(chat), "Thanks! [DONE]") if is_customer else chat[-1]["content"]
        return completion(text) if "model" in request.body else {"reply": text}

    def table(kind, name):
        kinds = {
            "model": f'model = "vllm/{name}"\nbase_url = "{server.url}/v1"\n{PRICES}',
            "function": f'python = "app:{name}"\n',
            "async": f'python = "app:{name}_async"\n',
            "command": f"command = {json.dumps([sys.executable, '-c', FILTER, name])}\n",
            "service": f'http = "{server.url}/{name}"\n{BODY}',
        }
        return kinds.get(kind, f'python = "app:{kind}"\n')

    def make(own, user=None, settings="", users_settings="", cases=None):
        server.script = script
        config = f"{EXACT}[systems.app]\n{table(own, 'echo')}{settings}{SIMULATED if user else SCRIPT}"
        if user:
            config += f"[systems.customer]\n{table(user, 'customer')}{users_settings}"
        source = SIDES.replace("from evalstore import Response", "") if "command" in (own, user) else SIDES
        return folder.project(cases or (GOALS if user else SCRIPTED), config, source)

    return make


def said(trial):
    return [(event["role"][0], event["text"]) for event in trial.events if event["type"] == "message"]


def copies(cases, count):
    return [cases[0] | {"id": f"c{n}", "input": cases[0]["input"] | {"n": n}} for n in range(count)]


@pytest.mark.parametrize("kind", ["model", "function", "async", slow("command"), "service"])
def test_each_kind_of_system_follows_a_script(talk, kind):
    folder = talk(kind)
    folder.api.run()
    trial = folder.trial()
    assert (trial.output, trial.ending) == ("three", "script")
    assert said(trial) == [(role, text) for text in ("one", "two", "three") for role in "ua"]
    assert [event["id"] for event in trial.events] == [f"e{n}" for n in range(1, 7)]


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


def test_a_service_gets_the_last_message_and_an_id_for_each_conversation(folder, server):
    server.script = lambda request: {"reply": request.body["text"]}
    body = 'body = { text = "{{ message }}", session = "{{ conversation }}" }\noutput = "reply"\n'
    folder.project(SCRIPTED, f'{EXACT}[systems.app]\nhttp = "{server.url}"\n{body}{SCRIPT}')
    folder.api.run(repeats=2, concurrency=1)
    folder.api.run()
    assert [each.body["text"] for each in server.requests] == ["one", "two", "three"] * 3
    sessions = [each.body["session"] for each in server.requests]
    assert [sessions.count(each) for each in set(sessions)] == [3, 3, 3]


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


@pytest.mark.parametrize("script", [None, [], "one", ["one", " "], ["one", 2], [{"role": "assistant", "content": "x"}]])
def test_a_bad_script_is_refused_before_any_call(talk, server, script):
    bad = {"id": "bad", "input": {"other": 1} if script is None else {"turns": script}, "expected": "x"}
    with pytest.raises(InputError, match='the case "bad"'):
        talk("model", cases=[*SCRIPTED, bad]).api.run()
    assert not server.requests


@pytest.mark.parametrize(
    ("user", "problem"),
    [
        ("{}", "either script"),
        ('{ script = "turns", system = "app" }', "either script"),
        ('{ system = "nobody" }', 'no system "nobody"'),
        ('{ system = "app" }', "have a user itself"),
        ('{ script = "turns", max_turns = 0 }', "max_turns must"),
    ],
)
def test_a_bad_user_is_refused(folder, user, problem):
    with pytest.raises(InputError, match=problem):
        folder.project(SCRIPTED, f'[systems.app]\npython = "app:echo"\nuser = {user}\n', SIDES).api.run()


@pytest.mark.parametrize("hangs", [False, slow(True)])
def test_a_failure_keeps_the_turns_before_it_and_is_its_own_sides(talk, monkeypatch, hangs):
    folder = talk("paid", "function", "timeout = 0.2\n")
    monkeypatch.chdir(folder.path)
    folder.write("hang" if hangs else "other", "")
    folder.api.run()
    trial, error = folder.trial(), "timed out after 0.2 s" if hangs else "ZeroDivisionError: division by zero"
    assert (trial.error, trial.fault, trial.input_tokens, trial.cost) == (error, None, 10, 0.5)
    assert said(trial) == [("u", "hello"), ("a", "first"), ("u", "more")]
    talk("paid", "leaves", users_settings="timeout = 0.2\n").api.run()
    trial = folder.trial()
    assert (trial.error, trial.fault, trial.output) == (f"the simulated user failed: {error}", "network", None)
    assert (trial.cost, trial.unpriced_attempts, said(trial)) == (0.5, None, [("u", "hello"), ("a", "first")])
    assert trial.latency < 0.1


@pytest.mark.slow
def test_the_time_limit_is_for_each_turn(tmp_path):
    async def slow(chat):
        await asyncio.sleep(0.1)
        return Response("ok", input_tokens=5, output_tokens=1, cost=1) if len(chat) > 1 else "a greeting"

    system = System(python=slow, user={"script": "turns"}, timeout=0.4)
    project = Project(tmp_path, cases=[{"id": "c0", "input": list("abcdef")}], systems={"app": system})
    asyncio.run(project.arun())
    trial = project.show("c0", ["app"]).runs[0].trials[0]
    assert (trial.output, trial.input_tokens, trial.cost) == ("ok", 25, 5)
    assert trial.latency > 0.55


def test_only_the_turn_that_failed_is_asked_again(talk, server):
    folder = talk("model")
    folder.edit("evalstore.toml", "retries = 0", "retries = 1")
    server.first(completion("one"), failure(503, headers={"retry-after": "0"}))
    folder.api.run()
    assert [each.text for each in server.requests] == ["one", "two", "two", "three"]
    assert (folder.trial().attempts, folder.trial().input_tokens) == (2, 3000)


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


def test_a_batch_is_refused(talk):
    with pytest.raises(InputError, match="each turn of a conversation"):
        talk("model").api.run(batch=True)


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
def test_a_kill_loses_only_the_conversations_in_flight(talk, server):
    folder, held = talk("model", settings="concurrency = 2\n", cases=copies(SCRIPTED, 8)), threading.Event()
    usual = server.script

    def script(request):
        if len(server.requests) > 12 and request.text == "two":
            held.wait(20)
        return usual(request)

    server.script = script
    with folder.start("run") as process:
        wait_until(lambda: sum(each.text == "two" for each in server.requests[12:]) >= 2)
        process.send_signal(signal.SIGKILL)
    finished = sum(each.text == "three" for each in server.requests)
    held.set()
    server.requests.clear()
    assert folder.api.run(resume=True).resumed == finished >= 3
    assert len(server.requests) == 3 * (8 - finished)


@pytest.mark.slow
def test_a_simulator_that_ends_the_process_is_not_the_systems_failure(talk):
    folder = talk("function", "crashes")
    folder.write("app.py", f"{SIDES}\n    def crashes(chat):\n        return 'hi' if len(chat) == 2 else os.abort()\n")
    folder.cli("run")
    assert (folder.trial().fault, folder.trial().error.partition(" ended")[0]) == ("network", "the simulated user")


@pytest.mark.slow
def test_a_runnable_gets_its_system_prompt_and_the_chat(folder):
    pytest.importorskip("langchain_core")
    source = """
        from langchain_core.messages import AIMessage
        from langchain_core.runnables import RunnableLambda

        chain = RunnableLambda(lambda chat: AIMessage(f"{chat[0]['content']} {len(chat)}"))
    """
    folder.write("role.md", "{{ plan }}")
    config = f'{EXACT}[systems.app]\npython = "app:chain"\nsystem_prompt = "role.md"\n{SCRIPT}'
    folder.project(SCRIPTED, config, source).api.run()
    assert [text for role, text in said(folder.trial()) if role == "a"] == ["gold 2", "gold 4", "gold 6"]


def test_a_dry_run_counts_every_turn_of_both_sides(talk, server):
    folder = talk("model", "model")
    plan = folder.api.dry_run()
    assert "refund" in str(plan.request["user"]) and "refund" not in str(plan.request["body"])
    # Each side's four requests repeat 0 to 3 exchanges of 350 tokens, at $1 for a million.
    assert 2 * 2100e-6 < plan.estimated_cost < 2 * 2100e-6 + 1000e-6 and not server.requests
    usage = folder.api.run().score.usage
    assert (usage.cost, usage.simulator.known_cost, usage.simulator.input_tokens) == (0.002, 0.003, 3000)
    assert folder.api.dry_run().estimated_cost == pytest.approx(0.005)


def test_init_makes_conversations_of_lists_of_turns(folder, server):
    rows = [
        {"id": n, "context": "A shop", "turns": [f"What is {n}?", "Twice that?"], "reference": [str(n), str(2 * n)]}
        for n in (1, 2)
    ]
    first = init(folder.path, source=folder.write("questions.jsonl", rows)).first
    assert first.messages == [("system", "Context: A shop"), ("user", "What is 1?"), ("user", "Twice that?")]
    assert first.expected == "2"
    folder.edit("evalstore.toml", "user =", f'base_url = "{server.url}/v1"\nuser =')
    folder.api.run()
    assert sorted(len(each.body["messages"]) for each in server.requests) == [2, 2, 4, 4]


def test_mt_bench_runs_as_conversations_of_two_turns(folder, server, data):
    init(folder.path, source=data / "case-files/mt-bench/question.jsonl")
    folder.edit("evalstore.toml", "user =", f'base_url = "{server.url}/v1"\nuser =')
    folder.api.run()
    assert Counter(len(each.body["messages"]) for each in server.requests) == {1: 80, 3: 80}
    assert folder.trial("81", "candidate").output.startswith("Rewrite your previous response.")


@pytest.mark.slow
def test_a_cluster_holds_conversations(talk):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        for own, user in [("model", "model"), ("function", "model"), ("paid", "function")]:
            folder = talk(own, user)
            folder.api.run(cluster=cluster.scheduler_address, max_cost=1 if own == "model" else None)
            trial = folder.trial()
            assert said(trial)[2] == ("u", "more")
            assert (trial.cost, trial.ending) == {"model": (0.002, "done"), "paid": (0.5, None)}.get(
                own, (None, "done")
            )


def test_a_model_uses_its_tools_within_a_conversation(talk, server):
    folder = talk("model", "model", 'tools = ["shop:find"]\ntool_results = "found"\n')
    folder.write("shop.py", "def find(number: int):\n    return 'real'\n")
    folder.write("cases.jsonl", [GOALS[0] | {"input": {"goal": "a refund", "found": {"find": "canned"}}}])
    call = {"id": "t1", "type": "function", "function": {"name": "find", "arguments": '{"number": 7}'}}
    server.first(completion("hello"), completion(None, "tool_calls", tool_calls=[call]), completion("It is lost."))
    folder.api.run()
    trial = folder.trial()
    assert [event.get("role") or event["type"] for event in trial.events] == [
        *("user", "tool_call", "tool_result", "assistant"),
        *("user", "assistant"),
    ]
    assert (trial.model_calls, trial.simulator_model_calls, trial.cost) == (3, 3, 0.003)
    own, users = (
        [each.body for each in server.requests if each.body["model"] == name] for name in ("echo", "customer")
    )
    assert [each["role"] for each in own[-1]["messages"]] == ["user", "assistant", "tool", "assistant", "user"]
    assert "canned" in json.dumps(own[-1]) and "canned" not in json.dumps(users)


def test_a_limit_on_cost_ends_a_long_conversation_between_turns(tmp_path):
    calls = []

    def dear(chat):
        calls.append(chat)
        return Response("more", cost=1)

    project = Project(tmp_path, cases=GOALS, systems={"app": System(python=dear, user=User(system=dear, max_turns=50))})
    with pytest.raises(RunStopped, match="would exceed the limit"):
        project.run(max_cost=7.5)
    assert 6 <= len(calls) <= 7


def test_a_simulator_without_a_key_stops_the_run(talk, server):
    folder = talk("model", "model")
    server.script = lambda request: failure(401, "bad key")
    with pytest.raises(RunStopped, match=r"the simulated user failed.*bad key"):
        folder.api.run()


def test_conversations_that_end_alike_are_not_the_same_answer(tmp_path):
    def saying(first):
        return System(python=lambda chat: first if len(chat) == 1 else "three", user={"script": "turns"})

    def prefers_kind(prompt):
        return f"VERDICT: {'first' if prompt.index('Welcome') < prompt.index('Go away') else 'second'}"

    systems = {"kind": saying("Welcome"), "again": saying("Welcome"), "rude": saying("Go away"), "judge": prefers_kind}
    project = Project(tmp_path, cases=SCRIPTED, systems=systems, scorers={"correct": Exact()})
    for name in ("kind", "again", "rude"):
        project.run(name)
    assert project.pairwise("rude", "kind", judge="judge").wins == 1
    project.overrule("kind", "c0", "fail", note="too kind", author="tester")
    runs = project.opened().runs.resolve_all(["kind", "again", "rude"])
    keys = [next(Exact().each_answer(run, run.dataset, [True])).label_key for run in runs]
    assert keys[0] == keys[1] != keys[2]
    assert project.score("kind").measures["correct"].mean == 0
    assert project.score("rude").measures["correct"].mean == 1


@pytest.mark.slow
@pytest.mark.parametrize(("own", "user"), [("echo", "customer_async"), ("echo_async", "customer")])
def test_traced_calls_belong_to_their_turn_and_their_side(folder, server, own, user):
    code = """
        def echo(chat):
            return ask(chat[-1]["content"])

        async def echo_async(chat):
            return await aask(chat[-1]["content"])

        def customer(chat, input):
            return str(int(ask("500")) - 500 + input["n"] + len(chat))

        async def customer_async(chat, input):
            return str(int(await aask("500")) - 500 + input["n"] + len(chat))
    """
    settings = f'user = {{ system = "customer", max_turns = 2 }}\n[systems.customer]\npython = "app:{user}"\n'
    app_project(folder, server, code, copies(GOALS, 6), settings).edit("evalstore.toml", "app:answer", f"app:{own}")
    folder.api.run(max_cost=1)
    for n in range(6):
        trial = folder.trial(f"c{n}")
        steps = [event.get("text") or event["input_tokens"] for event in trial.events]
        assert steps == [str(n + 2), n + 102, str(n + 2), str(n + 4), n + 104, str(n + 4)]
        assert (trial.model_calls, trial.input_tokens) == (2, 2 * n + 206)
        assert (trial.simulator_model_calls, trial.simulator_input_tokens) == (2, 1200)
        assert trial.simulator_cost == pytest.approx(1200 * INPUT + 14 * OUTPUT)


def test_a_traced_tool_call_is_in_the_whole_answer_once():
    call, span = {"type": "tool_call", "name": "find"}, {"type": "span", "kind": "tool", "name": "find"}
    [once, *others] = (whole_answer("ok", "script", events) for events in ([call], [span], [span, call]))
    assert others == [once, once]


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
