import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import evalstore
from evalstore import InputError, RunStopped
from harness import EXACT, answers, needs_sandbox, wait_until
from server import completion

pytestmark = pytest.mark.slow

PLANTED = """
import random
from evalstore import Response

def answer(x, params, trial):
    chance = 0.4 + 0.3 * (params.get("size") == "big") - 0.15 * bool(params.get("trim"))
    is_right = random.Random(f"{x} {params} {trial}").random() < chance
    return Response(x if is_right else "no", cost=2 if params.get("size") == "big" else 1)
"""
FACTORS = ["--factor", "params.size=small,big", "--factor", "params.trim=false,true", "--factor", "params.hat=1,2,3"]


def test_it_finds_planted_effects_and_no_others(folder):
    done = folder.project(300, app=PLANTED).cli("sweep", *FACTORS, "--require", "cost=1.5")
    assert (
        "plan: grid, 12 variants of app, 3,600 calls" in done.stderr and "recommended: app-small-false" in done.stdout
    )
    found = folder.json("sweep", *FACTORS, "--resume")
    assert sum(each["calls"] for each in found["variants"]) == 0
    effects = found["effects"]
    assert [each["direction"] for each in effects] == ["better", "worse", "unclear", "unclear"]
    for each, planted in zip(effects, (0.3, -0.15, 0, 0), strict=True):
        assert each["interval"][0] < planted < each["interval"][1]
    assert [each["cost_difference"] for each in effects] == [1, 0, 0, 0]
    assert [name.rsplit("-", 2)[0] for name in found["frontier"]["front"]] == ["app-small-false", "app-big-false"]


def test_false_alarms_are_rare(folder):
    project = folder.project(40, app=PLANTED).api
    sweeps = (project.sweep(None, {"params.hat": list(range(n * 4, n * 4 + 4))}) for n in range(60))
    # At a true rate of 5%, more than 7 of 60 would happen once in a hundred times.
    assert sum(any(each.direction != "unclear" for each in sweep.effects) for sweep in sweeps) <= 7


def test_one_at_a_time_and_the_plan_alone(folder):
    found = folder.project(5, app=PLANTED).json("sweep", *FACTORS, "--one-at-a-time", "--dry-run")
    assert [list(each["levels"].values()) for each in found["variants"]] == [
        ["small", False, 1], ["big", False, 1], ["small", True, 1], ["small", False, 2], ["small", False, 3],
    ]  # fmt: skip
    assert not folder.api.refs()
    assert len(folder.json("sweep", *FACTORS, "--one-at-a-time")["effects"]) == 4
    with pytest.raises(InputError, match="did you mean model"):
        folder.api.sweep(None, {"modle": ["a", "b"]})


def test_variants_take_turns_keep_to_one_limit_and_resume(model, server):
    project = model(4, "concurrency = 1\nprices = { input = 1000, output = 0 }").api
    factors = {"model": ["vllm/a", "vllm/b"]}
    with pytest.raises(RunStopped, match="5 of 8 answers are saved"):
        project.sweep(None, factors, max_cost=5)
    assert "".join(each.body["model"] for each in server.requests) == "abbaa"
    notices = []
    found = project.sweep(None, factors, resume=True, notify=notices.append)
    assert "the prices of app are used for vllm/a, vllm/b" in notices[0]
    assert len(server.requests) == 8 and [each.calls for each in found.frontier.runs] == [1, 1]


def test_a_stored_variant_is_asked_again_once_its_model_is_another(model, server):
    project, notices = model(20).api, []
    server.script = lambda request: completion("wrong", model="m-1")
    project.sweep(None, {"params.seed": [1, 2]})
    server.script = lambda request: completion(request.text, model="m-2")
    for _ in range(2):
        found = project.sweep(None, {"params.seed": [1, 2, 3]}, notify=notices.append)
        assert [each.difference for each in found.effects] == [0, 0] and len(server.requests) == 100
    assert sum("vllm/m is now m-2, so the answers of m-1 are asked again" in each for each in notices) == 1


def test_the_frontier(folder):
    folder.project(100)
    for name, wrong, cost, latency in (
        ("cheap", 40, 1, 9),
        ("strong", 5, 3, 5),
        ("close", 6, 4, 1),
        ("poor", 60, 2, 9),
    ):
        rows = [
            {"id": case, "output": output, "cost": cost, "latency": latency}
            for case, output in answers(100, range(wrong)).items()
        ]
        folder.imported(name, rows)
    names = ["cheap", "strong", "close", "poor"]
    found = folder.json("frontier", *names, "--require", "cost=2")
    assert (found["front"], found["recommendation"]) == (["cheap", "strong"], "cheap")
    assert {gap["run"]: gap["within_noise"] for gap in found["gaps"] if gap["axis"] == "success"} == {
        "cheap": False,
        "close": True,
        "poor": False,
    }
    assert folder.api.frontier(names, axes=["success", "latency"]).front == ["strong", "close"]
    assert folder.api.frontier(names, limits={"success": 0.99}).recommendation is None
    folder.imported("unpriced", answers(100))
    found = folder.api.frontier([*names, "unpriced"])
    assert found.front == ["cheap", "strong", "unpriced"] and "cost is unknown" in found.notes[0]


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers, each in a folder of its own."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", Path(sys.executable).with_name("dask")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port)], *[["worker", address, "--no-nanny", "--nthreads", "2"]] * 2]
    with ExitStack() as stack:
        processes = []
        for number, command in enumerate(commands):
            (home := tmp_path / f"node{number}").mkdir()
            (home / "only_here-1.0.dist-info").mkdir()
            env = os.environ | {"TMPDIR": str(home), "PYTHONPATH": str(home)}
            processes.append(
                stack.enter_context(
                    subprocess.Popen([dask, *command, *local], cwd=home, env=env, stderr=subprocess.DEVNULL)
                )
            )
            stack.callback(processes[-1].kill)
        from distributed import Client

        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]


def test_a_lost_worker_loses_and_doubles_no_trial(folder, cluster):
    address, workers = cluster
    app = """
        import os, time
        from helper import twist

        def answer(x, trial):
            open(os.path.join(os.environ.get("TMPDIR", "."), "worked"), "w").close()
            time.sleep(0.03)
            return twist(x, trial) + open("suffix.txt").read()
    """
    folder.project(60, f'{EXACT}[systems.app]\npython = "app:answer"\nfiles = ["suffix.txt"]', app)
    folder.write("helper.py", "def twist(x, trial): return str(int(x) * trial + 0 // (x != '7'))")
    folder.write("suffix.txt", "")
    with folder.start("run", "--cluster", address, "--repeats", "2") as process:
        wait_until(lambda: all((folder.path.parent / f"node{n}/worked").exists() for n in (1, 2)), 60)
        workers[0].kill()
        assert process.wait(90) == 0, process.stderr.read()
    folder.cli("run", "--as", "local", "--repeats", "2")
    diff = folder.api.diff("local", "app", outputs=True)
    assert [change.detail for change in diff.changed] == ["only_here none → 1.0"]
    assert diff.changed_outputs == [] and diff.measures["correct"].candidate_score.errors == 2
    assert folder.api.verify().ok


def test_a_run_records_its_workers_environment(folder, cluster):
    folder.project(2, app="import dotenv\ndef answer(x): return x")
    folder.api.run(cluster=cluster[0])
    run = folder.api.opened().runs.resolve("app")
    assert run.environment.packages["only_here"] == "1.0" and "python_dotenv" in run.settings.reads.packages
    assert "cluster" in folder.api.status().refs[0].unseen and folder.api.dry_run(reuse="app").reused == 0


@needs_sandbox
def test_a_sweep_of_agents_on_a_cluster(folder, cluster):
    evalstore.init(folder.path, "agent")
    found = folder.json("sweep", "solver", "--factor", "params.knows=0,3", "--cluster", cluster[0])
    assert [each["success"] for each in found["frontier"]["runs"]] == [0, 1]
