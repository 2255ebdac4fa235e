"""Traces and chat logs as cases and runs."""

import base64
import gzip
import json
import re
from pathlib import Path

import pytest

import evalstore
from evalstore import InputError
from evalstore.importers.chat_logs import chat_log_in
from evalstore.importers.otlp import traces_in
from evalstore.secrets.shapes import may_have_keys, without_keys
from harness import REPOSITORY

TRACES = REPOSITORY / "tests/data/logs/otlp/traces.jsonl"
LINES = TRACES.read_text("utf-8").splitlines()
KEY = "sk-proj-" + "a1B2c3D4" * 4


def chat(*texts):
    return [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(texts)]


def trials(path):
    return sorted(traces_in(path, path.name).samples(), key=lambda trial: trial.id)


def by_question(path):
    return {each.input if type(each.input) is str else each.input[-1]["content"]: each for each in trials(path)}


def edited(folder, change):
    """The traces with `change` applied to each list of spans."""
    requests = list(map(json.loads, LINES))
    for scope in (scope for each in requests for scope in each["resourceSpans"][0]["scopeSpans"]):
        scope["spans"] = change(scope["spans"])
    return folder.write("edited.jsonl", requests)


def test_each_trace_is_a_case_with_its_answer_and_usage():
    found = by_question(TRACES)
    assert {question: each.result.output for question, each in found.items()} == {
        "Are returns free?": "ANSWER: yes, for 30 days.",
        "Is it retried?": "ANSWER: on the second try.",
        "Is it down?": None,
        "Does it crash?": None,
        "How do I return it?": "ANSWER: by post.",
        "Where is order 7?": "ANSWER: it has shipped.",
        "And in blue?": "ANSWER: in blue too.",
        "Is it a graph?": "ANSWER: from a graph.",
        "Which convention?": "ANSWER: GenAI's.",
    }
    assert not re.search("ANSWER|RESULT|shop|Context", json.dumps([each.input for each in found.values()]))
    assert found["And in blue?"].input == chat("Is it in red?", "It is.", "And in blue?")
    assert found["Are returns free?"].fields == {"session": "s1"}
    loop = found["Where is order 7?"].result
    assert (loop.input_tokens, loop.output_tokens, loop.model_calls) == (2000, 200, 2)
    assert loop.cost == pytest.approx(2000 * 0.15e-6 + 200 * 0.6e-6) and loop.latency > 0
    down, crash = found["Is it down?"].result, found["Does it crash?"].result
    assert (down.fault, crash.fault, crash.error) == ("network", None, "ValueError: no such template")


def in_base64(text):
    return re.sub(r'(Id":")([0-9a-f]+)', lambda id: id[1] + base64.b64encode(bytes.fromhex(id[2])).decode(), text)


WHOLE = {"resourceSpans": [each for line in LINES for each in json.loads(line)["resourceSpans"]]}
SNAKE = r'"(resourceSpans|scopeSpans|\w+Id|\w+UnixNano|\w+Value)":'
FORMS = {
    "one.json": json.dumps(WHOLE, indent=1).encode(),
    "collector.json": "\r\n".join(['{"resourceMetrics":[]}', *reversed(LINES), "", LINES[0]]).encode("utf-8-sig"),
    "base64.log": in_base64("\n".join(LINES)).replace('"code":2', '"code":"STATUS_CODE_ERROR"').encode(),
    "snake.ndjson": re.sub(SNAKE, lambda key: re.sub("([A-Z])", r"_\1", key[0]).lower(), "\n".join(LINES)).encode(),
    "nan.jsonl": "\n".join(LINES).replace('"resource":{', '"resource":{"load":NaN,').encode(),
    "packed.jsonl.gz": gzip.compress(TRACES.read_bytes()),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_otlp_gives_the_same_trials(folder, name):
    assert trials(folder.write(name, FORMS[name])) == trials(TRACES)


def test_a_damaged_file_is_named_with_its_line(folder):
    with pytest.raises(InputError, match=r"cut\.jsonl, line 4: not valid JSON"):
        folder.api.import_run(folder.write("cut.jsonl", TRACES.read_bytes()[:-50]))
    with pytest.raises(InputError, match="10 traces, and none shows what was asked"):
        trials(edited(folder, lambda spans: [span | {"attributes": []} for span in spans]))


def test_a_trace_that_the_file_cuts_short_is_unknown(folder):
    found = by_question(edited(folder, lambda spans: [span for span in spans if span["name"] != "POST /chat"]))
    assert (found["How do I return it?"].result.fault, found["How do I return it?"].result.output) == ("network", None)


JUDGE = '[scorers.good]\ntype = "judge"\njudge = { python = "app:judge" }\nrubric = "%s"\n'


def test_traces_become_a_project_with_a_run_to_judge(folder):
    project = evalstore.init(folder.path, source=TRACES)
    assert "1 trace with no input" in project.notes[0] and "ANSWER" not in folder.read("cases.jsonl")
    folder.write("app.py", "def judge(prompt): return 'RESULT: shipped' in prompt")
    folder.write("evalstore.toml", folder.read("evalstore.toml") + JUDGE % "goal")
    good = folder.api.judge("baseline").measures["good"]
    assert (good.cases, good.passed, good.system_errors, good.network_errors) == (9, 1, 1, 1)
    folder.write("evalstore.toml", f"[cases]\npath = {json.dumps(str(TRACES))}")
    assert folder.api.cases().cases == 9


@pytest.mark.slow
def test_a_sample_is_the_same_for_every_command(folder):
    def drawn(size, seed=0):
        folder.project([{"id": "own", "input": "Hello"}], "")
        return set(folder.api.feedback(TRACES, sample=size, seed=seed).added)

    evalstore.init(folder.path, source=TRACES, sample=4)
    started = {case["id"] for case in folder.api.read_cases()}
    assert folder.api.score("baseline").cases == 4
    assert drawn(2) < drawn(4) == started != drawn(4, seed=1) and len(drawn(99)) == 9


def test_keys_in_a_trace_are_stored_nowhere(folder, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "known-only-here-12345")
    header = {"key": "http.request.header.authorization", "value": {"stringValue": "Basic c2hvcDpwYXNz"}}
    path = edited(
        folder, lambda spans: [span | {"attributes": [*span.get("attributes", ()), header]} for span in spans]
    )
    path.write_text(path.read_text().replace("Are returns free?", f"Is {KEY} or known-only-here-12345 valid?"))
    evalstore.init(folder.path, source=path)
    assert not folder.api.feedback(path).added
    kept = folder.stored_bytes() + folder.read("cases.jsonl").encode()
    assert b"[secret:key]" in kept and not re.search(rb"a1B2c3D4|known-only|c2hvcDpwYXNz", kept)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("postgres://app:hunter2@db/shop", "postgres://app:[secret:url]@db/shop"),
        ('{"api_key": "9f8e7d6c5b4a39281706"}', '{"api_key": "[secret:api_key]"}'),
        ("Authorization: Bearer 9f8e7d6c5b4a39281706", "Authorization: Bearer [secret:key]"),
        ("use sk-learn-and-other-such-libraries, sort_key=customer_name_2024, max_tokens: 100", None),
    ],
)
def test_keys_are_known_by_their_look(text, clean):
    assert without_keys(text) == (clean or text)
    assert may_have_keys(json.dumps(text).encode())


USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}
TALK = chat("Hi", "ANSWER: I guarantee it.", "Sure?", "ANSWER: yes.", "Thanks")
CHAT_LOGS = {
    "chats.jsonl": [
        {"conversation_id": "a", "messages": TALK, "model": "gpt-4o-mini", "usage": USAGE, "latency_ms": 1500},
        {"conversation_id": "b", "messages": chat("Hello", "ANSWER: hello.")},
        {"conversation_id": "c", "messages": chat("Anyone?"), "error": "503 overloaded"},
    ],
    "messages.csv": """\
        conversation_id,role,content,model,input_tokens,output_tokens,latency,error
        a,user,Hi,,,,,
        b,user,Hello,,,,,
        a,assistant,ANSWER: I guarantee it.,gpt-4o-mini,400,50,1,
        b,assistant,ANSWER: hello.,,,,,
        a,user,Sure?,,,,,
        a,assistant,ANSWER: yes.,gpt-4o-mini,600,50,0.5,
        c,user,Anyone?,,,,,503 overloaded
    """,
}


@pytest.mark.parametrize("name", CHAT_LOGS)
@pytest.mark.slow
def test_a_logged_conversation_is_replayed_from_the_users_side(folder, name):
    evalstore.init(folder.path, source=folder.write(name, CHAT_LOGS[name]))
    cases = {case["id"]: case for case in folder.api.read_cases()}
    assert cases["a"]["input"] == {"turns": ["Hi", "Sure?"]} and "ANSWER" not in json.dumps(cases)
    rules = '[scorers.kept]\ntype = "rules"\nmust_never = ["guarantee"]\n'
    config = folder.read("evalstore.toml").replace('model = "openai/gpt-5.4-mini"', 'python = "app:answer"', 1)
    folder.write("evalstore.toml", config + rules)
    folder.write("app.py", "def answer(chat): return 'No.'")
    folder.api.run("candidate")
    kept = folder.api.diff("baseline", "candidate").measures["kept"]
    assert (kept.better, kept.unknown) == (["a"], ["c"])
    trial = folder.trial("a", "baseline")
    assert (trial.output, trial.latency, trial.cost) == ("ANSWER: yes.", 1.5, pytest.approx(0.00021))


@pytest.mark.parametrize(("tokens", "total"), [("1400", 2000), ("1.400", None), ("", None)])
def test_a_sum_with_a_doubtful_part_is_unknown(tokens, total):
    said = [("user", ""), ("assistant", tokens), ("user", ""), ("assistant", "600")]
    rows = [{"chat": 1, "role": role, "content": "Hi", "Input Tokens": count} for role, count in said]
    [trial] = chat_log_in(rows).as_run(Path()).samples()
    assert trial.result.input_tokens == total


def test_a_sum_that_lacks_a_reply_is_unknown_whatever_the_assistant_is_called():
    messages = [{"from": speaker, "value": "Hi"} for speaker in ("human", "gpt", "human", "gpt")]
    messages[1]["output_tokens"] = 5
    [trial] = chat_log_in([{"messages": messages}]).as_run(Path()).samples()
    assert trial.result.output_tokens is None


def test_chats_join_the_cases_of_any_project_without_their_replies(folder):
    log = folder.write("chats.jsonl", CHAT_LOGS["chats.jsonl"])
    folder.project([{"id": "own", "input": "What?"}], "")
    assert folder.api.feedback(log).added == ["a", "b", "c"]
    inputs = {case["id"]: case["input"] for case in folder.api.read_cases()}
    assert (inputs["a"], inputs["b"]) == (chat("Hi") + chat("Sure?"), "Hello")
    folder.api.import_run(log, "app")
    assert not folder.api.opened().runs.resolve("app").has_own_cases


def requests(folder, prompts):
    """A gateway's log with these system messages, whose odd rows have an earlier turn."""
    rows = [
        {
            "id": f"r{n}",
            "session_id": f"s{n // 2}",
            "request": {
                "model": "m",
                "messages": [{"role": "system", "content": prompt}, *chat(*["Hi", "Hello."][: n % 2 * 2], f"Q{n}")],
            },
            "response": {"model": "m-1", "choices": [{"message": {"role": "assistant", "content": "Yes."}}]},
        }
        for n, prompt in enumerate(prompts)
    ]
    rows[2] |= {"response": None, "error": "RateLimitError: Error code: 429"}
    return folder.write("log.jsonl", rows)


@pytest.mark.parametrize("earlier", ["Say {{ it }}.", "An older version."])
def test_the_apps_logged_prompt_is_a_file_and_no_part_of_a_case(folder, earlier):
    project = evalstore.init(folder.path, source=requests(folder, [earlier] * 10 + ["Say {{ it }}."] * 10))
    inputs = {case["id"]: case["input"] for case in folder.api.read_cases()}
    assert (inputs["r0"], inputs["r1"]) == (chat("Q0"), chat("Hi", "Hello.", "Q1"))
    assert project.first.messages == [("system", "Say {{ it }}."), ("user", "Q0")]
    assert 'system_prompt = "system.md"' in folder.read("evalstore.toml")
    assert (project.saved, project.next) == (
        "the logged answers to 20 cases, as the run baseline",
        "evalstore judge baseline",
    )
    info = folder.api.score("baseline").info
    assert (info.resolved_models, info.warnings) == (["m-1"], [])


def test_the_requests_of_one_conversation_are_a_cluster(folder):
    evalstore.init(folder.path, source=requests(folder, ["Help."] * 20))
    assert folder.api.opened().cases.config.cluster == "session_id"


def test_a_key_in_the_logged_prompt_is_not_written(folder):
    evalstore.init(folder.path, source=requests(folder, [f"Use {KEY} here."] * 3))
    assert folder.read("system.md").startswith("Use ") and KEY not in folder.read("system.md")


@pytest.mark.parametrize("prompts", [[f"Documents: {n}" for n in range(4)], ["Tenant A", "Tenant B"] * 20])
def test_a_system_message_that_varies_is_kept_apart_from_the_turns(folder, prompts):
    project = evalstore.init(folder.path, source=requests(folder, prompts))
    inputs = {case["id"]: case["input"] for case in folder.api.read_cases()}
    assert inputs["r1"] == {"system": prompts[1], "messages": chat("Hi", "Hello.", "Q1")}
    assert project.first.messages == [("system", prompts[0]), ("user", "Q0")]
    assert not folder.api.opened().runs.resolve("baseline").has_own_cases


def test_a_gateways_request_is_the_input_and_its_response_the_answer(folder):
    asked = chat("Hi", "Hello.", "Sure?")
    response = {"choices": [{"message": {"role": "assistant", "content": "Yes."}}], "usage": USAGE}
    folder.api.import_run(
        folder.write("log.jsonl", [{"id": "a", "request": {"messages": asked}, "response": response}]), "app"
    )
    assert (folder.api.show("a", ["app"]).input, folder.trial("a").output) == (asked, "Yes.")


@pytest.mark.parametrize(
    ("row", "fields"),
    [
        (
            {"id": "r1", "run_type": "chain", "inputs": {"question": "Why?"}, "outputs": {"answer": "So."}},
            {"input": "inputs.question", "expected": "outputs.answer"},
        ),
        (
            {"id": "r1", "input": json.dumps({"args": ["Why?"], "kwargs": {}}), "output": json.dumps({"text": "So."})},
            {"input": "input.args[0]", "expected": "output.text"},
        ),
    ],
    ids=["langsmith", "langfuse"],
)
def test_other_tools_exports_need_only_nested_fields(folder, row, fields):
    export = folder.write("export.jsonl", [row])
    table = ", ".join(f'{part} = "{path}"' for part, path in fields.items())
    [case] = folder.project([row], f"[cases]\nfields = {{ {table} }}").api.read_cases()
    assert (case["input"], case["expected"]) == ("Why?", "So.")
    folder.project([{"id": "own", "input": "What?"}], "").api.feedback(export, fields=fields)
    assert {"id": "r1", "input": "Why?", "expected": "So."}.items() <= json.loads(
        folder.read("cases.jsonl").splitlines()[-1]
    ).items()


def test_the_sdks_trace_of_a_call_that_langchain_made_is_no_second_case(folder):
    def call(number, library, start, end, question="Open?"):
        attributes = {
            "openinference.span.kind": "LLM",
            "llm.invocation_parameters": '{"model": "m"}',
            "llm.input_messages.0.message.content": question,
            "llm.output_messages.0.message.content": "Yes",
        }
        span = {"traceId": f"{number:032x}", "spanId": f"{number:016x}"}
        span |= {"startTimeUnixNano": start * 10**9, "endTimeUnixNano": end * 10**9}
        span["attributes"] = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
        scope = {"name": f"openinference.instrumentation.{library}"}
        return {"resourceSpans": [{"scopeSpans": [{"scope": scope, "spans": [span]}]}]}

    beside = [call(3, "openai", 2, 3, "Closed?"), call(4, "openai", 4, 5), call(5, "openai", 7, 8)]
    path = folder.write("split.jsonl", [call(2, "openai", 3, 4), call(1, "langchain", 1, 6), *beside])
    assert [int(trial.id, 16) for trial in trials(path)] == [1, 3, 4, 5]


@pytest.mark.parametrize("ids", [{"chat_id": "a"}, {}])
@pytest.mark.parametrize("time", ["2026-01-01T00:00:0{}Z", "176000000{}"])
def test_a_log_with_its_newest_message_first_is_read_in_order(ids, time):
    messages = chat("Red?", "Yes", "Blue?", "No")
    rows = [each | ids | {"created_at": time.format(at // 2)} for at, each in enumerate(messages)]
    found = [message["content"] for row in chat_log_in(rows[::-1]).rows() for message in row["messages"]]
    assert found == ["Red?", "Yes", "Blue?", "No"]


def logged_request(usage, model="claude-haiku-4-5", **response):
    reply = {"role": "assistant", "content": "No.", "usage": usage, **response}
    return {"request": {"model": model, "messages": chat("Hi")}, "response": reply}


@pytest.mark.parametrize(
    ("row", "tokens", "per_million"),
    [
        (logged_request({"input_tokens": 5, "cache_read_input_tokens": 1000, "output_tokens": 2}), 1005, 115),
        (logged_request({"input_tokens": 5, "cache_creation_input_tokens": 1000, "output_tokens": 2}), 1005, 1265),
        (logged_request({"prompt_tokens": 1005, "cache_read_input_tokens": 1000, "completion_tokens": 2}), 1005, 115),
        (
            logged_request(
                {"input_tokens": 2000, "input_tokens_details": {"cached_tokens": 1000}, "output_tokens": 0}, "gpt-4o"
            ),
            2000,
            3750,
        ),
        (logged_request({"input_tokens": 1000, "output_tokens": 0, "service_tier": "batch"}), 1000, 500),
    ],
)
def test_logged_usage_is_read_as_its_vendor_means_it(row, tokens, per_million):
    [trial] = chat_log_in([row]).as_run(Path()).samples()
    assert (trial.result.input_tokens, trial.result.cost) == (tokens, pytest.approx(per_million / 1e6))


@pytest.mark.parametrize(
    "asked", [{"instructions": "Be kind.", "input": "Hi"}, {"system": "Be kind.", "messages": chat("Hi")}]
)
def test_each_vendors_request_gives_its_prompt_and_its_input(asked):
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "No."}]}
    log = chat_log_in([{"request": {"model": "m", **asked}, "response": {"output": [{"type": "reasoning"}, said]}}])
    [trial] = log.as_run(Path()).samples()
    assert (log.system_prompt, trial.input, trial.result.output) == ("Be kind.", chat("Hi"), "No.")


def test_a_logged_conversation_ties_with_a_replay_that_says_the_same(folder):
    system = {"role": "system", "content": "Be kind."}
    rows = [{"model": "m", "messages": [system, *chat("Hi", first, "Sure?", "No.", "Bye")]} for first in ("No.", "Go.")]
    evalstore.init(folder.path, source=folder.write("log.jsonl", rows))
    config = folder.read("evalstore.toml").replace('model = "openai/gpt-5.4-mini"', 'python = "app:answer"', 1)
    folder.write("evalstore.toml", f'{config}[systems.judge]\npython = "app:judge"\n')
    judge = "def judge(text): return 'VERDICT: ' + ('second' if 'Go.' in text.split('The second')[0] else 'first')"
    folder.write("app.py", f"def answer(chat): return 'No.'\n{judge}")
    folder.api.run("candidate")
    found = folder.api.pairwise("baseline", "candidate", judge="judge")
    assert (found.wins, found.ties, found.judging.calls) == (1, 1, 2)


def with_image(name, content, *later):
    data = base64.b64encode(content).decode()
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
    if name == "anthropic":
        image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    return {
        "id": name,
        "model": "m",
        "messages": chat([{"type": "text", "text": "What is it?"}, image], "Red.", *later),
    }


def test_a_logs_images_are_its_cases_attachments(folder):
    rows = [with_image("openai", b"one"), with_image("anthropic", b"two", "Sure?", "Yes.")]
    assert "attachments/" in evalstore.init(folder.path, source=folder.write("log.jsonl", rows)).files
    config = folder.read("evalstore.toml").replace('model = "openai/gpt-5.4-mini"', 'python = "app:answer"', 1)
    folder.write("evalstore.toml", config + '[scorers.short]\ntype = "regex"\npattern = "."\n')
    folder.write("app.py", "def answer(chat): return f\"{len(chat)} {chat[0]['content'][1].data.decode()}\"")
    folder.api.run("candidate")
    assert [folder.trial(case, "candidate").output for case in ("openai", "anthropic")] == ["1 one", "3 two"]
    assert folder.api.diff("baseline", "candidate").cases == 2 and folder.api.verify().ok

    more = folder.write("more.jsonl", [with_image("new", b"three"), rows[0]])
    for dry_run, count in ((True, 2), (False, 3)):
        assert folder.api.feedback(more, dry_run=dry_run).added == ["new"]
        assert len(list((folder.path / "attachments").iterdir())) == count
    folder.api.run("candidate")
    assert folder.trial("new", "candidate").output == "1 three"


def test_a_conversation_with_an_image_is_not_replayed_without_it():
    rows = [{"id": name, "messages": chat("Hi", "No.", name, "No.")} for name in "ab"] + [with_image("c", b"one")]
    run = chat_log_in(rows).as_run(Path())
    assert [trial.id for trial in run.samples()] == ["a", "b"]
    assert "left out: 1 of 3 conversations, with images" in run.notes[0]
