import json
import ssl
import threading
import time
from collections import Counter
from email.utils import formatdate
from itertools import pairwise

import pytest
import trustme

from evalstore import RunStopped
from harness import EXACT, wait_until
from server import HANG_UP, USAGE, Server, completion, echo, failure

AT_ONCE = {"retry-after-ms": 1}


@pytest.mark.parametrize(
    "fault",
    [
        *(failure(status, headers=AT_ONCE) for status in (408, 409, 429, 500, 503, 529)),
        (502, b"<html>Bad Gateway</html>", AT_ONCE),
        (200, {"error": {"code": 429, "message": "upstream"}}, AT_ONCE),
        (200, b'{"choices"', {"content-length": 99}),
        HANG_UP,
    ],
)
def test_a_passing_fault_is_retried(model, server, fault):
    server.first(fault)
    folder = model()
    assert folder.api.run().measures["correct"].mean == 1
    assert folder.trial().attempts == len(server.requests) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply",
    [
        lambda: failure(429, headers={"retry-after": 1}),
        lambda: failure(429, headers={"retry-after-ms": 1000, "retry-after": 500}),
        lambda: failure(503, headers={"retry-after": formatdate(time.time() + 2.1, usegmt=True)}),
        lambda: (429, [{"error": {"status": "RESOURCE_EXHAUSTED", "details": [{"retryDelay": "1s"}]}}], {}),
        lambda: failure(429, "Rate limit reached. Please try again in 1.0s."),
    ],
    ids=["seconds", "milliseconds", "date", "retryDelay", "words"],
)
def test_the_servers_delay_is_waited_and_is_no_latency(model, server, reply):
    server.script = lambda request: echo(request) if server.requests[1:] else reply()
    folder = model()
    folder.api.run()
    first, second = server.requests
    assert folder.trial().latency < second.time - first.time - 0.99


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (failure(401, "Incorrect API key"), "HTTP 401: Incorrect API key"),
        ((400, [{"error": {"message": "API key not valid."}}], {}), "HTTP 400: API key not valid"),
        (failure(404, "The model m does not exist"), "does not exist"),
        (failure(400, "Use max_completion_tokens", code="unsupported_parameter"), "max_completion_tokens"),
        (failure(429, "Out of quota", type="insufficient_quota"), "Out of quota"),
        (failure(429, "Capped", details={"error_code": "enforced_spend_limit_reached"}), "Capped"),
        (failure(429, "Quota", details=[{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]), "Quota"),
        (failure(400, "Your credit balance is too low"), "credit balance"),
        (failure(429, headers={"retry-after": 7200}), "120 minutes"),
        ((307, b"", {"location": "/elsewhere"}), "HTTP 307: /elsewhere"),
    ],
)
def test_a_fault_of_every_case_stops_the_run_at_once_and_resumably(model, server, fault, cause):
    server.script = lambda request: echo(request) if len(server.requests) <= 5 else fault
    folder = model(40, "concurrency = 1")
    with pytest.raises(RunStopped, match=f"(?s){cause}.*--resume"):
        folder.api.run()
    assert len(server.requests) == 6
    server.script = echo
    outcome = folder.api.run(resume=True)
    assert (outcome.resumed, outcome.measures["correct"].mean, len(server.requests)) == (5, 1, 41)


def test_no_server_exits_4(model, server):
    server.stop()
    assert f"cannot reach {server.url}" in model(5).cli("run", status=4).stderr


def test_a_server_that_goes_away_stops_the_run(model, server):
    server.script = lambda request: server.stop() or echo(request)
    with pytest.raises(RunStopped, match=r"(?s)cannot reach.*1 of 5 answers"):
        model(5, "concurrency = 1\nretries = 1").api.run()


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", [(400, {"detail": "Server is pinned to another"}, {}), (200, b"<html>", {}), failure(500, headers=AT_ONCE)]
)
def test_first_calls_that_all_fail_stop_the_run_and_are_asked_again(model, server, fault):
    server.script = lambda request: fault
    folder = model(200, "retries = 1\nconcurrency = 1")
    with pytest.raises(RunStopped, match=r"(?s)first calls all failed.*\n0 of 200"):
        folder.api.run()
    assert len({request.text for request in server.requests}) == 8
    server.script = echo
    assert folder.api.run(resume=True).measures["correct"].mean == 1


def test_an_outage_stops_the_run_but_cases_that_always_fail_do_not(model, server):
    server.script = lambda request: echo(request) if len(server.requests) < 3 else failure(500)
    folder = model(30, "retries = 0\nconcurrency = 1")
    with pytest.raises(RunStopped, match="20 calls in a row"):
        folder.api.run()
    assert folder.api.run(resume=True).measures["correct"].network_errors == 28


@pytest.mark.parametrize(
    "fault",
    [
        failure(413),
        failure(400, code="tool_use_failed"),
        failure(400, "Over the context length"),
        failure(403, "flagged"),
    ],
)
def test_a_fault_of_one_case_is_its_error_and_is_not_retried(model, server, fault):
    server.script = lambda request: fault
    assert model(10).api.run().measures["correct"].system_errors == len(server.requests) == 10


def test_retries_are_bounded_and_errors_can_be_asked_again(model, server):
    server.script = lambda request: failure(500, headers=AT_ONCE) if request.text == "2" else echo(request)
    folder = model(4)
    first = folder.api.run(repeats=2)
    assert (first.measures["correct"].network_errors, folder.trial("c2").attempts) == (2, 5)
    server.script, server.requests = echo, []
    again = folder.json("run", "--retry-errors", "app")
    assert [request.text for request in server.requests] == ["2", "2"]
    assert (again["info"]["parent"], again["info"]["reused"], again["measures"]["correct"]["mean"]) == (first.run, 6, 1)


def test_a_time_out_is_for_each_attempt(model, server):
    server.script = lambda request: time.sleep(5 * (len(server.requests) == 1)) or echo(request)
    folder = model(1, "timeout = 0.5")
    assert folder.api.run().measures["correct"].mean == 1 and folder.trial().attempts == 2


def test_concurrency_backs_off_under_429s_and_recovers(model, server):
    lock, active, seen = threading.Lock(), set(), []

    def script(request):
        with lock:
            if len(active) >= 2 and len(seen) < 100:
                return failure(429, headers={"retry-after-ms": 20})
            active.add(request.text)
            seen.append(len(active))
        time.sleep(0.005 if len(seen) < 100 else 0.05)
        active.remove(request.text)
        return echo(request)

    server.script = script
    assert model(300, "concurrency = 16").api.run().measures["correct"].mean == 1
    assert len(server.requests) < 400 and max(seen[200:]) > 8


def test_a_rate_limit_spaces_the_requests(model, server):
    model(6, "requests_per_minute = 300").api.run()
    assert sum(b.time - a.time for a, b in pairwise(server.requests[1:])) > 0.7


def test_a_kill_repeats_no_more_calls_than_were_in_flight(model, server):
    released = threading.Event()
    server.script = lambda request: (len(server.requests) < 50 or released.wait(30)) and echo(request)
    folder = model(200, "concurrency = 4")
    with folder.start("run") as process:
        wait_until(lambda: len(server.requests) >= 50)
        process.kill()
    released.set()
    assert folder.api.run(resume=True).measures["correct"].passed == 200
    assert 1 <= sum(count - 1 for count in Counter(request.text for request in server.requests).values()) <= 4


def test_the_environments_proxy_is_used_unless_it_is_excepted(folder, server, monkeypatch):
    behind = Server()
    folder.project(1, f'{EXACT}[systems.app]\nmodel = "vllm/m"\nbase_url = "{behind.url}"')
    monkeypatch.setenv("HTTP_PROXY", server.url)
    folder.api.run()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    folder.api.run()
    behind.stop()
    assert [request.path for request in server.requests] == [f"{behind.url}/v1/chat/completions"]
    assert len(behind.requests) == 1


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_certificates_are_checked_against_the_environments(folder, monkeypatch, variable):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    secure = Server(context)
    folder.project(1, f'{EXACT}[systems.app]\nmodel = "vllm/m"\nbase_url = "{secure.url}"')
    with pytest.raises(RunStopped, match=r"(?s)certificate verify failed.*SSL_CERT_FILE"):
        folder.api.run()
    monkeypatch.setenv(variable, str(folder.write("ca.pem", authority.cert_pem.bytes())))
    assert folder.api.run().measures["correct"].mean == 1
    secure.stop()


@pytest.fixture
def no_waits(monkeypatch):
    monkeypatch.setattr("evalstore.systems.faults.attempts.random.uniform", lambda low, high: 0)


def test_a_blocked_prompt_is_a_refusal(model, server):
    server.script = lambda request: failure(400, "Blocked", code="content_filter")
    folder = model(10, '[scorers.refuses]\ntype = "refusal"')
    score = folder.api.run().score
    assert (score.measures["refuses"].mean, score.measures["correct"].errors, score.usage.refused) == (1, 0, 10)
    assert (folder.trial().output, folder.trial().refusal, len(server.requests)) == ("", "HTTP 400: Blocked", 10)


@pytest.mark.parametrize("billed", [completion("Par", "error"), {"choices": [], "usage": USAGE}])
def test_a_billed_failure_is_unknown_and_its_cost_is_kept_apart(model, server, no_waits, billed):
    server.first(*[billed] * 4)
    folder = model(2, "concurrency = 1\nprices = { input = 1000, output = 0 }")
    score = folder.api.run().score
    trials = sorted((folder.trial(case) for case in ("c0", "c1")), key=lambda trial: trial.attempts)
    assert [(each.fault, each.attempts, each.cost, each.retry_cost) for each in trials] == [
        (None, 2, 1, 1),
        ("network", 3, 1, 2),
    ]
    assert (score.usage.cost + score.usage.retry_cost, score.usage.mean_cost) == (len(server.requests), 1)


def test_a_time_out_is_asked_for_twice_at_an_unknown_cost(model, server, no_waits):
    over = threading.Event()
    server.script = lambda request: over.wait(30) and HANG_UP
    folder = model(1, "timeout = 0.2")
    usage = folder.api.run().score.usage
    over.set()
    assert (folder.trial().fault, folder.trial().attempts, usage.unpriced_attempts) == ("network", 2, 2)


FLAKY = """
class Busy(Exception):
    status_code = 429

calls = []

{kind} answer(text):
    calls.append(text)
    if text == "1" or calls.count(text) == 1:
        raise Busy
    if text == "2":
        raise KeyError("rate_limit_exceeded")
    return text
"""


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_function_that_meets_a_rate_limit_is_called_again(folder, no_waits, kind):
    folder.project(3, app=FLAKY.format(kind=kind)).api.run()
    trials = [folder.trial(f"c{n}") for n in range(3)]
    assert [(each.output, each.fault, each.attempts) for each in trials] == [
        ("0", None, 2),
        (None, "network", 3),
        (None, None, 2),
    ]
    assert "raise Busy" in trials[1].traceback and trials[2].error.startswith("KeyError")


def test_a_program_reports_a_passing_fault_by_its_exit_status(folder, no_waits):
    config = f'{EXACT}[systems.app]\ncommand = ["sh", "-c", "read n; exit $((75 + n))"]\nretries = 1'
    measure = folder.project(2, config).api.run().measures["correct"]
    assert (measure.network_errors, measure.system_errors, folder.trial().attempts) == (1, 1, 2)


def test_a_failure_of_an_agents_api_is_unknown_or_stops_the_run(folder, no_waits):
    def ends_with(status):
        line = {"type": "result", "is_error": True, "api_error_status": status, "result": "No", "total_cost_usd": 0}
        folder.write("agent.sh", f"echo '{json.dumps(line)}'; exit 1")

    folder.write("repo/README", "")
    config = '[systems.app]\nagent = true\ncommand = ["sh", "agent.sh"]\nsandbox = false\nretries = 1\n'
    folder.project([{"id": "c0", "input": "Do it.", "expected": "x", "fixture": "repo"}], config + EXACT)
    ends_with(529)
    assert folder.api.run().measures["correct"].network_errors == 1
    assert (folder.trial().error, folder.trial().attempts) == ("the agent's call to its model failed: No", 2)
    ends_with(401)
    with pytest.raises(RunStopped, match="its model failed"):
        folder.api.run()


STUCK = """
import asyncio, time, urllib.request
from concurrent.futures import ThreadPoolExecutor

def wait(text):
    return urllib.request.urlopen("URL").read() if text == "0" else time.sleep(3)

async def in_thread(text):
    return await asyncio.wait_for(asyncio.gather(asyncio.to_thread(wait, text)), 30)

def in_loop(text):
    return asyncio.run(in_thread(text))

def in_executor(text):
    return list(ThreadPoolExecutor().map(wait, [text]))

async def blocking(text):
    return wait(text)
"""


@pytest.mark.parametrize(
    "name",
    [
        "wait",
        "in_thread",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("in_loop", "in_executor", "blocking")),
    ],
)
def test_a_functions_time_out_is_unknown_only_while_it_waits_for_a_server(folder, server, name):
    over = threading.Event()
    server.script = lambda request: over.wait(30) and HANG_UP
    folder.project(2, f'{EXACT}[systems.app]\npython = "app:{name}"\ntimeout = 0.7', STUCK.replace("URL", server.url))
    folder.api.run()
    over.set()
    assert [folder.trial(case).fault for case in ("c0", "c1")] == ["network", None]
    assert folder.trial("c1").error == "timed out after 0.7 s"
