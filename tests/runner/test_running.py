import asyncio
import dataclasses
import os
import sys
import threading
import time

import pytest

import evalstore
from evalstore import Exact, InputError, Project, System
from harness import APP, EXACT, numbered, wait_until

ECHO = "def answer(text): return text"


def trial(project, case="c0", run="app"):
    return project.show(case, [run]).runs[0].trials[0]


def of(function, cases=1, **options):
    cases = numbered(cases) if isinstance(cases, int) else cases
    return Project(cases=cases, systems={"app": System(python=function, **options)}, scorers={"correct": Exact()})


def test_errors_stay_in_the_denominator_and_in_view(folder):
    app = """
        def answer(text):
            if int(text) < 10:
                raise KeyError(text)
            return text if int(text) >= 20 else "wrong"
    """
    measure = folder.project(100, app=app).api.run().measures["correct"]
    assert (measure.mean, measure.passed, measure.errors) == (0.8, 80, 10)
    failed = trial(folder.api)
    assert failed.error == "KeyError: '0'" and 'File "app.py", line 4, in answer' in failed.traceback


def test_a_system_that_exits_ends_only_its_case():
    assert of(sys.exit, 3).run().measures["correct"].system_errors == 3


def test_sync_calls_overlap_up_to_the_concurrency():
    barrier, threads = threading.Barrier(4, timeout=20), set()

    def answer(text):
        threads.add(threading.get_ident())
        barrier.wait()
        return text

    assert of(answer, 12).run(concurrency=4).measures["correct"].mean == 1
    assert len(threads) == 4


def test_async_calls_overlap_up_to_the_concurrency():
    running, seen = set(), []

    async def answer(text):
        running.add(text)
        await asyncio.sleep(0.01)
        seen.append(len(running))
        running.remove(text)
        return text

    assert of(answer, 12, concurrency=4).run().measures["correct"].mean == 1
    assert max(seen) == 4


def slow(text):
    time.sleep(30 * (text == "0"))
    return text


async def slow_async(text):
    await asyncio.sleep(30 * (text == "0"))
    return text


@pytest.mark.parametrize("function", [slow, slow_async])
def test_a_time_out_is_that_cases_error(function):
    project = of(function, 4, timeout=0.5, concurrency=1)
    assert project.run().measures["correct"].passed == 3
    assert trial(project).error == "timed out after 0.5 s"


def test_each_repeat_is_a_call_with_a_seed_of_its_own():
    seeds = []

    def answer(text, params, trial):
        seeds.append(params["seed"])
        return text if trial <= 2 else "wrong"

    outcome = of(answer, params={"seed": 7}).run(repeats=5)
    assert sorted(seeds) == [7, 8, 9, 10, 11]
    assert (outcome.cases, outcome.measures["correct"].mean) == (1, 0.4)


def test_a_function_cannot_spoil_the_next_trials_input():
    assert of(list.pop, [{"input": [1], "expected": 1}]).run(repeats=3).measures["correct"].mean == 1


@dataclasses.dataclass
class Structured:
    label: str


@pytest.mark.parametrize(
    ("output", "stored"),
    [("\ud835 \0 \u2028", "'\\ud835 \\x00 \\u2028'"), ([float("nan")], "[nan]"), (Structured("a"), "{'label': 'a'}")],
    ids=["text", "nan", "dataclass"],
)
def test_odd_outputs_are_stored_hashed_and_shown(output, stored):
    project = of(lambda text: output)
    project.run()
    assert repr(trial(project).output) == stored
    assert project.verify().ok


def test_an_output_that_is_no_json_is_that_cases_error():
    project = of(lambda text: object())
    project.run()
    assert "cannot be stored" in trial(project).error


def test_a_try_moves_no_ref():
    project = of(str, 20)
    assert (project.run(limit=3).cases, project.run(ids=["c4", "c9"]).cases, project.refs()) == (3, 2, [])


def test_the_holdout_is_asked_only_by_name():
    asked = []
    project = of(asked.append, [*numbered(1), {"input": "hidden", "expected": "x", "split": "holdout"}])
    project.run()
    assert asked == ["0"]
    assert project.run(split="all").cases == 2


@pytest.mark.parametrize("model", ["org/name:7b", "m" * 300, "../日本"])
def test_any_model_name_gives_an_id_that_can_be_saved(model):
    project = of(str, model=model)
    assert project.score(project.run().run).info.model == model


def test_a_command_reads_stdin_and_writes_stdout(folder):
    texts = ["{{x}} {% x %} {x} $x `id`", "é\n\n日本", "fail"]
    folder.project(
        [{"id": n, "input": text, "expected": text} for n, text in enumerate(texts)],
        EXACT + '[systems.app]\ncommand = ["./answer.sh"]',
    )
    script = '#!/bin/sh\ntext=$(cat)\n[ "$text" = fail ] && echo broken >&2 && exit 3\nprintf "%s\\n" "$text"\n'
    folder.write("answer.sh", script).chmod(0o755)
    folder.api.run()
    assert [trial(folder.api, n).output for n in (0, 1)] == texts[:2]
    assert trial(folder.api, 2).error == "exit status 3: broken"
    assert folder.api.cat("app:answer.sh").decode() == script


def test_a_command_that_times_out_takes_its_children_with_it(folder):
    os.mkfifo(folder.path / "held")
    held = os.open(folder.path / "held", os.O_RDONLY | os.O_NONBLOCK)
    folder.project(1, EXACT + '[systems.app]\ncommand = ["sh", "-c", "(echo; exec sleep 100) > held & wait"]')
    folder.api.run(timeout=1)
    assert trial(folder.api).error == "timed out after 1 s"

    def is_closed():
        try:
            return os.read(held, 1) == b""
        except BlockingIOError:
            return False

    assert os.read(held, 1) == b"\n"
    wait_until(is_closed)


@pytest.mark.parametrize("edited", ["app.py", "lib/rules.py", "lazy.py", "dynamic.py", "index/a.json"])
def test_the_code_hash_covers_all_that_the_system_uses(folder, edited):
    app = """
        import importlib, json
        from lib import rules

        def answer(text):
            if text == "never":
                import lazy
            return importlib.import_module("dyna" + "mic").ANSWER
    """
    folder.project(1, EXACT + APP + 'files = ["index/*.json"]', app)
    for name in ("lib/rules.py", "lazy.py", "dynamic.py", "index/a.json", "unused.py"):
        folder.write(name, "ANSWER = '0'\n")
    first = folder.api.run().info.code
    folder.write("unused.py", "")
    assert folder.api.run().info.code == first
    folder.write(edited, folder.read(edited) + "# edited\n")
    assert [change.detail for change in folder.api.status().refs[0].changed] == [edited]
    assert folder.api.run().info.code != first


def test_an_edit_is_what_runs_next_in_the_same_process(folder):
    folder.project(1, app="def answer(text): return '1'").api.run()
    folder.edit("app.py", "1", "0")
    assert folder.api.run().measures["correct"].mean == 1


@pytest.mark.parametrize(
    ("app", "message"),
    [("def anwser(text): pass", "did you mean anwser"), ("import nowhere", "nowhere"), ("def answer(): pass", "input")],
)
def test_a_system_that_cannot_be_loaded_is_refused(folder, app, message):
    with pytest.raises(InputError, match=message):
        folder.project(1, app=app).api.run()


def test_a_key_reaches_no_object_and_a_placeholder_is_left_alone(folder, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "sk-4f9a1c77e2b84d0f")
    monkeypatch.setenv("OTHER_API_KEY", "ollama")
    app = """
        import os

        def answer(text):
            if text == "1":
                raise ValueError(os.environ["SERVICE_API_KEY"])
            return "ollama " + os.environ["SERVICE_API_KEY"]
    """
    folder.project(2, app=app).api.run()
    assert (trial(folder.api).output, trial(folder.api).redacted) == ("ollama [secret:SERVICE_API_KEY]", True)
    assert b"4f9a1c77" not in folder.stored_bytes()


def test_the_api_works_inside_a_running_loop():
    async def notebook():
        loop = asyncio.get_running_loop()

        async def answer(text):
            return text if asyncio.get_running_loop() is loop else "another loop"

        blocking = evalstore.evaluate(numbered(3), slow_async, Exact(), ids=["c1"])
        return blocking, await evalstore.aevaluate(numbered(3), answer, Exact())

    assert [outcome.measures["exact"].mean for outcome in asyncio.run(notebook())] == [1, 1]


def test_cancelling_keeps_the_answers_so_far():
    asked = []

    async def answer(text):
        asked.append(text)
        await asyncio.sleep(60 * (len(asked) == 4))
        return text

    async def cancelled():
        task = asyncio.ensure_future(project.arun())
        await asyncio.to_thread(wait_until, lambda: len(asked) == 4)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    project = of(answer, 6, concurrency=1)
    asyncio.run(cancelled())
    assert project.run(resume=True).resumed == 3
    assert len(asked) == 7


def test_overlapping_runs_both_see_the_env_file(folder):
    app = """
        import asyncio, os
        async def answer(x):
            await asyncio.sleep(0.2)
            return os.environ.get("SHOP_NAME")
    """
    folder.project(1, app=app).write(".env", "SHOP_NAME=shop\n")
    refs = ("first", "second")

    async def both():
        await asyncio.gather(*(folder.api.arun(ref=ref) for ref in refs))

    asyncio.run(both())
    assert [folder.trial(run=ref).output for ref in refs] == ["shop", "shop"]
    assert "SHOP_NAME" not in os.environ


def test_overlapping_runs_do_not_see_one_anothers_env_file(folder):
    app = """
        import asyncio, os
        async def answer(x):
            await asyncio.sleep(0.2)
            return [os.environ.get("FIRST"), os.environ.get("SECOND")]
    """
    projects = [type(folder)(folder.path / name).project(1, app=app) for name in ("first", "second")]
    for project in projects:
        project.write(".env", f"{project.path.name.upper()}=set\n")

    async def both():
        await asyncio.gather(*(project.api.arun() for project in projects))

    asyncio.run(both())
    assert [project.trial().output for project in projects] == [["set", None], [None, "set"]]
