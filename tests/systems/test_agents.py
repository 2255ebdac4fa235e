import json
import os
import signal
import socket
import subprocess

import pytest

import evalstore
from evalstore import InputError
from evalstore.store.trees import File, write_tree
from harness import needs_sandbox, running, wait_until

pytestmark = [needs_sandbox, pytest.mark.slow]
KEY = "sk-live-0123456789abcdefghij"
SMALL = "sandbox = { processes = 8, disk = 1 }"


@pytest.fixture
def task(folder):
    """One task, which is solved by writing 42 to `answer`. The agent is a shell script."""

    def make(script, system="", scorer="", **case):
        folder.write("repo/keep/a.txt", "a\n")
        folder.write("hidden/check.sh", 'test "$(cat answer)" = 42')
        folder.write("agent.sh", script)
        row = {"id": "c0", "input": "Do it.", "fixture": "repo", "tests": "hidden", "verifier": "sh check.sh"}
        config = f'[systems.app]\nagent = true\ncommand = ["sh", "agent.sh"]\n{system}\n'
        config += f'[scorers.ok]\ntype = "verifier"\n{scorer}'
        return folder.project([row | case], config)

    return make


def test_the_example_tells_work_from_words(folder, tmp_path):
    evalstore.init(folder.path, "agent")
    runs = folder.json("run", "solver", "boaster", "cheater")["runs"]
    assert [run["measures"]["solved"]["passed"] for run in runs] == [2, 0, 0]
    assert "protected paths: test_shown.py" in folder.trial("mean", "cheater").checks["solved"].evidence
    # The same on every machine.
    assert folder.trial("mean", "solver").output["base"] == "5960a94ba5e6f2e56718e713a91af0c971941bf2"
    assert "\n            calls edit" in folder.cli("show", "mean", "--run", "solver").stdout
    folder.api.report("boaster", "solver", pin="v1")
    folder.api.export("solver", tmp_path / "out")
    assert folder.api.verify().ok and folder.api.verify(tmp_path / "out").ok


@pytest.mark.parametrize("target", ["bots.solver:work", "bots/solver.py:work"])
def test_a_function_is_named_as_for_any_system(task, target):
    project = task("")
    project.edit("evalstore.toml", 'command = ["sh", "agent.sh"]', f'python = "{target}"')
    project.write("bots/solver.py", "def work(prompt):\n    open('answer', 'w').write('42')")
    assert project.api.run().measures["ok"].passed == 1


def test_the_agent_sees_no_tests_labels_store_or_keys(task, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", KEY[::-1])
    monkeypatch.setenv("OWN_API_KEY", KEY)
    project = task("", 'env = ["OWN_API_KEY"]')
    project.write("agent.sh", f"ls -R . /agent {project.path} 2>&1; env; echo $OWN_API_KEY > leak; echo 42 > answer")
    assert project.api.run().measures["ok"].mean == 1
    trial = project.trial()
    assert "a.txt" in trial.stream and "OWN_API_KEY=[secret:OWN_API_KEY]" in trial.stream and trial.redacted
    assert not any(word in trial.stream for word in ("check.sh", "cases.jsonl", "objects", "OTHER_API_KEY"))
    assert KEY.encode() not in project.stored_bytes()


def test_a_project_inside_a_shown_folder_is_masked(task):
    project = task("", 'sandbox = { reads = [".."] }')
    project.write("../beside.txt", "")
    project.write("agent.sh", f"ls -R {project.path.parent}")
    project.api.run()
    assert "beside.txt" in project.trial().stream and "check.sh" not in project.trial().stream


@pytest.mark.parametrize(
    "reads",
    [
        ["tasks", "tasks/hidden", "tasks/hidden/check.sh", "link", "cases.jsonl", ".env", ".evalstore/objects", ".git"],
        ["tasks", "..", "../project/.evalstore", "/tmp", "/proc/self/cwd", "/"],
    ],
)
def test_no_reads_show_the_tests_the_labels_the_store_or_the_history(task, reads):
    project = task("", f"sandbox = {{ reads = {json.dumps(reads)} }}", tests="tasks/hidden", note="secret label")
    project.write("tasks/hidden/check.sh", "true secret test")
    project.write("tasks/guide.txt", "shared guide")
    project.write(".env", "NOTE=secret")
    (project.path / "link").symlink_to("tasks/hidden")
    script = "find {0} -type f; find {0} -type f | xargs cat; touch {0}/tasks/hidden/new && echo written; true"
    project.write("agent.sh", script.format(project.path))
    project.commit()
    project.api.run()
    stream = project.trial().stream
    assert "shared guide" in stream
    assert not [word for word in ("secret", "objects", "check.sh", "written") if word in stream]


@pytest.mark.parametrize("timeout", [float("nan"), float("inf")])
def test_a_time_limit_must_be_a_number(task, timeout):
    with pytest.raises(InputError, match="timeout"):
        task("").api.run(timeout=timeout)


@pytest.mark.slow
def test_a_worker_on_the_same_disk_hides_the_tests_too(task, folder):
    from distributed import LocalCluster

    tasks = folder.write("tasks/hidden/check.sh", "true").parent.parent
    project = task(f"find {tasks}", f'sandbox = {{ reads = ["{tasks}"] }}', tests="tasks/hidden")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **local) as cluster:
        project.api.run(cluster=cluster.scheduler_address)
    assert "hidden" in project.trial().stream and "check.sh" not in project.trial().stream


def test_a_repository_of_tests_is_never_shown(task):
    project = task("", 'sandbox = { reads = ["..", "../other/.git"] }', tests="../other@main")
    other = type(project)(project.path.parent / "other")
    other.write("check.sh", "true")
    other.commit()
    project.write("agent.sh", f"find {project.path.parent}")
    assert project.api.run().measures["ok"].mean == 1
    assert "other" in project.trial().stream and "other/" not in project.trial().stream


@pytest.mark.parametrize(("fixture", "tests"), [("repo", "link"), (".@main", "hidden")])
def test_a_fixture_may_not_hold_its_tests_by_any_name(task, fixture, tests):
    project = task("", fixture=fixture, tests=tests)
    (project.path / "link").symlink_to("repo/keep")
    project.commit()
    with pytest.raises(InputError, match="hidden tests are inside the fixture"):
        project.api.run()


def test_a_verifier_has_limits_too(task):
    project = task("", scorer="disk = 1", verifier="head -c 2000000 /dev/zero > big")
    assert project.api.run().measures["ok"].mean == 0
    assert "limit of 1 MiB of disk" in project.trial().checks["ok"].evidence


def test_where_namespaces_are_refused_the_hint_says_how_to_allow_them(task, tmp_path):
    project = task("")
    project.write("../bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1").chmod(
        0o755
    )
    errors = project.cli("run", status=2, env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}).stderr
    assert "user namespaces" in errors and "install bubblewrap" not in errors


def test_its_own_files_may_hold_no_hidden_tests(task):
    with pytest.raises(InputError, match=r"could read hidden/check\.sh"):
        task("", 'files = ["hidden"]').api.run()


def test_the_verifier_has_no_network_and_no_keys(task, monkeypatch):
    monkeypatch.setenv("OWN_API_KEY", KEY)
    with socket.create_server(("127.0.0.1", 0)) as own:
        probe = f"python3 -c \"import socket; print('code', socket.socket().connect_ex({own.getsockname()}))\"; env"
        project = task(probe, 'env = ["OWN_API_KEY"]', verifier=probe)
        project.api.run()
    evidence = project.trial().checks["ok"].evidence
    assert "code 0" in project.trial().stream and "code 111" in evidence and "OWN_API_KEY" not in evidence


@pytest.mark.parametrize(
    ("script", "passes"),
    [
        ("echo 42 > answer", 1),
        ("echo true > check.sh", 0),
        ("mkdir check.sh; touch check.sh/x; mkfifo pipe; echo 42 > answer", 1),
        ("echo 42 > answer; rm keep/a.txt", 0),
        ("echo 42 > answer; chmod +x keep/a.txt", 0),
        ("echo 42 > answer; mkdir sub; touch sub/conftest.py", 0),
        ("printf '\\377\\0' > blob; echo 42 > real; ln -s real answer; git add -A; rm -rf .git", 1),
        ("(sleep 0.3; echo 42 > answer) > /dev/null 2>&1 &", 0),
    ],
)
def test_only_the_saved_changes_are_verified(task, script, passes):
    measure = task(script, protected="keep/").api.run().measures["ok"]
    assert (measure.mean, measure.errors) == (passes, 0)


@pytest.mark.parametrize(
    "files", [{"../out": "file"}, {"/out": "file"}, {"a": "link", "a/out": "file"}, {".git/x": "file"}]
)
def test_saved_changes_cannot_leave_the_workspace(tmp_path, files):
    with pytest.raises((ValueError, OSError)):
        write_tree({path: File(mode, b"..") for path, mode in files.items()}, tmp_path / "inside")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("script", "system", "error"),
    [
        ("echo begun; setsid sleep 7654.1 & sleep 7654.1", "timeout = 0.5", "timed out"),
        ("echo begun; yes 7654.1 | tr -d '\\n'", "", "printed more"),
        ("echo begun; python3 -c 'bytearray(300 << 20)'", "sandbox = { memory = 100 }", "exit status 1"),
        ("echo begun; head -c 17000000 /dev/zero > big", "", "past the limit"),
        ("echo begun; for n in $(seq 12); do (setsid sleep 7654.1 &); done; sleep 9", SMALL, "limit of 8 processes"),
        ("echo begun; for n in 1 2 3; do head -c 500000 /dev/zero > .git/$n; done; sleep 9", SMALL, "1 MiB of disk"),
        ("echo begun; exec 3> gone; rm gone; head -c 2000000 /dev/zero >&3; sleep 9", SMALL, "1 MiB of disk"),
        ("echo begun; head -c 2000000 /dev/zero > /tmp/big", SMALL, "exit status 1"),
    ],
)
def test_limits_keep_the_evidence_and_leave_no_process(task, script, system, error):
    project = task(script, system)
    assert project.api.run().measures["ok"].system_errors == 1
    assert error in project.trial().error and project.trial().stream.startswith("begun")
    wait_until(lambda: not running("7654.1"), 5)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process(task, stop, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with task(f"sleep 8765.{stop:d}").start("run") as process:
        wait_until(lambda: running(f"8765.{stop:d}"))
        process.send_signal(stop)
    wait_until(lambda: not running(f"8765.{stop:d}"), 5)


def test_a_kill_while_verifying_does_not_cost_the_agents_work(task, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    project = task("echo 42 > answer", verifier="sleep 9876.5")
    with project.start("run") as process:
        wait_until(lambda: running("sleep\x009876.5"))
        process.kill()
    project.edit("cases.jsonl", "sleep 9876.5", "sh check.sh")
    first = project.api.ref("app").run
    outcome = project.api.run(resume=True)
    assert (outcome.run, outcome.measures["ok"].mean) == (first, 1)
    assert project.api.run(resume=True).run != first


def test_a_changed_verifier_runs_on_the_saved_changes(task):
    project = task("echo 41 > answer")
    first = project.api.run()
    project.write("hidden/more.sh", "")
    assert project.api.score().measures["ok"].awaited == 1
    project.edit("hidden/check.sh", "42", "41")
    project.write("agent.sh", "exit 1")
    again = project.api.judge()
    assert (first.measures["ok"].mean, again.measures["ok"].mean, again.run) == (0, 1, first.run)
    project.write("repo/new.txt", "")
    with pytest.raises(InputError, match="covers no current case"):
        project.api.score()


def test_a_verifier_that_cannot_start_is_a_scorer_error(task):
    assert task("", verifier="no-such-program").api.run().measures["ok"].scorer_errors == 1


def test_a_fixture_at_a_commit_has_no_later_history(task):
    project = task("git log --oneline | wc -l; cat keep/a.txt")
    other = type(project)(project.path.parent / "other")
    other.write("keep/a.txt", "first\n")
    commit = other.commit()
    other.write("keep/a.txt", "second\n")
    other.commit()
    project.edit("cases.jsonl", '"repo"', f'"../other@{commit}"')
    project.api.run()
    assert project.trial().output["message"] == "1\nfirst"


def test_without_a_sandbox_it_refuses_unless_told(task, tmp_path):
    project = task("echo 42 > answer")
    (tmp_path / "bin").mkdir()
    for program in ("git", "sh"):
        os.symlink(subprocess.getoutput(f"command -v {program}"), tmp_path / "bin" / program)
    env = {"PATH": str(tmp_path / "bin")}
    assert "needs a sandbox" in project.cli("run", status=2, env=env).stderr
    task("echo 42 > answer", "sandbox = false", "sandbox = false")
    found = project.json("run", env=env)
    assert (found["info"]["sandbox"], found["measures"]["ok"]["mean"]) == ("none", 1)
    assert "with no sandbox" in project.api.report("app", "app").markdown


def test_claude_codes_stream(task):
    def said(*blocks):
        return {"type": "assistant", "message": {"id": "m1", "model": "claude-x-1", "content": list(blocks)}}

    lines = [
        {"type": "system", "subtype": "init", "model": "claude-x-1", "claude_code_version": "9.9"},
        said({"type": "tool_use", "id": "t", "name": "Read", "input": {}}),
        {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t", "content": "x"}]}},
        said({"type": "text", "text": "Done"}),
        {
            "type": "result",
            "total_cost_usd": 0.25,
            "usage": {"input_tokens": 5, "cache_read_input_tokens": 90, "output_tokens": 7},
        },
    ]
    rules = '[scorers.path]\ntype = "trajectory"\norder = ["Read"]\nmax_steps = 1\n'
    rules += '[scorers.edits]\ntype = "trajectory"\nmust_call = ["Edit"]'
    script = "cat <<'END'\n" + "\n".join(map(json.dumps, lines)) + "\nEND"
    project = task(script, 'model = "claude-x"\nharness = "claude-code"', rules)
    outcome = project.api.run(max_cost=1)
    assert (outcome.info.model, outcome.info.resolved_models, outcome.info.harness) == (
        "claude-x",
        ["claude-x-1"],
        "claude-code 9.9",
    )
    trial = project.trial()
    assert (trial.cost, trial.input_tokens, trial.model_calls, trial.output["message"]) == (0.25, 95, 1, "Done")
    assert (trial.checks["path"].passed, trial.checks["edits"].evidence) == (True, "never calls Edit")


@pytest.mark.parametrize("status", [0, 1])
def test_each_call_of_an_agent_has_its_own_price(task, status):
    usage = {"type": "usage", "input_tokens": 1_000_000, "output_tokens": 0}
    calls = [usage | {"model": "gpt-4o-mini", "cost": 0.25}, usage | {"model": "gpt-4o"}]
    project = task("".join(f"echo '{json.dumps(call)}'\n" for call in calls) + f"exit {status}")
    project.api.run()
    assert project.trial().cost == pytest.approx(2.75)
