"""A system that has a user: a script, or another system."""

import asyncio
import json
import signal
import threading
from collections import Counter

import pytest

from evalstore import Exact, InputError, Project, Response, RunStopped, System, User, init
from evalstore.systems.transcripts.events import whole_answer
from harness import EXACT, wait_until
from sdk_apps import INPUT, OUTPUT, app_project
from server import completion, failure
from talks import GOALS, SCRIPT, SCRIPTED, SIDES, copies, said, slow


@pytest.mark.parametrize("kind", ["model", "function", "async", slow("command"), "service"])
def test_each_kind_of_system_follows_a_script(talk, kind):
    folder = talk(kind)
    folder.api.run()
    trial = folder.trial()
    assert (trial.output, trial.ending) == ("three", "script")
    assert said(trial) == [(role, text) for text in ("one", "two", "three") for role in "ua"]
    assert [event["id"] for event in trial.events] == [f"e{n}" for n in range(1, 7)]


def test_a_service_gets_the_last_message_and_an_id_for_each_conversation(folder, server):
    server.script = lambda request: {"reply": request.body["text"]}
    body = 'body = { text = "{{ message }}", session = "{{ conversation }}" }\noutput = "reply"\n'
    folder.project(SCRIPTED, f'{EXACT}[systems.app]\nhttp = "{server.url}"\n{body}{SCRIPT}')
    folder.api.run(repeats=2, concurrency=1)
    folder.api.run()
    assert [each.body["text"] for each in server.requests] == ["one", "two", "three"] * 3
    sessions = [each.body["session"] for each in server.requests]
    assert [sessions.count(each) for each in set(sessions)] == [3, 3, 3]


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


def test_a_batch_is_refused(talk):
    with pytest.raises(InputError, match="each turn of a conversation"):
        talk("model").api.run(batch=True)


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


@pytest.mark.parametrize("user", ["model", None])
def test_a_dry_run_and_a_decision_count_each_message_as_a_call(talk, server, user):
    folder = talk("model", user)
    plan = folder.api.dry_run("app")
    folder.api.run("app", ref="baseline")
    made = len(server.requests)
    assert (plan.calls, plan.most_calls) == ((3, 8) if user else (made, made))
    talk("model", user, "version = 2\n")
    notices = []
    decision = folder.api.decide("app", against="baseline", max_repeats=1, notify=notices.append)
    assert decision.calls == len(server.requests) - made > 1
    assert f"at most {plan.most_calls} calls" in notices[0]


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
