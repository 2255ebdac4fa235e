"""A real model server, from the environment that `make test-live` makes."""

import json
import os
import socket
import subprocess

import pytest

from harness import REPOSITORY, wait_until

pytestmark = pytest.mark.live
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Egypt": "Cairo", "Spain": "Madrid", "Peru": "Lima"}


@pytest.fixture(scope="module")
def base_url(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("server") / "log"
    command = [REPOSITORY / ".venv-live/bin/transformers", "serve", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    env = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
    with open(log, "w") as file, subprocess.Popen(command, stdout=file, stderr=file, env=env) as server:

        def is_up():
            assert server.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_until(is_up, 600)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture
def project(folder, base_url):
    cases = [{"id": country, "input": country, "expected": city} for country, city in CAPITALS.items()]
    config = f"""
        [systems.app]
        model = "{MODEL}"
        base_url = "{base_url}"
        prompt = "prompt.md"
        params = {{ max_tokens = 16, temperature = 0 }}
        concurrency = 1

        [scorers.correct]
        type = "contains"
    """
    folder.write("prompt.md", "What is the capital of {{ input }}?")
    return folder.project(cases, config)


def test_run_kill_resume_diff_and_verify(project):
    def saved():
        return sum(len(path.read_bytes().splitlines()) - 1 for path in project.store.journals.glob("*.jsonl"))

    with project.start("run", "--as", "baseline", "--repeats", "3") as process:
        wait_until(lambda: saved() >= 3, 120)
        process.kill()
    before = saved()
    baseline = project.json("run", "--resume")
    assert 3 <= before == baseline["resumed"] < 18
    assert baseline["measures"]["correct"]["errors"] == 0 and baseline["measures"]["correct"]["mean"] >= 0.5
    usage = baseline["score"]["usage"]
    assert usage["input_tokens"] > usage["output_tokens"] > 0 and usage["cost"] is None

    project.write("prompt.md", "Write a long story about the weather in {{ input }}.")
    project.cli("run")
    diff = project.json("diff")
    assert [change["what"] for change in diff["changed"]] == ["prompt", "repeats"]
    assert diff["measures"]["correct"]["worse"] and diff["candidate_usage"]["truncated"] > 0
    project.cli("report", "--pin", "v1")
    assert json.loads(project.cli("verify", "--json").stdout)["checked"]["reports"] == 1


def test_an_unknown_model_stops_the_run(project):
    project.edit("evalstore.toml", MODEL, "no-such-model")
    assert "no-such-model" in project.cli("run", status=4).stderr


def test_a_real_judges_unreadable_verdicts_are_judge_errors(project, base_url):
    """With room for one token, it cannot write the line that it is asked for."""
    project.imported("saved", CAPITALS)
    params = "{ max_tokens = LIMIT, temperature = 0 }"
    judge = f'{{ model = "{MODEL}", base_url = "{base_url}", concurrency = 1, params = {params} }}'
    scorers = "".join(
        f'[scorers.{name}]\ntype = "judge"\nrubric = "correctness"\njudge = {judge.replace("LIMIT", limit)}\n'
        for name, limit in (("cut", "1"), ("free", "24"))
    )
    project.write("evalstore.toml", project.read("evalstore.toml") + scorers)
    # Each of its 36 calls takes seconds on a CPU.
    found = project.json("judge", "saved", timeout=900)
    cut = found["measures"]["cut"]
    assert cut["scorer_errors"] == found["judging"]["cut"]["errors"] > 0 == cut["awaited"]
    assert "unreadable after 3 attempts" in found["judging"]["cut"]["first_error"]
    assert found["measures"]["free"]["scorer_errors"] == found["judging"]["free"]["errors"]
    assert [each["calls"] for each in project.json("judge", "saved")["judging"].values()] == [0, 0]


def test_a_real_model_talks_with_a_real_simulated_user(folder, base_url):
    model = f'model = "{MODEL}"\nbase_url = "{base_url}"\nparams = {{ max_tokens = 16, temperature = 0 }}\n'
    user = 'user = { system = "customer", max_turns = 2 }\nconcurrency = 1\n'
    cases = [{"id": "c0", "input": {"goal": "Learn the capital of France.", "persona": "curt"}, "expected": "Paris"}]
    folder.project(cases, f"[systems.app]\n{model}{user}[systems.customer]\n{model}")
    folder.api.run()
    trial = folder.trial()
    turns = trial.model_calls
    assert trial.error is None and trial.ending == ("max_turns" if turns == 2 else "done")
    assert [event["role"] for event in trial.events] == ["user", "assistant"] * turns
    assert all(event["text"] for event in trial.events) and trial.output == trial.events[-1]["text"]
    # The briefing is long, and only the simulator gets it.
    assert trial.simulator_model_calls == 2 and trial.simulator_input_tokens > trial.input_tokens > 0


def test_a_stream_and_the_responses_api_give_the_answer_of_a_plain_request(project):
    def row(settings):
        project.write("evalstore.toml", config.replace("concurrency = 1", settings))
        return next(project.api.results(project.api.run(ids=["France"]).run).rows())

    config = project.read("evalstore.toml")
    plain = row("")
    for settings in ("stream = true", 'api = "responses"', 'api = "responses"\nstream = true'):
        found = row(f"retries = 0\n{settings}")
        assert found.get("error") is None
        assert (found["output"], found["input_tokens"]) == (plain["output"], plain["input_tokens"])
        assert "Paris" in found["output"] and found["output_tokens"] > 0
        if "stream" in settings:
            assert 0 < found["time_to_first_token"] < found["latency"]


def test_an_app_on_the_sdk_is_traced(project, base_url):
    project.write("evalstore.toml", '[systems.app]\npython = "app:answer"\nconcurrency = 1\n')
    app = f"""
        import openai
        client = openai.OpenAI(base_url="{base_url}", api_key="none")
        def answer(country):
            asked = [[{{"role": "user", "content": text}}] for text in (country, f"Capital of {{country}}?")]
            replies = [client.chat.completions.create(model="{MODEL}", messages=each, max_tokens=8) for each in asked]
            return [[r.choices[0].message.content, r.usage.prompt_tokens, r.usage.completion_tokens] for r in replies]
    """
    project.write("app.py", app)
    project.cli("run", timeout=300)
    rows = list(project.api.results("app").rows())
    assert len(rows) == len(CAPITALS)
    for row in rows:
        texts, given, written = zip(*row["output"], strict=True)
        assert (row["model_calls"], row["input_tokens"], row["output_tokens"]) == (2, sum(given), sum(written))
        assert tuple(event["output"]["content"] for event in row["events"]) == texts
