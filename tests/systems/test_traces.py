"""Unchanged apps on the real SDKs, against a server that counts their tokens."""

import textwrap
import threading

import pytest

import evalstore
from evalstore import RunStopped
from evalstore.render.usage import usage_rows
from harness import EXACT, numbered
from sdk_apps import CHAT_MODEL, INPUT, OUTPUT, app_project, counting, needs_openinference, rows_of, usage_in
from server import completion, failure

pytestmark = needs_openinference
ANTHROPIC = """\
import anthropic
client = anthropic.Anthropic(base_url="{url}", api_key="none")
def request(text):
    return dict(model="claude-haiku-4-5", max_tokens=9, messages=[dict(role="user", content=text)])
"""
TWO_CALLS = {
    "sync": "def answer(text):\n    return ask(ask(text))",
    "async": "import asyncio\nasync def answer(text):\n    return (await asyncio.gather(aask(text), aask(text)))[0]",
    "to_thread": "import asyncio\nasync def answer(text):\n    return await asyncio.to_thread(ask, await aask(text))",
    "thread": """
        import threading
        def answer(text):
            (thread := threading.Thread(target=ask, args=[text])).start()
            thread.join()
            return ask(text)
    """,
    "shared pool": """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(2)
        def answer(text):
            return list(pool.map(ask, [text, text]))[0]
    """,
}


def run(folder, **options):
    folder.api.run("app", **options)
    return rows_of(folder)


def events_of(row, kind):
    return [event for event in row["events"] if event["type"] == kind]


@pytest.mark.parametrize("way", TWO_CALLS)
@pytest.mark.slow
def test_each_trial_has_the_tokens_that_the_server_counted_for_it(folder, server, way):
    cases = 32 if way in ("sync", "async") else 6
    app_project(folder, server, TWO_CALLS[way], cases, "concurrency = 32")
    if cases == 32:
        # No reply comes before all 32 trials are in flight.
        asked, everyone = set(), threading.Event()

        def together(request):
            asked.add(request.text)
            if len(asked) == 32:
                everyone.set()
            assert everyone.wait(20)
            return counting(request)

        server.script = together
    rows = run(folder)
    assert [usage_in(row) for row in rows] == [(2, 2 * (100 + n), 14) for n in range(cases)]
    assert [row["cost"] for row in rows] == pytest.approx([2 * ((100 + n) * INPUT + 7 * OUTPUT) for n in range(cases)])
    call = events_of(rows[5], "model_call")[0]
    assert (call["messages"], call["output"]["content"]) == ([{"role": "user", "content": "5"}], "5")
    assert (call["model"], call["cost"]) == ("gpt-4o-mini", pytest.approx(rows[5]["cost"] / 2))
    assert 0 <= call["start"] < call["start"] + call["seconds"] <= rows[5]["latency"] + 0.001


@pytest.mark.slow
def test_streams_responses_and_embeddings_are_priced_each_by_its_model(folder, server):
    code = """
        def answer(text):
            client.models.list()
            list(client.chat.completions.create(**request(text), stream=True, stream_options=dict(include_usage=True)))
            client.embeddings.create(model="text-embedding-3-small", input=text)
            list(client.responses.create(model="gpt-4o-mini", input=text, stream=True))
            return client.responses.create(model="gpt-4o", input=text).output_text
    """
    [row] = run(app_project(folder, server, code))
    assert usage_in(row) == (4, 400, 21)
    assert row["cost"] == pytest.approx(2 * (100 * INPUT + 7 * OUTPUT) + 100 * 0.02e-6 + 100 * 2.5e-6 + 7 * 10e-6)
    calls = events_of(row, "model_call")
    assert [call["messages"][-1]["content"] for call in calls] == ["0"] * 4
    assert [call.get("output", {}).get("content") for call in calls] == ["0", None, "0", "0"]


@pytest.mark.slow
def test_anthropics_calls_count_once_beside_the_sdks_own_spans(folder, server):
    code = """
        def answer(text):
            list(client.messages.create(**request(text), stream=True))
            with client.messages.stream(**request(text)) as stream:
                stream.get_final_text()
            return client.messages.create(**request(text)).content[0].text
    """
    [row] = run(app_project(folder, server, code, head=ANTHROPIC))
    assert (usage_in(row), row["cached_tokens"]) == ((3, 300, 21), 150)
    assert row["cost"] == pytest.approx(3 * (50 * 1e-6 + 50 * 0.1e-6 + 7 * 5e-6))
    assert [event["type"] for event in row["events"]] == ["model_call"] * 3


@pytest.mark.parametrize("reading", ["list(stream)", "next(stream)"])
@pytest.mark.slow
def test_a_stream_without_usage_leaves_the_cost_unknown_and_keeps_no_limit(folder, server, reading):
    code = f"""
        def answer(text):
            stream = client.chat.completions.create(**request(text), stream=True)
            {reading}
            return ask(text)
    """
    rows = run(app_project(folder, server, code, 2))
    assert (usage_in(rows[0]), rows[0].get("cost")) == ((2, None, None), None)
    with pytest.raises(RunStopped, match="no known cost"):
        run(folder, max_cost=1)


def test_a_limit_on_cost_is_kept_and_a_trial_without_a_call_is_free(folder, server):
    app_project(folder, server, "def answer(text):\n    return text if text == '0' else ask(text)", 9)
    with pytest.raises(RunStopped, match="would exceed the limit"):
        run(folder, max_cost=3.5 * (100 * INPUT + 7 * OUTPUT))
    assert len(server.requests) == 3
    assert (run(folder)[0]["cost"], usage_in(rows_of(folder)[0])) == (0, (0, 0, 0))


@pytest.mark.slow
def test_an_app_that_may_call_a_model_unseen_is_never_free_or_cheap(folder, server):
    [row] = run(app_project(folder, server, "import urllib.request\ndef answer(text):\n    return text"))
    assert row.get("cost") is None
    app_project(folder, server, "def answer(text):\n    return ask(text)\ndef other():\n    from google import genai")
    assert "imports google.genai, so its cost is unknown" in folder.api.run().notes[0]
    assert rows_of(folder)[0].get("cost") is None


@pytest.mark.slow
def test_a_call_from_a_thread_that_serves_all_trials_is_nobodys_guess(folder, server):
    code = """
        import queue, threading
        work, both = queue.Queue(), threading.Barrier(2, timeout=20)
        def serve():
            for _ in range(2):
                text, reply = work.get()
                reply.put(ask(text))
        threading.Thread(target=serve, daemon=True).start()
        def answer(text):
            both.wait()
            work.put((ask(text), reply := queue.Queue()))
            found = reply.get()
            both.wait()
            return found
    """
    assert [row.get("cost") for row in run(app_project(folder, server, code, 2))] == [None, None]
    app_project(folder, server, code.replace("Barrier(2", "Barrier(1"), 2, "concurrency = 1")
    assert list(map(usage_in, run(folder))) == [(2, 200, 14), (2, 202, 14)]


@pytest.mark.parametrize("prefix, wait", [("", "time.sleep(0.01)"), ("async ", "await asyncio.sleep(0.01)")])
@pytest.mark.slow
def test_a_trial_that_fails_or_times_out_keeps_what_it_paid(folder, server, prefix, wait):
    code = f"""
        import asyncio, time
        ask("0")
        {prefix}def answer(text):
            ask(text)
            while text == "1":
                {wait}
            if text == "2":
                raise ValueError("no")
            return text
    """
    rows = run(app_project(folder, server, code, 3, "timeout = 0.6"))
    assert [row["error"] for row in rows] == [None, "timed out after 0.6 s", "ValueError: no"]
    assert [usage_in(row) for row in rows] == [(1, 100 + n, 7) for n in range(3)]
    assert all(row["cost"] and len(row["events"]) == 1 for row in rows)


def test_an_attempt_that_met_an_outage_is_paid_for_apart(folder, server, monkeypatch):
    monkeypatch.setattr("evalstore.systems.faults.attempts.random.uniform", lambda *bounds: 0)
    app_project(folder, server, TWO_CALLS["sync"])
    server.script = lambda request: failure(503) if len(server.requests) == 2 else counting(request)
    [row] = run(folder)
    assert (usage_in(row), row["attempts"]) == ((2, 200, 14), 2)
    assert row["retry_cost"] == pytest.approx(row["cost"] / 2)


@pytest.mark.parametrize(
    "stated, usage",
    [
        ("input_tokens=200, output_tokens=14", (2, 200, 14)),
        ("input_tokens=100, output_tokens=7", (2, 200, 14)),
        ("input_tokens=900, output_tokens=90", (2, 900, 90)),
        ("events=[dict(type='usage', model='gpt-4o-mini', input_tokens=100, output_tokens=7)] * 2", (2, 200, 14)),
    ],
)
def test_usage_that_the_function_states_too_is_not_counted_twice(folder, server, stated, usage):
    code = f"import evalstore\ndef answer(text):\n    return evalstore.Response(ask(ask(text)), {stated})"
    [row] = run(app_project(folder, server, code))
    assert (usage_in(row), row["cost"]) == (usage, pytest.approx(usage[1] * INPUT + usage[2] * OUTPUT))


@pytest.mark.parametrize("second, cost", [("gpt-4o", 2.65), ("unheard-of", None)])
def test_usage_events_are_summed_and_priced_each_by_its_model(second, cost):
    events = [
        {"type": "usage", "model": model, "input_tokens": 1_000_000, "output_tokens": 0}
        for model in ("gpt-4o-mini", second)
    ]
    project = evalstore.Project(
        ".", cases=numbered(1), systems={"app": lambda text: evalstore.Response(text, events=events)}
    )
    project.run()
    [row] = project.results("app").rows()
    assert (usage_in(row), row.get("cost")) == ((2, 2_000_000, 0), cost)


@pytest.mark.parametrize(
    "code",
    [
        "def answer(text):\n    return Chat().batch([text, text])[0].content",
        "answer = Chat() | (lambda message: ask(message.content))",
    ],
)
@pytest.mark.slow
def test_langchain_over_the_sdk_is_counted_once(folder, server, code):
    rows = run(app_project(folder, server, CHAT_MODEL + code, 3))
    assert [(usage_in(row), row["output"]) for row in rows] == [((2, 200 + 2 * n, 14), str(n)) for n in range(3)]
    assert len(events_of(rows[0], "model_call")) == 2
    if "lambda" in code:
        names = {span["span"]: span["name"] for span in events_of(rows[0], "span")}
        assert [names[call["parent"]] for call in events_of(rows[0], "model_call")] == [
            "RunnableSequence",
            "RunnableLambda",
        ]


def test_the_tools_that_a_model_called_can_be_scored(folder, server):
    code = """
        from opentelemetry import trace
        tracer = trace.get_tracer("app")
        def answer(text):
            messages = [dict(role="user", content=text)]
            while (reply := client.chat.completions.create(model="m", messages=messages).choices[0].message).tool_calls:
                with tracer.start_as_current_span("find", attributes={"openinference.span.kind": "TOOL"}):
                    messages += [reply, dict(role="tool", tool_call_id="c", content=f"found {len(messages)}")]
            return reply.content
    """
    cases = [{"id": "a", "input": "0", "expected": ["find", "find"]}]
    app_project(folder, server, code, cases, scorers='[scorers.tools]\ntype = "trajectory"\n')
    call = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"order": 1}'}}
    server.first(*[completion(None, "tool_calls", tool_calls=[call])] * 2)
    [row] = run(folder)
    assert [(event["name"], event["input"]) for event in events_of(row, "tool_call")] == [("find", {"order": 1})] * 2
    assert [event["output"] for event in events_of(row, "tool_result")] == ["found 1", "found 3"]
    assert row["scores.tools"] == 1


@pytest.mark.slow
def test_a_judges_and_a_simulated_users_calls_are_their_own(folder, server):
    code = """
        def answer(chat):
            return ask("1")
        def user(chat):
            return ask("20")
        def judge(question):
            return ask("300") and "GRADE: PASS"
    """
    settings = 'user = { system = "user", max_turns = 2 }\n[systems.user]\npython = "app:user"\n'
    scorer = '[scorers.good]\ntype = "judge"\njudge = "judge"\nrubric = "r.md"\n[systems.judge]\npython = "app:judge"\n'
    app_project(folder, server, code, settings=settings, scorers=scorer).write("r.md", "Is {{ output }} good?")
    outcome = folder.api.run("app")
    [row] = rows_of(folder)
    assert (usage_in(row), row["simulator_input_tokens"]) == ((2, 202, 14), 240)
    assert outcome.judging["good"].cost == pytest.approx(
        sum(r.text == "300" for r in server.requests) * (400 * INPUT + 7 * OUTPUT)
    )


@pytest.mark.slow
def test_traces_are_redacted_pinned_verified_and_shared(folder, server, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "k7Qw9zLm2Xv8Rt4Yp6Bn")
    code = "import os\ndef answer(text):\n    return ask(f'{text} with {os.environ[\"SHOP_API_KEY\"]}')"
    [row] = run(app_project(folder, server, code))
    assert row["events"][0]["messages"][0]["content"] == "0 with [secret:SHOP_API_KEY]"
    assert key.encode() not in folder.stored_bytes()
    folder.api.report("app", "app", pin="v1")
    folder.api.push(tmp_path / "remote")
    copy, _ = evalstore.Project.clone(tmp_path / "remote", tmp_path / "copy")
    assert copy.verify().ok
    assert next(copy.results("app").rows())["events"] == row["events"]


@pytest.mark.slow
def test_a_clusters_workers_trace_their_trials(folder, server):
    from distributed import LocalCluster

    app_project(folder, server, TWO_CALLS["shared pool"], 6)
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=3, **local) as cluster:
        rows = run(folder, cluster=cluster.scheduler_address, max_cost=1)
    assert list(map(usage_in, rows)) == [(2, 2 * (100 + n), 14) for n in range(6)]
    assert rows[0]["cost"] == pytest.approx(2 * (100 * INPUT + 7 * OUTPUT))


def test_a_models_row_counts_its_call(model):
    [row] = run(model())
    assert (usage_in(row), row["cost"]) == ((1, 1000, 100), None)


def test_a_total_of_tokens_says_how_many_trials_it_lacks(folder):
    code = """
        import evalstore
        def answer(text):
            return evalstore.Response(text, input_tokens=5, output_tokens=1) if text == "0" else text
    """
    folder.project(3, EXACT + '[systems.app]\npython = "app:answer"', textwrap.dedent(code) + "import urllib.request")
    usage = folder.api.run().score.usage
    assert usage_rows([usage])[:2] == [
        ["input tokens", "5, and 2 trials unknown"],
        ["output tokens", "1, and 2 trials unknown"],
    ]


@pytest.mark.parametrize("prefix, call", [("", "ask"), ("async ", "await aask")])
@pytest.mark.parametrize("user", ["", 'user = { system = "user", max_turns = 1 }\n'])
@pytest.mark.slow
def test_a_tools_own_calls_are_its_trials(folder, server, prefix, call, user):
    code = f"{prefix}def search(text: str):\n    return {call}(text)\ndef user(chat):\n    return 'hello'"
    settings = f"""[systems.loop]\nmodel = "own"\nbase_url = "{server.url}/v1"\ntools = ["app:search"]
prices = {{ input = 1000, output = 0 }}\n{user}[systems.user]\npython = "app:user"\n"""
    app_project(folder, server, code, settings=settings)
    search = {"id": "c", "type": "function", "function": {"name": "search", "arguments": '{"text": "5"}'}}
    usage = {"prompt_tokens": 10, "completion_tokens": 1}
    replies = [completion(None, "tool_calls", tool_calls=[search], usage=usage), completion("0", usage=usage)]
    server.script = lambda request: replies.pop(0) if request.body["model"] == "own" else counting(request)
    folder.api.run("loop")
    [row] = rows_of(folder, "loop")
    assert (usage_in(row), row["cost"]) == ((3, 125, 9), pytest.approx(0.02 + 105 * INPUT + 7 * OUTPUT))
    assert [event["type"] for event in row["events"]][1:4] == ["tool_call", "model_call", "tool_result"]
