import threading

import pytest

from batch_server import CANCELLED, EXPIRED, LEFT_OUT, BatchServer
from evalstore import InputError, Response, RunStopped, System
from evalstore.runner import batches
from evalstore.systems.http import transfers
from evalstore.systems.pricing import Pricer
from evalstore.systems.providers.anthropic_batches import AnthropicBatches
from evalstore.systems.providers.openai_batches import OpenAIBatches
from harness import wait_until
from server import HANG_UP, echo, failure

# A call costs $0.25, and half of that in a batch.
PRICES = "prices = { input = 200, output = 500 }\n"
OUTAGE = 500, {"type": "api_error", "message": "try later"}
TOO_LONG = 400, {"type": "invalid_request_error", "message": "prompt is too long"}
only_openai = pytest.mark.parametrize("vendor", ["openai"], indirect=True)


@pytest.fixture(params=["openai", "anthropic"])
def vendor(request, server, monkeypatch):
    monkeypatch.setattr(batches, "_FIRST_POLL_SECONDS", 0.001)
    monkeypatch.setattr(batches, "_ARRIVAL_SECONDS", 0)
    monkeypatch.setattr(transfers, "_RETRY_SECONDS", (0, 0))
    return BatchServer(server, request.param)


@pytest.fixture
def app(model, vendor):
    return lambda cases, settings="": model(cases, PRICES + settings, f"{vendor.provider}/m")


def judged(app, vendor, server, judge=None):
    folder = app(3)
    folder.write("rubric.md", "Is {{output}} right?")
    config = f'[systems.grader]\nmodel = "{judge or vendor.provider}/j"\nbase_url = "{server.url}/v1"\n{PRICES}'
    config += '[scorers.good]\ntype = "judge"\njudge = "grader"\nrubric = "rubric.md"\n'
    folder.write("evalstore.toml", folder.read("evalstore.toml") + config)
    vendor.answer = lambda text: "VERDICT: pass" if "right?" in text else text
    return folder


def interrupt(vendor, command, **options):
    """Ctrl-C while a batch is waited for."""
    polled = threading.Event()

    def progress(_):
        if polled.is_set():
            raise KeyboardInterrupt

    vendor.is_ended, vendor.on_poll = False, polled.set
    with pytest.raises(RunStopped):
        command(progress=progress, **options)
    vendor.is_ended = True


def outputs(folder, count):
    return [folder.trial(f"c{number}").output for number in range(count)]


def left(folder):
    return list((folder.store.journals / "batches").iterdir())


def test_answers_reach_their_cases_at_half_the_price_and_with_no_latency(app, vendor):
    folder = app(3)
    assert folder.api.run(batch=True, repeats=2).score.usage.cost == 0.75
    assert (outputs(folder, 3), vendor.sizes, left(folder)) == (["0", "1", "2"], [6], [])
    assert folder.trial().latency is None
    folder.api.run(batch=True, repeats=2)
    assert vendor.sizes == [6, 6]


@only_openai
def test_the_gate_does_not_take_the_discount_for_a_cheaper_system(app, vendor):
    usage = app(2).api.run(batch=True).score.usage
    assert (usage.cost, usage.mean_cost, usage.p95_latency) == (0.25, 0.25, None)


@only_openai
def test_the_frontier_does_not_take_the_discount_for_a_cheaper_system(app, vendor, server):
    folder = app(2)
    folder.api.run(batch=True, ref="batched")
    server.script = echo
    folder.api.run(ref="direct")
    found = folder.api.frontier(["batched", "direct"])
    assert ([each.cost for each in found.runs], found.front) == ([0.25, 0.25], ["batched", "direct"])


def test_a_model_that_is_listed_with_no_batch_price_costs_half_too():
    pricer = Pricer(System(model="anthropic/claude-opus-4-1"))
    costs = [pricer.cost(Response("", input_tokens=10**6, output_tokens=0, tier=tier)) for tier in (None, "batch")]
    assert costs == [15, 7.5]


def test_a_batch_that_expires_half_done_gives_a_run_whose_unknowns_can_be_asked_again(app, vendor):
    vendor.answer = lambda text: text if int(text) >= 30 else EXPIRED
    folder = app(50, "retries = 0")
    folder.api.run(batch=True)
    assert (folder.trial("c0").fault, folder.trial("c49").output) == ("network", "49")
    vendor.answer = str
    folder.api.run(retry_errors="app", batch=True)
    assert (folder.trial("c0").output, vendor.sizes) == ("0", [50, 30])


@pytest.mark.slow
def test_the_vendors_types_and_listed_prices(model, vendor):
    vendor.checks_types = True
    vendor.answer = lambda text: {"1": TOO_LONG, "2": CANCELLED}.get(text, text)
    name, cost = {"openai": ("gpt-4o-mini", 0.000105), "anthropic": ("claude-haiku-4-5", 0.00075)}[vendor.provider]
    folder = model(3, name=f"{vendor.provider}/{name}")
    folder.api.run(batch=True)
    assert folder.trial().cost == pytest.approx(cost) and vendor.sizes == [3]


def test_each_failure_is_classified_and_only_passing_ones_are_asked_again(app, vendor):
    script = {"1": [TOO_LONG], "2": [OUTAGE], "3": [EXPIRED], "4": [LEFT_OUT], "5": [CANCELLED], "6": [EXPIRED] * 9}
    vendor.answer = lambda text: script[text].pop() if script.get(text) else text
    folder = app(7)
    folder.api.run(batch=True)
    assert outputs(folder, 7) == ["0", None, "2", "3", "4", None, None]
    assert [folder.trial(case).fault for case in ("c1", "c5", "c6")] == [None, "network", "network"]
    assert "too long" in folder.trial("c1").error and "expired" in folder.trial("c6").error
    assert (vendor.sizes, left(folder)) == ([7, 4], [])


def test_no_credit_stops_the_run_and_keeps_what_was_answered(app, vendor):
    vendor.answer = lambda text: (400, {"type": "billing_error", "message": "no credit"}) if text == "1" else text
    folder = app(3)
    with pytest.raises(RunStopped, match="no credit\n2 of 3 answers"):
        folder.api.run(batch=True)
    vendor.answer = str
    folder.api.run(resume=True)
    assert (outputs(folder, 3), vendor.sizes) == (["0", "1", "2"], [3, 1])


@only_openai
def test_a_batch_that_fails_whole_blames_no_case(app, vendor):
    vendor.errors = [{"code": "invalid_request", "message": "a bad line", "line": 1}, {"code": "server_error"}]
    folder = app(2)
    with pytest.raises(RunStopped, match="the batch failed: a bad line\n0 of 2"):
        folder.api.run(batch=True)
    folder.api.run(resume=True)
    assert (outputs(folder, 2), vendor.sizes) == (["0", "1"], [2, 2, 2])


@only_openai
def test_a_batch_past_the_accounts_queue_is_halved(app, vendor):
    vendor.errors = [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}]
    folder = app(5)
    folder.api.run(batch=True)
    assert (outputs(folder, 5), vendor.sizes) == (list("01234"), [5, 3, 2])


@pytest.mark.parametrize(("limit", "value"), [("most_requests", 2), ("most_bytes", 700)])
def test_the_vendors_limits_split_a_job(app, vendor, monkeypatch, limit, value):
    monkeypatch.setattr(OpenAIBatches if vendor.provider == "openai" else AnthropicBatches, limit, value)
    folder = app(5)
    folder.api.run(batch=True)
    assert (outputs(folder, 5), vendor.sizes) == (list("01234"), [2, 2, 1])


@pytest.mark.parametrize("again", [{"resume": True}, {"batch": True}])
def test_a_stopped_command_goes_on_with_its_batch(app, vendor, again):
    folder = app(3)
    interrupt(vendor, folder.api.run, batch=True)
    assert folder.api.run(**again).score.usage.cost == 0.375
    assert (outputs(folder, 3), vendor.sizes, left(folder)) == (["0", "1", "2"], [3], [])


def test_only_the_requests_that_are_still_the_same_are_taken_from_a_batch(app, vendor):
    folder = app(3)
    interrupt(vendor, folder.api.run, batch=True)
    folder.edit("cases.jsonl", '"input": "1"', '"input": "new"')
    folder.api.run(resume=True)
    assert (outputs(folder, 3), vendor.sizes) == (["0", "new", "2"], [3, 1])


@only_openai
def test_a_plain_run_tells_of_a_stopped_batch(app, vendor, server):
    folder, notices = app(2), []
    interrupt(vendor, folder.api.run, batch=True)
    server.script = echo
    folder.api.run(notify=notices.append)
    assert "a stopped one in batches; resume it with: evalstore run app --resume" in notices[0]


@only_openai
def test_a_resume_can_leave_its_batch(app, vendor, server):
    folder = app(2)
    interrupt(vendor, folder.api.run, batch=True)
    server.script = echo
    assert folder.api.run(resume=True, batch=False).score.usage.cost == 0.5


@pytest.mark.parametrize("reply", [HANG_UP, failure(502), b"<html>"])
@pytest.mark.parametrize("has_arrived", [True, False])
def test_a_submission_with_no_reply_is_looked_for_among_other_batches(app, vendor, reply, has_arrived):
    def lose(request, create):
        vendor.on_create = lambda request, create: create()
        if has_arrived:
            create()
        vendor.add([(f"other-{number}", {"model": "m", "messages": [{"content": "x"}]}) for number in range(2)])
        return reply

    vendor.on_create = lose
    folder = app(2)
    folder.api.run(batch=True)
    assert (outputs(folder, 2), vendor.sizes, left(folder)) == (["0", "1"], [2, 2], [])


@pytest.mark.slow
def test_kills_between_submitting_and_journalling_and_while_waiting(app, vendor, server):
    folder = app(3)

    def kill(request, create):
        reply = create()
        process.kill()
        process.wait()
        return reply

    vendor.on_create, vendor.is_ended = kill, False
    process = folder.start("run", "--batch")
    process.communicate(timeout=60)
    for _ in range(2):
        before = len(server.requests)
        process = folder.start("run", "--resume")
        wait_until(lambda before=before: len(server.requests) > before + 1)
        process.kill()
        process.communicate()
    vendor.is_ended = True
    assert "resumes with 3 requests" in folder.cli("run", "--resume").stderr
    assert (outputs(folder, 3), vendor.sizes, left(folder)) == (["0", "1", "2"], [3], [])


def test_an_outage_while_waiting_keeps_the_batch(app, vendor, server):
    folder = app(2)
    interrupt(vendor, folder.api.run, batch=True)
    server.first(*[failure(503)] * 4)
    with pytest.raises(RunStopped, match="batch b0 cannot be fetched"):
        folder.api.run(resume=True)
    folder.api.run(resume=True)
    assert (outputs(folder, 2), vendor.sizes) == (["0", "1"], [2])


def test_a_refused_submission_stops_the_run_and_leaves_no_batch(app, vendor):
    vendor.on_create = lambda request, create: failure(401, "a bad key")
    folder = app(2)
    with pytest.raises(RunStopped, match="not accepted: HTTP 401: a bad key"):
        folder.api.run(batch=True)
    assert left(folder) == []


def test_judges_are_asked_in_batches_too(app, vendor, server):
    outcome = judged(app, vendor, server).api.run("app", batch=True)
    assert (outcome.judging["good"].cost, outcome.judging["good"].errors, vendor.sizes) == (0.375, 0, [3, 3])


def test_a_run_that_was_stopped_in_judging_goes_on_with_the_judges_batch(app, vendor, server):
    def stop_at_the_judge(notice):
        if "grader" in notice:
            raise KeyboardInterrupt

    folder = judged(app, vendor, server)
    with pytest.raises(RunStopped, match="the judge"):
        folder.api.run("app", batch=True, notify=stop_at_the_judge)
    assert (folder.api.run("app", resume=True).judging["good"].cost, vendor.sizes) == (0.375, [3, 3])


@only_openai
def test_a_judges_estimate_is_halved(app, vendor, server):
    folder = judged(app, vendor, server)
    folder.api.run("app", batch=True, judge=False)
    usual, batched = (folder.api.dry_judge("app", batch=batch)["good"].estimate.cost for batch in (False, True))
    assert batched == pytest.approx(usual / 2) and usual > 0


def test_a_stopped_judge_goes_on_with_its_batch(app, vendor, server):
    folder = judged(app, vendor, server)
    folder.api.run("app", batch=True, judge=False)
    interrupt(vendor, folder.api.judge, run="app", batch=True)
    assert (folder.api.judge("app").judging["good"].errors, vendor.sizes) == (0, [3, 3])


@only_openai
def test_a_sweep_has_a_batch_for_each_variant(app, vendor):
    app(2).api.sweep("app", {"params.temperature": [0, 1]}, batch=True)
    assert sorted([body["temperature"] for _, body in each["requests"]] for each in vendor.batches) == [[0, 0], [1, 1]]


@only_openai
def test_what_a_batch_cannot_do_is_refused_before_any_call(app, vendor, server):
    folder = judged(app, vendor, server, judge="vllm")
    with pytest.raises(InputError, match="grader cannot be asked in a batch"):
        folder.api.run("app", batch=True)
    with pytest.raises(InputError, match="grader cannot be asked in a batch"):
        list(folder.api.run_each(["app", "grader"], batch=True, judge=False))
    with pytest.raises(InputError, match="limit on cost cannot be enforced"):
        folder.api.run("app", batch=True, judge=False, max_cost=5)
    assert server.requests == []


def test_a_batch_goes_to_the_responses_api_and_is_never_streamed(model, vendor):
    api = 'api = "responses"' if vendor.provider == "openai" else ""
    folder = model(2, f"{PRICES}stream = true\n{api}", f"{vendor.provider}/m")
    assert folder.api.run(batch=True).measures["correct"].mean == 1
    [batch] = vendor.batches
    assert batch.get("endpoint") == ("/v1/responses" if api else None)
    assert not any("stream" in body for _, body in batch["requests"])
