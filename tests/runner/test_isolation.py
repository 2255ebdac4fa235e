"""A call that times out or crashes is its own case's error, and no other's."""

import asyncio
import contextlib
import os
import signal
import threading
import time

import pytest

from evalstore import Exact, Project, System
from evalstore.runner import pool
from harness import EXACT, numbered, wait_until

pytestmark = pytest.mark.slow


def errors_of(project):
    return {row["id"]: row["error"] for row in project.results().rows() if row["error"]}


def of(function, cases, **options):
    return Project(cases=numbered(cases), systems={"app": System(python=function, **options)}, scorers={"ok": Exact()})


@pytest.fixture
def short_grace(monkeypatch):
    monkeypatch.setattr(pool, "_LEAST_GRACE_SECONDS", 0.1)


@pytest.mark.parametrize("wakes_within_its_grace", [True, False])
def test_a_call_that_timed_out_does_not_go_on_beside_the_next(monkeypatch, wakes_within_its_grace):
    monkeypatch.setattr(pool, "_LEAST_GRACE_SECONDS", 20 if wakes_within_its_grace else 0)
    steps, next_began, cleaned_up = [], threading.Event(), threading.Event()

    def answer(text):
        if steps:
            steps.append("next")
            next_began.set()
            assert cleaned_up.wait(20)
            return text
        steps.append("slow")
        try:
            next_began.wait(0.7 if wakes_within_its_grace else 20)
            steps.append("went on")
        finally:
            steps.append("cleaned up")
            cleaned_up.set()

    assert of(answer, 2, timeout=0.4, concurrency=1).run().measures["ok"].passed == 1
    assert steps == (["slow", "cleaned up", "next"] if wakes_within_its_grace else ["slow", "next", "cleaned up"])


@pytest.mark.parametrize("how", ["waits", "spins", "waits in a task", "ignores cancelling"])
def test_an_async_function_that_will_not_end_spoils_no_other_case(short_grace, how):
    over = threading.Event()

    async def wait():
        over.wait(30)

    async def answer(text):
        await asyncio.sleep(0.01 if text == "2" else 0.05)
        if text == "2" and how == "waits":
            await wait()
        elif text == "2" and how == "waits in a task":
            await asyncio.gather(wait())
        while text == "2" and not over.is_set():
            if how == "ignores cancelling":
                await _deaf_sleep()
        return text

    project = of(answer, 9, timeout=0.4, concurrency=9 if how == "spins" else 4)
    try:
        assert project.run().measures["ok"].passed == 8
    finally:
        over.set()
    assert errors_of(project) == {"c2": "timed out after 0.4 s"}


async def _deaf_sleep():
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.sleep(0.05)


def test_time_that_other_calls_hold_the_loop_is_not_counted():
    async def answer(text):
        await asyncio.sleep(0)
        time.sleep(0.15)
        await asyncio.sleep(0)
        return text

    assert of(answer, 8, timeout=0.7).run().measures["ok"].passed == 8


@pytest.mark.parametrize(
    "script", ["sleep 30 >/dev/null & cat", "sleep 30 & cat", "text=$(cat); (sleep 0.3; echo $text) &"]
)
def test_a_child_in_the_background_costs_no_answer(folder, script):
    folder.project(1, f'{EXACT}[systems.app]\ncommand = ["sh", "-c", "{script}"]\ntimeout = 1.5')
    assert folder.api.run().measures["correct"].passed == 1


def crashing(folder, crash, settings=""):
    app = f"""
        import ctypes, os, re, time

        def answer(text):
            time.sleep(0.02)
            if text == "3":
                {crash}
            return text
    """
    return folder.project(6, f'{EXACT}[systems.app]\npython = "app:answer"\n{settings}', app)


def test_a_segfault_is_its_cases_error(folder):
    assert "c3" in crashing(folder, "ctypes.string_at(0)").cli("run").stderr
    assert errors_of(folder.api) == {"c3": "it ended the whole process: Segmentation fault"}


def test_a_call_that_never_lets_other_threads_run_times_out(folder):
    crashing(folder, "re.match('(a+)+b', 'a' * 99)", "timeout = 0.5\nconcurrency = 1").cli("run")
    assert errors_of(folder.api) == {"c3": "it ended the whole process: timed out in code that cannot be interrupted"}


@pytest.mark.parametrize("crash", ["os._exit(0)", pytest.param("ctypes.CDLL(None).exit(0)", marks=pytest.mark.slow)])
def test_an_exit_stops_the_run_and_a_resume_gets_past_it(folder, crash):
    assert "exit status 0, while it was asking" in crashing(folder, crash).cli("run", status=4).stderr
    assert "asking c3\n" in folder.cli("run", "--resume", status=4).stderr
    assert folder.api.run(resume=True).measures["correct"].passed == 5
    assert errors_of(folder.api) == {"c3": "it ended the whole process: exit status 0"}


def test_a_scorer_that_exits_does_not_pass_the_gate(folder):
    folder.project(2, app="def answer(text): return text").api.run(ref="baseline")
    folder.api.run()
    folder.write("grade.py", "import os\ndef grade(output): os._exit(0)")
    folder.write(
        "evalstore.toml", folder.read("evalstore.toml") + '[scorers.own]\ntype = "python"\npython = "grade:grade"'
    )
    assert "ended before the command did" in folder.cli("gate", "baseline", "app", status=4).stderr


def test_a_thread_that_a_call_left_behind_does_not_hold_up_the_exit(folder):
    app = "import asyncio, time\nasync def answer(text): await asyncio.to_thread(time.sleep, 600)"
    folder.project(1, app=app).cli("run", "--timeout", "0.2")


def test_a_hang_up_leaves_no_child(folder):
    folder.project(1, EXACT + '[systems.app]\ncommand = ["sh", "-c", "sleep 100 & echo $! > pid; mv pid child; wait"]')
    with folder.start("run") as process:
        wait_until((folder.path / "child").exists)
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) == 4

    def is_gone():
        state = os.popen(f"ps -o stat= -p {int(folder.read('child'))}").read()
        return state.strip()[:1] in ("", "Z")

    wait_until(is_gone)
