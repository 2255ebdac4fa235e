import signal
from collections import Counter

import pytest

from evalstore import InputError, RunStopped
from harness import EXACT, numbered, wait_until
from server import completion, failure

pytestmark = pytest.mark.slow

APP = """
    import os, time

    def answer(text):
        with open(os.path.join(os.path.dirname(__file__), "calls"), "a+") as calls:
            print(text, file=calls, flush=True)
            calls.seek(0)
            while len(calls.read().split()) > 10 and os.path.exists("hold"):
                time.sleep(100)
        return text
"""


def calls(folder):
    return folder.read("calls").split()


def held(folder, *options):
    """A run that has ten answers, and hangs in its eleventh call."""
    folder.project(30, app=APP)
    folder.write("calls", "")
    folder.write("hold", "")
    process = folder.start("run", "--concurrency", "1", *options)
    wait_until(lambda: len(calls(folder)) == 11)
    return process


def stopped(folder, how, *options):
    process = held(folder, *options)
    process.send_signal(how)
    _, errors = process.communicate(timeout=30)
    return process.returncode, errors


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stop_loses_no_answer(folder, how):
    status, errors = stopped(folder, how, "--repeats", "2", "-m", "kept")
    if how != signal.SIGKILL:
        assert status == 4 and "10 of 60 answers are saved" in errors and "evalstore run app --resume" in errors
    assert [each.answered for each in folder.api.status().unfinished] == [10]
    outcome = folder.api.run(resume=True)
    assert (outcome.resumed, outcome.info.repeats, outcome.info.note) == (10, 2, "kept")
    assert outcome.measures["correct"].mean == 1 and len(calls(folder)) == 61
    assert folder.api.verify().ok and folder.api.status().unfinished == []


def test_answers_follow_a_cases_content(folder):
    stopped(folder, signal.SIGKILL)
    edited, removed, *kept = calls(folder)[:10]
    cases = [case for case in numbered(30) if case["input"] != removed][::-1]
    new = {"input": "new", "expected": "new"}
    folder.write("cases.jsonl", [case | new if case["input"] == edited else case for case in cases])
    assert folder.api.run(resume=True).measures["correct"].passed == 29
    assert {Counter(calls(folder))[text] for text in [*kept, "new"]} == {1}


def test_a_torn_line_costs_only_its_own_answer(folder):
    stopped(folder, signal.SIGKILL)
    [journal] = folder.store.journals.glob("*.jsonl")
    journal.write_bytes(journal.read_bytes()[:-9])
    outcome = folder.api.run(resume=True)
    assert (outcome.resumed, outcome.measures["correct"].passed) == (9, 30)


def test_a_changed_system_is_not_resumed(folder):
    stopped(folder, signal.SIGKILL)
    folder.edit("app.py", "return text", "return text + '!'")
    with pytest.raises(InputError, match=r"has changed since: app\.py"):
        folder.api.run(resume=True)


def test_a_run_that_is_going_on_is_not_resumed(folder):
    with held(folder) as process:
        try:
            with pytest.raises(InputError, match="still in progress"):
                folder.api.run(resume=True)
        finally:
            process.kill()


def test_a_resume_does_not_pay_again_for_a_run_that_replaced_an_empty_one(folder, server):
    server.script = lambda request: failure(401)
    folder.project(3, f'{EXACT}[systems.app]\nmodel = "vllm/m"\nbase_url = "{server.url}/v1"\n')
    with pytest.raises(RunStopped):
        folder.api.run()
    server.script = lambda request: completion(request.text)
    finished, asked = folder.api.run().run, len(server.requests)
    assert (folder.api.run(resume=True).run, len(server.requests)) == (finished, asked)
